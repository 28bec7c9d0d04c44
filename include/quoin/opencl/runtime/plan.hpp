// What a call launches, as a value. Making one needs no device.
#pragma once

#include <cstring>
#include <functional>
#include <memory>

#include "quoin/opencl/runtime/source.hpp"

namespace quoin::detail::opencl {

/// A kernel's argument of type `real`.
struct RealArgument {
  double value;
  bool is_double;
};

/// Where an argument comes from. From `serial` on, the executor supplies it.
enum class Argument : std::uint8_t {
  value,
  buffer,
  serial,       ///< A long that no other call has had.
  fault_log,    ///< A buffer of the records of kernels/runtime/fault.cl,
  fault_slot,   ///< and the number of this call's.
  memo,         ///< A buffer that keeps the results of memoised launches,
  memo_offset,  ///< and the place in it of the latest one's.
};

struct SelfCheck;
struct Race;

/// One of several ways to do an operation. If it fails, its name or its path goes into the
/// device's `unusable`, and the call is planned again.
struct Variant {
  std::string name;  ///< Empty for the last way of all, whose failure is the call's.
  std::string path;  ///< Empty for a portable kernel.
  std::string self_check_name = {};
  std::function<SelfCheck(const DeviceFacts&)> self_check = {};  ///< Null if the device's serves.
  std::string race_name = {};
  std::function<Race(const DeviceFacts&)> race = {};  ///< Null if it need not race.

  const std::string& path_or_name() const { return path.empty() ? name : path; }
};

/// Its first argument is what it writes; if that is the memo, it runs only once for the same
/// arguments. One with no groups is only built.
class Launch {
 public:
  /// The most that a memoised launch writes.
  static constexpr Index memo_bytes = 256;

  Launch(const KernelSpec& spec, Index work_groups) : program(spec), groups(work_groups) {}

  template <class... Values>
  Launch& with(const Values&... values) {
    (add(values), ...);
    return *this;
  }

  bool has_alternative() const { return variant && !variant->name.empty(); }

  int count() const { return count_; }
  Argument kind(int i) const { return kinds_[i]; }
  std::string_view bytes(int i) const {
    return {bytes_ + starts_[i], to_size(starts_[i + 1] - starts_[i])};
  }

  /// The most work-groups to start at once: never fewer than the compute units.
  Index groups_at_once(const DeviceFacts& facts) const {
    if (!facts.launches_in_parts()) return groups;
    const double each = std::max(work / static_cast<double>(groups), 256.0 * program.group);
    const Index most = facts.compute_units *
                       static_cast<Index>(std::bit_floor(
                           static_cast<std::uint64_t>(std::max(facts.most_work / each, 1.0))));
    return groups <= most || program.counts_its_groups() ? groups : most;
  }

  friend std::ostream& operator<<(std::ostream& stream, const Launch& launch) {
    stream << launch.program.file->name << ", " << launch.groups << " groups of "
           << launch.program.group << ',';
    for (const Define& define : launch.program.defines())
      stream << ' ' << define.macro.name << '=' << define.value;
    return stream;
  }

  KernelSpec program;
  Index groups;
  double work = 0;  ///< Its multiply-adds, if a work-item may do more than a few hundred.
  std::shared_ptr<const Variant> variant;

 private:
  template <class Value>
  void add(const Value& value) {
    push(Argument::value, &value, sizeof value);
  }
  void add(std::span<const Index> words) {
    push(Argument::value, words.data(), words.size_bytes());
  }
  void add(void* handle) { push(Argument::buffer, &handle, sizeof handle); }
  void add(Argument supplied) { push(supplied, bytes_, 0); }
  void add(RealArgument real) {
    real.is_double ? add(real.value) : add(static_cast<float>(real.value));
  }

  QUOIN_NOINLINE void push(Argument kind, const void* value, std::size_t size) {
    if (count_ == max_arguments || to_size(starts_[count_]) + size > sizeof bytes_)
      refuse(program.file->name, "the kernel has more arguments than a launch holds");
    std::memmove(bytes_ + starts_[count_], value, size);
    kinds_[count_] = kind;
    starts_[count_ + 1] = static_cast<std::int16_t>(to_size(starts_[count_]) + size);
    ++count_;
  }

  int count_ = 0;
  Argument kinds_[max_arguments];
  std::int16_t starts_[max_arguments + 1] = {};
  char bytes_[1024];  // all that OpenCL promises for a kernel's arguments
};

struct Plan {
  const char* operation;  ///< As a profile names it.
  std::vector<Launch> launches = {};
  std::vector<Index> temporaries = {};  ///< Their bytes.
  std::vector<std::string> constants = {};
  /// The temporaries from here on are free. Setting it back lets later launches use them again.
  std::size_t next_temporary = 0;
  /// Set if a kernel may report an index that is out of range.
  std::string (*explain_fault)(Index index, Index limit) = nullptr;

  QUOIN_NOINLINE Launch& launch(const KernelSpec& spec, Index groups) {
    if (launches.empty()) launches.reserve(2);
    return launches.emplace_back(spec, groups);
  }

  /// These two give a stand-in for a buffer's handle. No real one is odd.
  QUOIN_NOINLINE void* temporary(Index bytes) {
    if (next_temporary == temporaries.size()) temporaries.push_back(0);
    temporaries[next_temporary] = std::max(temporaries[next_temporary], bytes);
    return std::bit_cast<void*>(4 * next_temporary++ + 1);
  }

  QUOIN_NOINLINE void* constant(const void* host, std::size_t bytes) {
    constants.emplace_back(static_cast<const char*>(host), bytes);
    return std::bit_cast<void*>(4 * constants.size() - 1);
  }
};

/// A small problem whose exact result the plan must leave in its first temporary.
struct SelfCheck {
  static constexpr char unwritten = '\xFF';  ///< Each byte of that, beforehand.

  Plan plan{"self-check"};
  std::string expected = {};
};

/// Two plans for the same work.
struct Race {
  Plan contender;
  Plan rival;  ///< With no launches, there is none.
};

}  // namespace quoin::detail::opencl
