// all_reduce, broadcast, all_gather and local_backend, on however many ranks there are.
#include "ranks.hpp"

namespace {

using namespace quoin;
using std::int64_t;
using test::integers;
using test::is_same;
using test::world;

/// More floats than go round the ring of stages once.
constexpr int64_t many = detail::ranks::chunk_bytes + 12345;

TEST_ON_BACKENDS(all_reduce_adds_in_the_order_of_the_ranks, "[mpi]") {
  for (const int64_t count : {int64_t{0}, int64_t{1}, int64_t{33}, int64_t{20001}, many}) {
    CAPTURE(count);
    const auto term = [&](int rank) {
      return uniform<float>({count}, -1, 1, static_cast<std::uint64_t>(rank));
    };
    const auto wanted = term(0);
    for (int rank = 1; rank < world.size; ++rank) wanted += term(rank);
    const auto x = term(world.rank).to(backend);
    mpi::all_reduce(x, MPI_COMM_WORLD);
    CHECK(is_same(x, wanted));
  }
}

TEST_ON_BACKENDS(collectives_take_views_and_stay_in_them, "[mpi]") {
  const auto storage_of = [](int rank) { return integers<float>({9, 14}, rank); };
  // The ranks' layouts differ, and one of them is contiguous at an offset.
  const auto view = [](const auto& storage) {
    return world.rank % 2 == 0 ? storage.slice(0, 1, 5).slice(1, 2, 14, 2).transpose(0, 1)
                               : storage.reshape({-1}).slice(0, 7, 31).reshape({6, 4});
  };
  const auto holding = [&](const Tensor<float>& values) {
    auto storage = storage_of(world.rank);
    view(storage).copy_from(values);
    return storage;
  };
  const auto own = [](int rank) { return integers<float>({6, 4}, 10 + rank); };
  std::vector<Tensor<float>> all;
  const auto total = zeros<float>({6, 4});
  for (int rank = 0; rank < world.size; ++rank) total += all.emplace_back(own(rank));

  auto x = holding(own(world.rank)).to(backend);
  CHECK(is_same(mpi::all_gather(view(x), 1, MPI_COMM_WORLD), concat(all, 1)));
  mpi::all_reduce(view(x), MPI_COMM_WORLD);
  CHECK(is_same(x, holding(total)));
  for (int root = 0; root < world.size; ++root) {
    x = holding(own(world.rank)).to(backend);
    mpi::broadcast(view(x), root, MPI_COMM_WORLD);
    CHECK(is_same(x, holding(own(root))));
  }
}

TEST_ON_BACKENDS(sixteen_bits_are_summed_in_float, "[mpi]") {
  // Each 1 would be lost if it were added to 2048 in half, or to 256 in bfloat16.
  const auto check = [&]<class T>(T large) {
    for (const int64_t count : {1, 40000}) {
      const auto x = full<T>({count}, world.rank == 0 ? large : T(1), backend);
      mpi::all_reduce(x, MPI_COMM_WORLD);
      const float sum = static_cast<float>(large) + static_cast<float>(world.last());
      CHECK(is_same(x, full<T>({count}, T(sum))));
    }
  };
  check(half(2048));
  check(bfloat16(256));
}

template <class T>
T reduced(T own, Reduction reduction) {
  const auto x = full<T>({}, own);
  mpi::all_reduce(x, MPI_COMM_WORLD, reduction);
  return x.item();
}

TEST_CASE("all_reduce has each reduction", "[mpi][cpu]") {
  const double own = world.rank + 1, size = world.size;
  CHECK(reduced(own, Reduction::mean) == (size + 1) / 2);
  CHECK(reduced(own, Reduction::prod) == std::round(std::tgamma(size + 1)));
  CHECK(reduced(own, Reduction::max) == size);
  CHECK(reduced(-own, Reduction::min) == -size);
  for (int rank = 0; rank < world.size; ++rank) {
    for (const Reduction reduction : {Reduction::max, Reduction::min})
      CHECK(std::isnan(reduced(rank == world.rank ? std::nan("") : own, reduction)));
  }
  CHECK(reduced(std::complex(1.0, own), Reduction::mean) == std::complex(1.0, (size + 1) / 2));
  CHECK(reduced<std::uint8_t>(200, Reduction::sum) == 200 * world.size % 256);
  const std::uint64_t top = std::uint64_t{1} << 63;
  CHECK(reduced<std::uint64_t>(world.rank == 0 ? top : 1, Reduction::max) == top);
  CHECK(reduced(world.rank == world.last(), Reduction::max));
  CHECK(reduced(world.rank == 0, Reduction::min) == (world.size == 1));
  CHECK_REFUSED(reduced(true, Reduction::sum), "all_reduce: bool elements have no sum");
  CHECK_REFUSED(reduced<std::uint8_t>(1, Reduction::mean), "uint8 elements have no mean");
  CHECK_REFUSED(reduced(std::complex(1.0), Reduction::max), "have no max");
}

TEST_ON_BACKENDS(broadcast_crosses_chunks, "[mpi]") {
  const auto wanted = arange<float>(0, many);
  const auto x = (world.rank == world.last() ? wanted.clone() : zeros<float>({many})).to(backend);
  mpi::broadcast(x, world.last(), MPI_COMM_WORLD);
  CHECK(is_same(x, wanted));
}

TEST_ON_BACKENDS(all_gather_joins_unequal_parts, "[mpi]") {
  for (const auto& [axis, unit] : {std::pair(0, 0), {0, 3}, {-1, 3}, {0, 40001}}) {
    CAPTURE(axis, unit);
    std::vector<Tensor<float>> parts;
    for (int rank = 0; rank < world.size; ++rank) {
      Shape shape{7, 7};
      shape[axis] = (rank + 2) % 3 * unit;  // none on rank 1
      parts.push_back(integers<float>(shape, rank));
    }
    const auto wanted = concat(parts, axis);
    const Tensor<const float, Backend> own = parts[detail::to_size(world.rank)].to(backend);
    CHECK(is_same(mpi::all_gather(own, axis, MPI_COMM_WORLD), wanted));
  }
  const auto all = full<float>({world.size, 5}, -1, backend);
  const auto own = all.slice(0, world.rank, world.rank + 1);
  const auto wanted = integers<float>(all.shape(), 1);
  own.copy_from(wanted.slice(0, world.rank, world.rank + 1));
  mpi::all_gather_into(all, own, 0, MPI_COMM_WORLD);
  CHECK(is_same(all, wanted));
}

TEST_ON_BACKENDS(collectives_keep_to_their_communicator, "[mpi]") {
  MPI_Comm alike = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world.rank % 2, 0, &alike);
  int letter = 0;
  MPI_Request waiting = MPI_REQUEST_NULL;
  MPI_Irecv(&letter, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, alike, &waiting);
  const auto x = full<float>({1, 1}, 1, backend);
  mpi::all_reduce(x, alike);
  const int members = (world.size + 1 - world.rank % 2) / 2;
  const auto spread = mpi::distribute(x, mpi::Grid(alike, 1, members));
  int has_come = 0;
  MPI_Test(&waiting, &has_come, MPI_STATUS_IGNORE);
  CHECK(has_come == 0);
  MPI_Cancel(&waiting);
  MPI_Wait(&waiting, MPI_STATUS_IGNORE);
  MPI_Comm_free(&alike);
  CHECK(collect(spread).item() == static_cast<float>(members));  // a grid outlives its communicator
}

