// Another project's program. With ON_OPENCL it runs a kernel there.
#if defined(ON_OPENCL)
#include <quoin/opencl.hpp>
using Backend = quoin::OpenCL;
#else
#include <quoin/quoin.hpp>
using Backend = quoin::Cpu;
#endif

int main() { return l2norm(quoin::tensor<float>({2}, {3, 4}, Backend())).item() == 5 ? 0 : 1; }
