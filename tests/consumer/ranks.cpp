// Another project's program on MPI. With ON_OPENCL, its tensors are on a device.
#include <iostream>
#include <quoin/mpi.hpp>

#if defined(ON_OPENCL)
#include <quoin/opencl.hpp>
using Backend = quoin::OpenCL;
#else
using Backend = quoin::Cpu;
#endif

int main() {
  MPI_Init(nullptr, nullptr);
  const auto x = quoin::full<float>({}, 1, quoin::mpi::local_backend<Backend>(MPI_COMM_WORLD));
  quoin::mpi::all_reduce(x, MPI_COMM_WORLD);
  std::cout << x.item() << '\n';
  MPI_Finalize();
}