TEST_CASE("ranks that disagree are all told, and can go on", "[mpi][cpu]") {
  const auto x = full<float>({2, 3}, 1);
  CHECK_REFUSED(mpi::broadcast(x, world.size, MPI_COMM_WORLD), "broadcast: the root is");
  CHECK_REFUSED(mpi::all_gather(x, 2, MPI_COMM_WORLD), "axis 2 is out of range");
  CHECK_REFUSED(mpi::all_reduce(x, MPI_COMM_NULL), "MPI_COMM_NULL");
  CHECK_REFUSED(mpi::all_gather_into(x.reshape({6}), x, 0, MPI_COMM_WORLD), "all_gather_into",
                "[6]");
  if (world.size == 1) return;
  const bool is_odd = world.rank == world.last();
  const std::string last = "rank " + std::to_string(world.last());
  const auto turned = is_odd ? x.transpose(0, 1) : x;
  CHECK_REFUSED(mpi::all_reduce(turned, MPI_COMM_WORLD), "rank 0 calls all_reduce of float [2, 3]",
                last + " calls all_reduce of float [3, 2]");
  CHECK_REFUSED(
      is_odd ? mpi::all_reduce(x.as<double>(), MPI_COMM_WORLD) : mpi::all_reduce(x, MPI_COMM_WORLD),
      "disagree", "float", "double");
  CHECK_REFUSED(mpi::all_reduce(x, is_odd ? Reduction::max : Reduction::sum, MPI_COMM_WORLD), "sum",
                "max");
  CHECK_REFUSED(mpi::broadcast(x, world.rank, MPI_COMM_WORLD), "from rank 0", "from rank 1");
  CHECK_REFUSED(mpi::all_gather(turned, 0, MPI_COMM_WORLD), "[any, 3]", "[any, 2]");
  CHECK_REFUSED(is_odd ? mpi::broadcast(x, 0, MPI_COMM_WORLD) : mpi::all_reduce(x, MPI_COMM_WORLD),
                "calls all_reduce", "calls broadcast");
  CHECK_REFUSED(mpi::all_reduce(is_odd ? x.select(0, 0).broadcast_to({2, 3}) : x, MPI_COMM_WORLD),
                "all_reduce: ", "on " + last);
  mpi::all_reduce(x, MPI_COMM_WORLD);
  CHECK(is_same(x, full<float>({2, 3}, static_cast<float>(world.size))));
}

