// Times mpi::gemm against ScaLAPACK, and against one process on all the same cores. Also measures
// what the cost model in docs/mpi.md needs. Prints lines of tab-separated values.
//
//   OPENBLAS_NUM_THREADS=4 mpirun -n 4 --map-by slot:PE=4 mpi_speed [SIDE [ROUNDS [float|double]]]
#include <cstring>
#include <functional>
#include <iostream>
#include <quoin/mpi.hpp>

#include "scalapack.hpp"

namespace {

using namespace quoin;
using std::int64_t;

int own_rank = 0;
int ranks = 1;

struct Timed {
  std::string name;
  std::function<void()> run;
  std::vector<double> seconds = {};

  double median() {
    std::sort(seconds.begin(), seconds.end());
    return seconds[seconds.size() / 2];
  }
};

/// A barrier that leaves the cores to ranks that are still working.
void sleep_until_all_are_here() {
  MPI_Request all = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &all);
  for (int is_done = 0; MPI_Test(&all, &is_done, MPI_STATUS_IGNORE), is_done == 0;)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

/// The slowest rank's.
double seconds_for(const std::function<void()>& run, int repeats = 1) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < repeats; ++i) run();
  double seconds = (MPI_Wtime() - start) / repeats;
  if (repeats == 1) sleep_until_all_are_here();
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds;
}

void print(const std::string& name, double value, const char* unit) {
  if (own_rank == 0)
    std::cout << ranks << " ranks\t" << name << '\t' << std::setprecision(4) << value << '\t'
              << unit << std::endl;
}

/// With every rank at it at once, as in a product.
void time_messages(const Cpu& cpu) {
  constexpr int bytes = 2 << 20;
  const auto sent = zeros<float>({bytes / 4}, cpu), received = sent.clone();
  const auto pass_on = [&](int length) {
    MPI_Sendrecv(sent.data(), length, MPI_BYTE, (own_rank + 1) % ranks, 0, received.data(), length,
                 MPI_BYTE, (own_rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  const auto microseconds = [](const std::function<void()>& run) {
    run();
    return 1e6 * seconds_for(run, 100);
  };
  print("latency", microseconds([&] { pass_on(8); }), "us");
  print("bandwidth", 1e-3 * bytes / microseconds([&] { pass_on(bytes); }), "GB/s a rank");
  for (const int count : {1, 4096, bytes / 4}) {
    const auto x = sent.slice(0, 0, count);
    const std::string name = "all_reduce/" + std::to_string(count);
    print(name + "\tquoin", microseconds([&] { mpi::all_reduce(x, MPI_COMM_WORLD); }), "us");
    print(name + "\tMPI_Allreduce", microseconds([&] {
            MPI_Allreduce(MPI_IN_PLACE, x.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
          }),
          "us");
  }
}

/// Lifts the launcher's binding for a while. Threads that start meanwhile stay free of it.
template <class Work>
auto on_all_cores(const Work& work) {
#if defined(__linux__)
  struct Binding {
    cpu_set_t own{};
    ~Binding() { sched_setaffinity(0, sizeof own, &own); }
  } binding;
  cpu_set_t all;
  std::memset(&all, 0xFF, sizeof all);
  sched_getaffinity(0, sizeof binding.own, &binding.own);
  if (own_rank == 0) sched_setaffinity(0, sizeof all, &all);
#endif
  return work();
}

/// Repeats a few random rows, which is quicker than drawing all.
template <class T>
Tensor<T> random_matrix(const Shape& shape, int seed, const Cpu& cpu) {
  constexpr int64_t period = 61;
  return uniform<T>({period, shape[1]}, -1, 1, static_cast<std::uint64_t>(seed), cpu)
      .broadcast_to({shape[0] / period + 1, period, shape[1]})
      .clone()
      .reshape({(shape[0] / period + 1) * period, shape[1]})
      .slice(0, 0, shape[0]);
}

template <class T>
void time_products(const std::string& type, int64_t side, int rounds, const Cpu& cpu) {
  int extents[2] = {0, 0};
  MPI_Dims_create(ranks, 2, extents);
  const mpi::Grid grid(MPI_COMM_WORLD, extents[1], extents[0]);
  const Scalapack scalapack(MPI_COMM_WORLD, grid);
  const Shape shape{side, side};
  const Shape local = grid.local_shape(shape);
  const auto matrix = [&](int seed) {
    return mpi::Matrix(random_matrix<T>(local, 3 * own_rank + seed, cpu), shape, grid);
  };
  const auto a = matrix(0), b = matrix(1), c = matrix(2);
  const auto their_a = Scalapack::by_columns(a), their_b = Scalapack::by_columns(b),
             their_c = Scalapack::by_columns(c);
  const Cpu machine = on_all_cores([] { return Cpu(CpuOptions()); });
  const auto whole = [&](int seed) {
    return on_all_cores([&] {
      return random_matrix<T>(own_rank == 0 ? shape : Shape{0, 0}, seed, machine);
    });
  };
  const auto whole_a = whole(0), whole_b = whole(1), whole_c = whole(2);
  const auto left = random_matrix<T>({local[0], a.block()}, 0, cpu);
  const auto right = random_matrix<T>({a.block(), local[1]}, 1, cpu);
  const auto sums = zeros<T>(local, cpu);

  std::vector<Timed> all{{"quoin", [&] { gemm_into(c, a, b); }},
                         {"ScaLAPACK", [&] { scalapack.gemm<T>(1, their_a, their_b, 0, their_c); }},
                         {"one process, " + machine.name(),
                          [&] { on_all_cores([&] { gemm_into(whole_c, whole_a, whole_b); }); }},
                         {"the panels' products alone", [&] {
                            for (int64_t k = 0; k < side; k += a.block())
                              gemm_into(sums, left, right, sums);
                          }}};
  // The order turns round each round, since a processor that is warm runs slower.
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < all.size(); ++turn) {
      Timed& timed = all[round % 2 == 0 ? turn : all.size() - 1 - turn];
      std::this_thread::sleep_for(std::chrono::milliseconds(50));  // for threads that still spin
      timed.seconds.push_back(seconds_for(timed.run));
    }
  }
  // Terms are within 1, so sums are near sqrt(side) / 3, and a missing panel is far past this.
  const double bound = 16 * static_cast<double>(side) * std::numeric_limits<T>::epsilon();
  if (c.local().size() > 0 && !(amax(abs(c.local() - their_c.local())).item() <= bound))
    throw std::runtime_error("quoin and ScaLAPACK disagree");
  const std::string name = type + "/" + std::to_string(side) + "\t";
  for (Timed& timed : all)
    print(name + timed.name, 2e-9 * std::pow(static_cast<double>(side), 3) / timed.median(),
          "GFLOP/s");
}

}  // namespace

int main(int count, char** values) {
  int provided = 0;
  MPI_Init_thread(&count, &values, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    const int64_t side = count > 1 ? std::stoi(values[1]) : 8192;
    const int rounds = count > 2 ? std::stoi(values[2]) : 3;
    const std::string type = count > 3 ? values[3] : "float";
    if (side < 1 || rounds < 1 || (type != "float" && type != "double"))
      throw std::runtime_error("usage: mpi_speed [SIDE [ROUNDS [float|double]]]");
    const Cpu cpu = mpi::local_backend(MPI_COMM_WORLD);
    if (own_rank == 0) std::cout << "# each rank has " << cpu.name() << std::endl;
    time_messages(cpu);
    type == "float" ? time_products<float>(type, side, rounds, cpu)
                    : time_products<double>(type, side, rounds, cpu);
  } catch (const std::exception& error) {
    std::cerr << "mpi_speed: " << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
