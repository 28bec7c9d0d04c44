// Preloaded before Oclgrind, so that its record of which bytes are set stays true.
//
// Oclgrind replaces a buffer's whole record at each write from the host, and keeps the record of a
// released buffer for the next. So here a kernel does the writes, and no buffer is released.
#include <dlfcn.h>

#include <quoin/opencl/runtime/khronos.hpp>

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool, std::size_t offset,
                            std::size_t bytes, const void* from, cl_uint, const cl_event*,
                            cl_event*) {
  cl_context context = nullptr;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
  const char* source =
      R"(kernel void put(global uchar* to, ulong at, global uchar* from) {
    to[at + get_global_id(0)] = from[get_global_id(0)];
  })";
  const cl::Program program(clCreateProgramWithSource(context, 1, &source, nullptr, nullptr));
  clBuildProgram(program(), 0, nullptr, "", nullptr, nullptr);
  cl::Kernel put(clCreateKernel(program(), "put", nullptr));
  put.setArg(0, cl::Buffer(to));
  put.setArg(1, cl_ulong{offset});
  put.setArg(2, cl::Buffer(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes,
                                          const_cast<void*>(from), nullptr)));
  const cl_int code =
      clEnqueueNDRangeKernel(queue, put(), 1, nullptr, &bytes, nullptr, 0, nullptr, nullptr);
  return code != CL_SUCCESS ? code : clFinish(queue);
}

cl_int clReleaseMemObject(cl_mem) { return CL_SUCCESS; }
cl_int clReleaseProgram(cl_program) { return CL_SUCCESS; }  // whose constants are buffers too

/// With no memory to spare, the pool keeps nothing, so every new tensor starts unset.
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, std::size_t room, void* value,
                       std::size_t* size) {
  const auto own =
      reinterpret_cast<decltype(&clGetDeviceInfo)>(dlsym(RTLD_NEXT, "clGetDeviceInfo"));
  const cl_int code = own(device, what, room, value, size);
  if (what == CL_DEVICE_GLOBAL_MEM_SIZE && value != nullptr) *static_cast<cl_ulong*>(value) = 0;
  return code;
}