TEST_CASE("the ranks share the cores", "[mpi][cpu]") {
  const std::string name = mpi::local_backend(MPI_COMM_WORLD).name();
  const int threads = std::stoi(name.substr(name.find(", ") + 2));
  CHECK(threads >= 1);
  CHECK(reduced<double>(threads, Reduction::sum) ==
        std::max(detail::cpu::usable_processors(), world.size));
}

TEST_CASE("ranks take the devices of one name in turn", "[mpi][cpu]") {
  std::vector<std::size_t> taken;
  for (int rank = 0; rank < 4; ++rank)
    taken.push_back(detail::ranks::device_in_turn({"iGPU", "A", "CPU", "A", "A"}, "A", rank));
  CHECK(taken == std::vector<std::size_t>{1, 3, 4, 1});
}

#if defined(QUOIN_TEST_OPENCL)
TEST_CASE("each rank has a device of its own, and ranks on any backends work together",
          "[mpi][opencl]") {
  const OpenCL own = mpi::local_backend<OpenCL>(MPI_COMM_WORLD);
  const std::vector<std::string> names = opencl_devices();
  std::vector<std::size_t> alike;  // two of PoCL's, where there is no GPU
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == OpenCL().name()) alike.push_back(i);
  }
  CHECK(own.device() ==
        OpenCL({.device = alike[detail::to_size(world.rank) % alike.size()]}).device());
  CHECK(mpi::local_backend<AnyBackend>(MPI_COMM_WORLD).is_gpu() == AnyBackend().is_gpu());
  const auto x = full<float>({3}, 1, world.rank % 2 == 0 ? AnyBackend(own) : AnyBackend(Cpu()));
  mpi::all_reduce(x, MPI_COMM_WORLD);
  CHECK(is_same(x, full<float>({3}, static_cast<float>(world.size))));
}

TEST_CASE("a bad index on one rank's device is reported on all", "[mpi][opencl]") {
  const OpenCL device(OpenCLOptions{});
  const auto index = full<int64_t>({1}, world.rank == world.last() ? 7 : 0, device);
  const auto x = gather(full<float>({2}, 1, device), index);
  CHECK_REFUSED(mpi::all_reduce(x, MPI_COMM_WORLD), "gather: ", "7");
}
#endif

TEST_ON_BACKENDS(collectives_go_past_32_bits, "[.][huge]") {
  constexpr int64_t count = (int64_t{1} << 31) + 5;
  const auto ends = [](const auto& x) { return x.slice(0, 0, x.size(), count - 1).to_vector(); };
  const auto twice = [](int value) { return std::vector(2, static_cast<std::uint8_t>(value)); };
  const auto x = full<std::uint8_t>({count}, static_cast<std::uint8_t>(world.rank + 1), backend);
  mpi::broadcast(x, world.last(), MPI_COMM_WORLD);
  CHECK(ends(x) == twice(world.size));
  mpi::all_reduce(x, MPI_COMM_WORLD);
  CHECK(ends(x) == twice(world.size * world.size));
  const auto own = world.rank == 0 ? x.slice(0, 0, count - 1) : full<std::uint8_t>({1}, 9, backend);
  const auto all = mpi::all_gather(own, 0, MPI_COMM_WORLD);
  CHECK(all.select(0, count - 2).item() == world.size * world.size);
  CHECK(all.select(0, count - 1).item() == 9);
}

// In these, one rank fails while the others wait. CMakeLists.txt has what each job must end with.

TEST_CASE("a rank runs out of memory inside a call", "[.][no-memory]") {
  const auto x = zeros<float>({1});
  const std::int64_t count = std::int64_t{1} << 50;
  // Only the root needs a dense copy, and the others never get to use their memory.
  mpi::broadcast(world.rank == 1 ? x.broadcast_to({count}) : borrow(x.data(), {count}), 1,
                 MPI_COMM_WORLD);
  FAIL("the job went on");
}

TEST_CASE("a rank ends MPI while the others call", "[.][leaves]") {
  // MPI_Finalize deletes this after quoin's own attribute, and no rank may get so far.
  const auto complain = [](MPI_Comm, int, void*, void*) {
    std::fputs("the job went on\n", stderr);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, complain, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  const auto x = zeros<float>({1});
  mpi::all_reduce(x, MPI_COMM_WORLD);
  REQUIRE(x.item() == 0);
  if (world.rank == 1) return;
  mpi::all_reduce(x, MPI_COMM_WORLD);
  FAIL("the job went on");
}

}  // namespace
