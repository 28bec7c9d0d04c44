// Kernel sources, and the constants that make one program of each.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "quoin/opencl/runtime/device_facts.hpp"
#include "quoin/opencl/runtime/pocl.hpp"

namespace quoin::detail::opencl {

/// The most that any kernel has.
inline constexpr int max_arguments = 19;

/// What a file declares on a line such as "// Needs: shuffles, group_count".
enum Need : unsigned {
  needs_shuffles = 1,       ///< For joined_lanes.
  needs_byte_products = 2,  ///< For add_byte_products.
  needs_group_count = 4,    ///< For get_num_groups and get_global_size.
};

/// One file of kernels/. A file with a kernel has just one, of the same name.
struct SourceFile {
  const char* name;
  std::uint64_t digest;  ///< Of its text, and that of all that it includes.
  const SourceFile* includes[5];
  std::string_view text;
  unsigned needs = 0;  ///< Each Need of its own, and of all that it includes.
};

constexpr std::uint64_t mixed(std::uint64_t digest, std::uint64_t more) {
  digest = (digest ^ more) * 0x9E3779B97F4A7C15U;
  return digest ^ digest >> 29;
}

struct Macro {
  Macro() = default;
  consteval Macro(const char* text) : name(text), digest(0) {
    for (; *text != '\0'; ++text) digest = mixed(digest, static_cast<std::uint64_t>(*text));
  }

  const char* name;
  std::uint64_t digest;
};

/// Only integers reach a program's text, so nothing that a user wrote can.
struct Define {
  Define() = default;
  template <class Integer>
  Define(Macro named, Integer number) : macro(named), value(static_cast<int>(number)) {}

  Macro macro;
  int value;
};

class KernelSpec;

/// For a program that a driver cannot be simply asked to build.
struct BuildSteps {
  std::string (*preamble)(const KernelSpec& spec);
  std::string (*patch_binary)(std::string binary);  ///< May be null.
};

/// Names a program by its content, cheaply enough to be made at every call.
class KernelSpec {
 public:
  KernelSpec(const SourceFile& source, int group_size, std::initializer_list<Define> defines)
      : file(&source), group(group_size) {
    add(defines);
  }

  QUOIN_NOINLINE KernelSpec& add(std::initializer_list<Define> defines) {
    for (const Define& define : defines) {
      if (count_ == std::size(defines_)) refuse(file->name, "the kernel has too many macros");
      digest_ = mixed(digest_, define.macro.digest + static_cast<std::uint32_t>(define.value));
      defines_[count_++] = define;
    }
    return *this;
  }

  /// Small integers, which only the preamble knows the meaning of.
  void set_code(std::string_view bytes) {
    code_ = bytes;
    for (const char byte : bytes) digest_ = mixed(digest_, static_cast<std::uint8_t>(byte) + 1U);
  }

  const std::string& code() const { return code_; }
  std::span<const Define> defines() const { return {defines_, count_}; }

  int value_of(Macro macro) const {
    return std::find_if(defines_, defines_ + count_,
                        [&](const Define& define) { return define.macro.digest == macro.digest; })
        ->value;
  }

  std::uint64_t digest() const {
    return mixed(mixed(digest_, file->digest + (first != nullptr ? first->digest : 0)),
                 static_cast<std::uint64_t>(Index{registers} << 32 | group));
  }

  /// Only a program that needs them gets these, since Khronos's need a later language.
  Dialect shuffles(const DeviceFacts& facts) const {
    return needs(needs_shuffles) ? facts.shuffles() : Dialect::none;
  }
  Dialect byte_products(const DeviceFacts& facts) const {
    return needs(needs_byte_products) ? facts.byte_products() : Dialect::none;
  }

  /// If so, it cannot be launched in parts.
  bool counts_its_groups() const { return needs(needs_group_count); }

  QUOIN_COLD std::string text(const DeviceFacts& facts, std::string_view prelude = {}) const {
    std::string text = message(
        "#define GROUP ", group, "\n#define IS_CPU ", !facts.is_gpu, "\n#define IS_NVIDIA ",
        facts.capability() > 0, "\n#define CAPABILITY ", facts.takes_ptx() ? facts.capability() : 0,
        "\n#define IS_OCLGRIND ", facts.name.starts_with("Oclgrind"), "\n#define HAS_WATCHDOG ",
        facts.launches_in_parts(), "\n#define SHUFFLES ", static_cast<int>(shuffles(facts)),
        "\n#define BYTE_PRODUCTS ", static_cast<int>(byte_products(facts)), "\n", format_table());
    for (const Define& define : defines())
      text += message("#define ", define.macro.name, " ", define.value, "\n");
    text += prelude;
    if (steps != nullptr) text += steps->preamble(*this);
    std::vector<const SourceFile*> included;
    if (first != nullptr) append(text, *first, included);
    append(text, *file, included);
    return facts.is_pocl_cbs() ? guarded_for_cbs(text) : text;
  }

  QUOIN_COLD std::string options(const DeviceFacts& facts) const {
    if (shuffles(facts) == Dialect::khronos || byte_products(facts) == Dialect::khronos)
      return facts.driver.starts_with("OpenCL 2") ? " -cl-std=CL2.0" : " -cl-std=CL3.0";
    if (registers > 0 && facts.capability() > 0) return message(" -cl-nv-maxrregcount=", registers);
    const bool has_xmx = facts.is_gpu && facts.has("cl_intel_subgroup_matrix_multiply_accumulate");
    return registers == 256 && has_xmx ? " -cl-intel-256-GRF-per-thread" : "";
  }

  const SourceFile* file;
  int group;
  int registers = 0;  ///< A cap for each work-item, where the driver takes one; 0 for none.
  const BuildSteps* steps = nullptr;
  const SourceFile* first = nullptr;  ///< Defines what `file` leaves open, and goes before it.

 private:
  bool needs(Need need) const { return (file->needs & need) != 0; }

  QUOIN_COLD static void append(std::string& text, const SourceFile& source,
                                std::vector<const SourceFile*>& included) {
    if (std::find(included.begin(), included.end(), &source) != included.end()) return;
    included.push_back(&source);
    for (const SourceFile* other : source.includes) {
      if (other != nullptr) append(text, *other, included);
    }
    text += source.text;
  }

  /// core/formats.hpp, as macros.
  QUOIN_COLD static std::string format_table() {
    std::string numbers = message("#define COMPLEX_KIND ", static_cast<int>(Kind::complex),
                                  "\n#define INTEGER_KIND ", static_cast<int>(Kind::integer),
                                  "\n#define NATURAL_KIND ", static_cast<int>(Kind::natural));
    std::string bytes = "\n#define BYTES(type) (";
    std::string kinds = "0)\n#define KIND(type) (";
    std::string reals = "0)\n#define REAL_FORMATS(EACH)";
    for (const Format& format : formats) {
      const auto number = static_cast<int>(format.type);
      numbers += "\n#define ";
      for (const char letter : std::string_view(format.id))
        numbers += letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
      numbers += message(" ", number);
      bytes += message("(type) == ", number, " ? ", format.bytes, " : ");
      kinds += message("(type) == ", number, " ? ", static_cast<int>(format.kind), " : ");
      if (format.kind == Kind::real) reals += message(" EACH(", format.id, ", ", number, ")");
    }
    return message(numbers, bytes, kinds, reals, "\n");
  }

  std::string code_;
  Define defines_[36];
  std::size_t count_ = 0;
  std::uint64_t digest_ = 0;
};

}  // namespace quoin::detail::opencl
