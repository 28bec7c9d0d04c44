// Builds each program on first use, once.
#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "quoin/opencl/runtime/devices.hpp"
#include "quoin/opencl/runtime/disk_cache.hpp"
#include "quoin/opencl/runtime/settings.hpp"
#include "quoin/opencl/runtime/source.hpp"

namespace quoin::detail::opencl {

struct Kernel {
  cl::Kernel handle;
  bool fits;  ///< Whether the device can run a work-group of the size that it was built for.
  bool has_passed_self_check = false;
  /// The bytes that each was last set to, if they are known.
  std::array<std::string, max_arguments> arguments = {};
};

/// Not thread-safe; the context's lock guards it.
class Programs {
 public:
  Programs(cl_context context, const Device& device, const Settings& settings)
      : context_(context),
        device_(device),
        options_(settings.build_options),
        prelude_(settings.prelude),
        disk_(settings.cache_folder, settings.cache_bytes) {}

  Kernel& get(const KernelSpec& spec) {
    const auto found = kernels_.find(spec.digest());
    return found != kernels_.end() ? found->second : add(spec);
  }

  const DiskCache& disk() const { return disk_; }

  /// The programs built from source, which leaves out those that the disk cache gave.
  Index builds() const { return builds_; }

 private:
  QUOIN_COLD Kernel& add(const KernelSpec& spec) {
    const Activity activity{spec.file->name, device_.facts.name};
    const cl::Program program = make_program(activity, spec);
    cl_int code = CL_SUCCESS;
    const cl::Kernel kernel(clCreateKernel(program(), spec.file->name, &code));
    activity.check("clCreateKernel", code);
    const auto ask = [&](cl_kernel_work_group_info what, auto value) {
      activity.check(
          "clGetKernelWorkGroupInfo",
          clGetKernelWorkGroupInfo(kernel(), device_.id, what, sizeof value, &value, nullptr));
      return static_cast<Index>(value);
    };
    // NVIDIA's driver says 256 work-items and 48 KB, and runs kernels that require more.
    const bool fits = device_.facts.capability() > 0 ||
                      (spec.group <= ask(CL_KERNEL_WORK_GROUP_SIZE, std::size_t{}) &&
                       ask(CL_KERNEL_LOCAL_MEM_SIZE, cl_ulong{}) <= device_.facts.local_bytes);
    return kernels_[spec.digest()] = {kernel, fits};
  }

  QUOIN_COLD cl::Program make_program(const Activity& activity, const KernelSpec& spec) {
    const std::string source = spec.text(device_.facts, prelude_);
    // Some drivers print their warnings to stderr.
    const std::string options = "-w " + options_ + spec.options(device_.facts);
    const std::string key =
        message("quoin program 1\n", device_.facts.name, "\n", device_.facts.driver, "\n", options,
                "\n", source.size(), "\n", source);
    if (const std::string binary = disk_.load(key); !binary.empty()) {
      try {
        return from_binary(activity, binary, options);
      } catch (const DeviceError&) {
        // The driver no longer takes it, so it is replaced below.
      }
    }
    ++builds_;
    cl::Program program = from_source(activity, source, options);
    const bool patches = spec.steps != nullptr && spec.steps->patch_binary != nullptr;
    if (!patches && !disk_.is_on()) return program;
    std::string binary = binary_of(activity, program);
    if (patches) {
      binary = spec.steps->patch_binary(binary);
      program = from_binary(activity, binary, options);
    }
    if (disk_.is_on()) disk_.store(key, binary);
    return program;
  }

  QUOIN_COLD cl::Program from_source(const Activity& activity, const std::string& source,
                                     const std::string& options) const {
    const char* text = source.c_str();
    cl_int code = CL_SUCCESS;
    cl::Program program(clCreateProgramWithSource(context_, 1, &text, nullptr, &code));
    activity.check("clCreateProgramWithSource", code);
    build(activity, program, options);
    return program;
  }

  QUOIN_COLD cl::Program from_binary(const Activity& activity, const std::string& binary,
                                     const std::string& options) const {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    cl_int code = CL_SUCCESS;
    cl::Program program(
        clCreateProgramWithBinary(context_, 1, &device_.id, &size, &bytes, nullptr, &code));
    activity.check("clCreateProgramWithBinary", code);
    build(activity, program, options);
    return program;
  }

  QUOIN_COLD void build(const Activity& activity, const cl::Program& program,
                        const std::string& options) const {
    const cl_int code =
        clBuildProgram(program(), 1, &device_.id, options.c_str(), nullptr, nullptr);
    if (code == CL_SUCCESS) return;
    if (code != CL_BUILD_PROGRAM_FAILURE) activity.fail("clBuildProgram", code);
    const std::string log = ask_bytes(activity, "clGetProgramBuildInfo", [&](auto... rest) {
      return clGetProgramBuildInfo(program(), device_.id, CL_PROGRAM_BUILD_LOG, rest...);
    });
    activity.fail("clBuildProgram", code, "; the build log:\n" + trimmed(log.c_str()));
  }

  /// A program has a place for the binary of each of its context's devices, which may be several.
  QUOIN_COLD std::string binary_of(const Activity& activity, const cl::Program& program) const {
    const auto count = ask_value<cl_uint>(activity, "clGetProgramInfo", clGetProgramInfo, program(),
                                          CL_PROGRAM_NUM_DEVICES);
    const auto ask = [&]<class Value>(cl_program_info what, std::vector<Value>& values) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is read by its own size
      const std::size_t bytes = count * sizeof(Value);
      activity.check("clGetProgramInfo",
                     clGetProgramInfo(program(), what, bytes, values.data(), nullptr));
    };
    std::vector<cl_device_id> devices(count);
    std::vector<std::size_t> sizes(count);
    ask(CL_PROGRAM_DEVICES, devices);
    ask(CL_PROGRAM_BINARY_SIZES, sizes);
    std::vector<std::string> binaries(count);
    std::vector<char*> places;
    for (cl_uint i = 0; i < count; ++i) {
      binaries[i].resize(sizes[i]);
      places.push_back(binaries[i].data());
    }
    ask(CL_PROGRAM_BINARIES, places);
    return binaries.at(
        to_size(std::find(devices.begin(), devices.end(), device_.id) - devices.begin()));
  }

  cl_context context_;
  const Device& device_;
  std::string options_;
  std::string prelude_;
  DiskCache disk_;
  std::unordered_map<std::uint64_t, Kernel> kernels_;
  Index builds_ = 0;
};

}  // namespace quoin::detail::opencl
