// What quoin keeps for a communicator, and how its ranks agree or fail together.
#pragma once

// The C++ bindings left the standard in MPI 3, and need a library of their own.
#if !defined(OMPI_SKIP_MPICXX)
#define OMPI_SKIP_MPICXX 1
#endif
#if !defined(MPICH_SKIP_MPICXX)
#define MPICH_SKIP_MPICXX 1
#endif
#if !__has_include(<mpi.h>) && __has_include(<mpi/mpi.h>)
#include <mpi/mpi.h>  // Debian's default MPI, which goes with a plain -lmpi
#else
#include <mpi.h>
#endif

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "quoin/core/function_ref.hpp"
#include "quoin/mpi/stage.hpp"
#include "quoin/quoin.hpp"

namespace quoin::detail::ranks {

inline bool mpi_has_ended() {
  int has_ended = 0;
  MPI_Finalized(&has_ended);
  return has_ended != 0;
}

/// Prints the cause, and ends every rank.
[[noreturn]] QUOIN_COLD inline void end_job(const char* operation, const std::string& cause) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::fputs(message("quoin: rank ", rank, ": ", operation, ": ", cause, "\n").c_str(), stderr);
  std::fflush(stderr);
  // A launcher that hears of the abort first may drop what it has not yet passed on.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  MPI_Abort(MPI_COMM_WORLD, 1);
  std::abort();
}

/// Runs what follows an agreement. The other ranks are then waiting for messages, and no exception
/// can reach them.
template <class Work>
auto or_end_job(const char* operation, const Work& work) {
  try {
    const Eagerly eagerly;
    return work();
  } catch (const std::exception& error) {
    end_job(operation, error.what());
  }
}

/// Owns a communicator, on which any error of MPI's ends the job. It may outlive MPI.
class Communicator {
 public:
  explicit Communicator(MPI_Comm made) : handle_(made) {
    MPI_Comm_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(handle_, &rank_);
    MPI_Comm_size(handle_, &size_);
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() {
    if (!mpi_has_ended()) MPI_Comm_free(&handle_);
  }

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }

  /// The ranks that give the same `group`, in their order here.
  Communicator split(int group) const {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(handle_, group, rank_, &part);
    return Communicator(part);
  }

  /// Every rank's value, by rank.
  template <class Value>
  std::vector<Value> gather(const Value& own) const {
    static_assert(std::is_trivially_copyable_v<Value>);
    std::vector<Value> all(to_size(size_));
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, handle_);
    return all;
  }

  std::string text_of(int root, std::string text) const {
    int length = static_cast<int>(text.size());
    MPI_Bcast(&length, 1, MPI_INT, root, handle_);
    text.resize(to_size(length));
    MPI_Bcast(text.data(), length, MPI_CHAR, root, handle_);
    return text;
  }

 private:
  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 0;
};

/// A duplicate of the caller's communicator, so that quoin's messages never meet the caller's.
class Team : public Communicator {
 public:
  using Communicator::Communicator;

  /// Made by the first call, which is collective, and kept as an attribute of `comm`.
  static std::shared_ptr<Team> of(const char* operation, MPI_Comm comm) {
    require_mpi(operation);
    if (comm == MPI_COMM_NULL) refuse(operation, "the communicator is MPI_COMM_NULL");
    static const int key = make_key(let_go);
    Held* held = nullptr;
    int is_found = 0;
    MPI_Comm_get_attr(comm, key, &held, &is_found);
    if (is_found != 0) return *held;
    int joins_two_groups = 0;
    MPI_Comm_test_inter(comm, &joins_two_groups);
    if (joins_two_groups != 0) refuse(operation, "an intercommunicator is not supported");
    MPI_Comm duplicate = MPI_COMM_NULL;
    if (MPI_Comm_dup(comm, &duplicate) != MPI_SUCCESS) end_job(operation, "MPI_Comm_dup failed");
    Held team(new Team(duplicate));
    MPI_Comm_set_attr(comm, key, new Held(team));
    if (comm == MPI_COMM_WORLD) {
      // Never destroyed, since MPI may be ended at exit, when a device's driver is gone.
      static Held* const world = new Held(team);
      // MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF.
      MPI_Comm_set_attr(MPI_COMM_SELF, make_key(leave), world);
    }
    return team;
  }

