// Compares every operation with the reference on random shapes, views, types and options. A case
// follows from its seed alone. It needs no test framework, so that any compiler builds it quickly.
//
//   properties cpu|opencl|large FIRST_SEED COUNT LONGEST_EXTENT [PART_OF_NAME]
//
// `large` is OpenCL on each of its paths, with cases in which a work-group takes many tasks.
#include <iostream>

#if defined(QUOIN_TEST_OPENCL)
#include "devices.hpp"
#endif
#if defined(QUOIN_TEST_REFERENCES)
#include "../support/references.hpp"
#endif
#include "arrays.hpp"
#include "models.hpp"
#include "passes.hpp"
#include "products.hpp"

#if !defined(QUOIN_TEST_TYPES)
#define QUOIN_TEST_TYPES float, half, double, bfloat16, std::complex<float>, std::complex<double>
#endif

using namespace quoin;
using namespace test;

namespace {

template <class Backend>
struct Property {
  std::string name;
  std::string (*mismatch)(Draw<Backend>&);
};

template <class T, class Backend>
void add_properties(std::vector<Property<Backend>>& properties, const Backend& backend,
                    bool is_large) {
  if (std::is_same_v<detail::RealPart<T>, double> && !has_doubles(backend)) return;
  const auto add = [&](const char* name, std::string (*check)(Draw<Backend>&)) {
    properties.push_back(
        {detail::message(name, ", ", name_of(detail::element_type_of<T>())), check});
  };
  for (int share = 0; share < 3; ++share) add("gemm", random_gemm<T>);
  if constexpr (detail::Real<T>) {
    add("attention", random_attention<T>);
    add("cast", random_cast<T>);
    add("concat", random_concat<T>);
    add("gather", random_gather<T>);
    add("l2norm", random_l2norm<T>);
    add("l2_normalize", random_l2_normalize<T>);
    add("rms_norm", random_rms_norm<T>);
    add("softmax", random_softmax<T>);
    add("argmax", random_argmax<T>);
    add("rotary_embedding", random_rotary<T>);
    add("elementwise", random_elementwise<T>);
    add("reduction", random_reduction<T>);
    add("cumsum", random_cumsum<T>);
    add("sorting", random_sorting<T>);
    add("layer_norm", random_layer_norm<T>);
    add("conv", random_conv<T>);
    add("pool", random_pool<T>);
    for (int share = 0; share < 2; ++share) add("linear", random_linear<T, false>);
    add("routed_linear", random_linear<T, true>);
    add("cached_attention", random_cached_attention<T>);
    // The kernels that stay resident from task to task are for 16 bits.
    for (int share = 0; share < 6 && is_large && sizeof(T) == 2; ++share) {
      for (int more = 0; more < 3; ++more) add("attention", random_attention<T>);
      add("gemm", random_gemm<T>);
      share % 2 == 0 ? add("linear", random_linear<T, false>) : add("conv", random_conv<T>);
    }
  }
}

template <class... T, class Backend>
int check(const std::vector<Backend>& backends, int64_t most_elements, unsigned first,
          unsigned count, int64_t longest, const char* wanted) {
  std::vector<Property<Backend>> properties;
  (add_properties<T>(properties, backends[0], most_elements > 0), ...);
  std::erase_if(properties,
                [&](const auto& each) { return each.name.find(wanted) == std::string::npos; });
  if (properties.empty()) count = 0;
  int failures = 0;
  for (unsigned seed = first; seed < first + count; ++seed) {
    const Property<Backend>& property = properties[seed % properties.size()];
    Draw draw(backends[std::mt19937(~seed)() % backends.size()], seed, longest, most_elements);
    std::string found;
    try {
      found = property.mismatch(draw);
    } catch (const std::exception& error) {
      found = error.what();
    }
#if defined(QUOIN_TEST_OPENCL)
    if constexpr (std::is_same_v<Backend, OpenCL>) {
      if (draw.is_large()) found += given_up(draw.backend);  // or another path was checked
      if (draw.is_large()) draw.note(guise_of(draw.backend));
    }
#endif
    if (found.empty()) continue;
    ++failures;
    std::cout << "seed " << seed << ", " << property.name << ": " << found << draw.notes
              << std::endl;
  }
  std::cout << failures << " of " << count << " cases failed on " << backends[0].name() << '\n';
  return failures == 0 && count > 0 ? 0 : 1;
}

}  // namespace

int main(int count, char** arguments) {
  const auto check_on = [&](const auto& backends, int64_t most_elements) {
    const auto number = [&](int at) { return static_cast<unsigned>(std::stoul(arguments[at])); };
    return check<QUOIN_TEST_TYPES>(backends, most_elements, number(2), number(3),
                                   std::max(number(4), 8U), count == 6 ? arguments[5] : "");
  };
  const std::string backend = count == 5 || count == 6 ? arguments[1] : "";
  if (backend == "cpu") return check_on(std::vector{Cpu{{.threads = 3}}}, 0);
#if defined(QUOIN_TEST_OPENCL)
  if (backend == "opencl") return check_on(std::vector{OpenCL()}, 0);
  if (backend == "large") return check_on(on_every_path(), OpenCL().is_gpu() ? 1 << 25 : 1 << 17);
#endif
  std::cerr
      << "usage: properties cpu|opencl|large FIRST_SEED COUNT LONGEST_EXTENT [PART_OF_NAME]\n";
  return 2;
}
