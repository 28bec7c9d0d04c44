// Shares a machine's GPUs, or its cores, among the ranks that run on it.
#pragma once

#include "quoin/core/text.hpp"
#include "quoin/cpu/runtime/machine.hpp"
#include "quoin/mpi/team.hpp"

namespace quoin {

// As opencl.hpp declares them. Only a program that has included it gets to call them.
class OpenCL;
class AnyBackend;
struct OpenCLOptions;
std::vector<std::string> opencl_devices();

namespace detail {

bool prefers_opencl();

namespace ranks {

/// The processors that this rank may use, divided among the ranks that may use any of them too.
inline int share_of_cores(const Communicator& machine) {
  Index rivals = machine.size();
  Index place = machine.rank();
  Index most = max_index;
#if defined(__linux__)
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all = machine.gather(own);
  for (int rank = 0; rank < machine.size(); ++rank) {
    cpu_set_t& common = all[to_size(rank)];
    CPU_AND(&common, &common, &own);
    if (rank == machine.rank() || CPU_COUNT(&common) > 0) continue;
    --rivals;
    if (rank < machine.rank()) --place;
  }
  most = cpu::cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup") / machine.size();
#endif
  const Index share = (cpu::usable_processors() + rivals - 1 - place) / rivals;
  return static_cast<int>(std::max<Index>(std::min(share, most), 1));
}

/// The index of a rank's device: the ranks take in turn those with the name that the first rank's
/// has.
inline std::size_t device_in_turn(const std::vector<std::string>& names, const std::string& name,
                                  int rank) {
  std::vector<std::size_t> alike;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) alike.push_back(i);
  }
  if (alike.empty()) throw DeviceError(message("this rank does not see the device ", name));
  return alike[to_size(rank) % alike.size()];
}

/// Only the first rank opens the best device to learn its name, since each context costs memory.
template <class Device, class Options>
Device share_of_devices(const Communicator& machine) {
  const char* const variable = std::getenv("QUOIN_DEVICE");
  const std::string wanted = trimmed(variable != nullptr ? variable : "");
  std::optional<Device> best;
  if (machine.rank() == 0 || !wanted.empty()) best.emplace(Options{});
  const std::string first_name = machine.text_of(0, best ? best->name() : "");
  if (best && (machine.rank() == 0 || (wanted.size() <= 2 && parse_integer(wanted)))) return *best;
  const std::string name = best ? best->name() : first_name;
  best.reset();
  return Device(Options{device_in_turn(opencl_devices(), name, machine.rank())});
}

/// Delays the use of T until a template is instantiated.
template <class T, class Parameter>
using Dependent = std::conditional_t<sizeof(Parameter) != 0, T, void>;

}  // namespace ranks
}  // namespace detail

namespace mpi {

/// Collective. Gives each rank of a machine a Cpu with its share of the cores, or an OpenCL on a
/// device of its own while they last. AnyBackend takes the devices where there is a GPU.
template <class Backend = Cpu>
Backend local_backend(MPI_Comm comm) {
  using namespace detail;
  using namespace ranks;
  static_assert(OneOf<Backend, Cpu, OpenCL, AnyBackend>, "quoin: there is no such backend");
  constexpr const char* operation = "local_backend";
  const auto team = Team::of(operation, comm);
  team->agree(operation, [] { return std::string("a machine"); });
  return or_end_job(operation, [&]() -> Backend {
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm_split_type(team->handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
    const Communicator machine(made);
    bool takes_device = OneOf<Backend, OpenCL>;
    if constexpr (OneOf<Backend, AnyBackend>) takes_device = prefers_opencl();
    const Communicator alike = machine.split(takes_device ? 1 : 0);
    if constexpr (OneOf<Backend, Cpu>) {
      return Cpu({.threads = share_of_cores(alike)});
    } else {
      if constexpr (OneOf<Backend, AnyBackend>) {
        if (!takes_device) return Cpu({.threads = share_of_cores(alike)});
      }
      return share_of_devices<Dependent<OpenCL, Backend>, Dependent<OpenCLOptions, Backend>>(alike);
    }
  });
}

}  // namespace mpi
}  // namespace quoin