  /// Starts every collective call. `describe` checks this rank's arguments, and puts into words
  /// what must be the same on all. If it refuses on any rank, or the words differ, every rank
  /// throws.
  QUOIN_NOINLINE void agree(const char* operation, FunctionRef<std::string()> describe) const {
    require_mpi(operation);
    bool is_refused = false;
    const std::string words = or_end_job(operation, [&] {
      try {
        return message(operation, " of ", describe());
      } catch (const InvalidArgument& error) {
        is_refused = true;
        return std::string(error.what());
      }
    });
    const Index digest = digest_of(words);
    const Ballot most = vote({digest, -digest, is_refused ? size() - rank() : 0, 0});
    if (most.leaver != 0)
      end_job(operation, message("rank ", most.leaver - 1, " has called MPI_Finalize instead"));
    const bool are_alike = most.digest == -most.negated_digest;
    if (most.refuser != 0) {
      const int first = size() - static_cast<int>(most.refuser);
      throw InvalidArgument(are_alike ? words
                                      : message(text_of(first, words), ", on rank ", first));
    }
    if (are_alike) return;
    const std::vector<Index> all = gather(digest);
    const auto other = static_cast<int>(
        std::find_if(all.begin(), all.end(), [&](Index each) { return each != all[0]; }) -
        all.begin());
    const std::string first = text_of(0, words);
    refuse(operation, "the ranks disagree: rank 0 calls ", first, ", but rank ", other, " calls ",
           text_of(other, words));
  }

  void check_root(const char* operation, int root) const {
    if (root < 0 || root >= size())
      refuse(operation, "the root is ", root, ", but the ranks are 0 to ", size() - 1);
  }

  /// Stages are kept between calls, since to pin memory takes longer than to copy it. Null on the
  /// host.
  template <class Backend>
  Stage* stage(const Backend& backend, std::size_t number, Index bytes) {
    const DeviceMemory* const device = Memory<Backend>::device(backend);
    if (device == nullptr) return nullptr;
    if (std::exchange(staged_device_, device) != device) stages_.clear();
    stages_.resize(std::max(stages_.size(), number + 1));
    Kept& kept = stages_[number];
    if (kept.bytes < bytes) {
      kept = {};
      kept = {make_stage(backend, bytes), bytes};
    }
    return kept.stage.get();
  }

  /// Adds up what arrives. It has one thread, since the other cores may be other ranks'.
  const Cpu host{{.threads = 1}};

 private:
  using Held = std::shared_ptr<Team>;

  struct Kept {
    std::unique_ptr<Stage> stage = {};
    Index bytes = 0;
  };

  /// The last two are 0 unless there is such a rank.
  struct Ballot {
    Index digest;
    Index negated_digest;
    Index refuser;  ///< Counted from the end.
    Index leaver;   ///< Counted from 1.
  };

  static void require_mpi(const char* operation) {
    int has_started = 0;
    MPI_Initialized(&has_started);
    if (has_started == 0 || mpi_has_ended())
      refuse(operation, "call it between MPI_Init and MPI_Finalize");
  }

  /// FNV-1a, which unlike std::hash is the same in every build. It is positive.
  static Index digest_of(const std::string& text) {
    std::uint64_t hash = 0xCBF29CE484222325U;
    for (const char letter : text)
      hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3U;
    return static_cast<Index>(hash >> 1 | 1);
  }

  /// Gives the largest of each field.
  Ballot vote(Ballot own) const {
    MPI_Allreduce(MPI_IN_PLACE, &own, sizeof own / sizeof(Index), MPI_INT64_T, MPI_MAX, handle());
    return own;
  }

  static int make_key(MPI_Comm_delete_attr_function* on_delete) {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
    return key;
  }

  static int let_go(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
    delete static_cast<Held*>(value);
    return MPI_SUCCESS;
  }

  /// A rank that ends early, say after catching an error, tells those that would wait for it.
  static int leave(MPI_Comm /*comm*/, int /*key*/, void* value, void* /*state*/) {
    const Team& team = **static_cast<Held*>(value);
    const bool others_call = team.vote({0, 0, 0, team.rank() + 1}).digest != 0;
    // They now end the job, and never reach this barrier. Open MPI's launcher may crash or hang
    // if that finds a rank further into MPI_Finalize.
    if (others_call) MPI_Barrier(team.handle());
    return MPI_SUCCESS;
  }

  const DeviceMemory* staged_device_ = nullptr;
  std::vector<Kept> stages_;
};

/// For a rank's words: "float [2, 3]".
inline std::string described(ElementType type, const Shape& shape) {
  return message(name_of(type), " ", shape);
}

inline std::byte* host_bytes(const View& view) {
  return static_cast<std::byte*>(view.memory) + view.layout.offset * bytes_of(view.type);
}

/// What follows from a bad index on a device must not be sent as if it were good.
inline void check_sendable(const View& view) {
  if (view.device != nullptr) view.device->check(view);
}

}  // namespace quoin::detail::ranks
