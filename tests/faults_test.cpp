// An index that is out of range, which on a device only the kernel sees.
#include "support/backends.hpp"

using namespace quoin;

namespace {

struct Lookup {
  OpenCL gpu{OpenCLOptions{}};
  Tensor<float, OpenCL> table = full<float>({3, 4}, 1, gpu);

  Tensor<std::int64_t, OpenCL> at(std::int64_t index) const {
    return full<std::int64_t>({2}, index, gpu);
  }
};

}  // namespace

TEST_CASE("a spoiled result throws whenever it is read, and no other does", "[faults]") {
  const Lookup in;
  const auto good = gather(in.table, in.at(1));
  const auto bad = gather(in.table, in.at(7));
  CHECK(in.table.to_vector().back() == 1);
  CHECK(good.to_vector().back() == 1);
  for (int again = 0; again < 2; ++again)
    CHECK_REFUSED(bad.to_vector(), "gather: index 7", "axis of 3", "call 2 of gather", "[2, 4]");
  CHECK_NOTHROW(in.gpu.synchronize());
  CHECK_REFUSED(bad.slice(0, 1, 2).to(Cpu()), "index 7");
}

TEST_CASE("all that is made from a spoiled result is spoiled, until it is overwritten",
          "[faults]") {
  const Lookup in;
  const auto both = zeros<float>({2, 8}, in.gpu);
  const auto left = both.slice(1, 0, 4);
  gather_into(left, in.table, in.at(-4));
  CHECK_REFUSED(in.gpu.synchronize(), "gather_into: index -4");
  CHECK_NOTHROW(in.gpu.synchronize());
  CHECK(both.slice(1, 4, 8).to_vector().back() == 0);
  CHECK_REFUSED(l2norm(concat({both, both}, 0)).item(), "index -4");
  CHECK_REFUSED(left.to(OpenCL()).to_vector(), "index -4");
  gather_into(left, in.table, in.at(0));
  CHECK(l2norm(both).item() == std::sqrt(8.0F));

  gather(in.table, in.at(9));
  CHECK(zeros<float>({2, 4}, in.gpu).to_vector().back() == 0);  // in the same buffer, from the pool
}

TEST_CASE("a fault is not forgotten among many calls that have none", "[faults]") {
  const Lookup in;
  const auto all = zeros<float>({600, 2, 4}, in.gpu);
  const auto good = in.at(2);
  for (std::int64_t i = 0; i < 600; ++i)
    gather_into(all.slice(0, i, i + 1).reshape({2, 4}), in.table, i == 300 ? in.at(3) : good);
  CHECK_REFUSED(in.gpu.synchronize(), "index 3");
  CHECK_REFUSED(all.to_vector(), "index 3", "call 301 ");
}
