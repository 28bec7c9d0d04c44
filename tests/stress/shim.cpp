#include "shim.hpp"

#include <quoin/opencl/runtime/calls.hpp>

test::Shim test::shim;
std::atomic<std::int64_t> test::references_held = 0;

namespace {

using test::references_held;
using test::shim;

template <class Result, class... Arguments>
Result intercept(Result (*own)(Arguments...), std::string_view name, Arguments... arguments) {
  if (name.starts_with("clRetain") || name.starts_with("clRelease")) {
    references_held += name.starts_with("clRetain") ? 1 : -1;
    return own(arguments...);
  }
  if (name == "clSetUserEventStatus") return own(arguments...);
  if constexpr (std::is_same_v<decltype(own), decltype(&clGetDeviceInfo)>) {
    const auto [device, question, room, value, size] = std::tuple(arguments...);
    if (question == shim.claim.question) {
      if (size != nullptr) *size = shim.claim.answer.size();
      if (value != nullptr) shim.claim.answer.copy(static_cast<char*>(value), room);
      return CL_SUCCESS;
    }
  }
  if (shim.calls_to_fail > 0 && shim.calls_to_pass-- <= 0) {
    --shim.calls_to_fail;
    shim.failed.emplace_back(name);
    return quoin::detail::opencl::failed_call<Result>(shim.code, arguments...);
  }
  const Result result = own(arguments...);
  const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
  if constexpr (std::is_pointer_v<Result>) {
    references_held += result != nullptr ? 1 : 0;
  } else if constexpr (std::is_same_v<decltype(last), cl_event* const>) {
    references_held += last != nullptr && result == CL_SUCCESS ? 1 : 0;
  }
  return result;
}

}  // namespace

#define INTERCEPTED(name, count) QUOIN_DEFINE_OPENCL_CALL(name, count, intercept)
QUOIN_OPENCL_CALLS(INTERCEPTED)
