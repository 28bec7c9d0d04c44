// The first rank's orders, and the ranks that follow them.
#include "ranks.hpp"

#include <csignal>
#include <iostream>

#if defined(LLAMA_WITH_MPI)
#include <quoin/mpi.hpp>
#endif

namespace llama {
namespace {

/// As Open MPI's launcher, MPICH's and Slurm tell it. 0 if a launcher has not said how many.
int announced_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* const count = std::getenv(name)) return std::atoi(count);
  }
  return std::getenv("PMIX_RANK") != nullptr ? 0 : 1;
}

#if defined(LLAMA_WITH_MPI)

enum class Task { stop, open_backend, load, read };

struct Order {
  Task task = Task::stop;
  std::array<int64_t, 2> numbers = {};
  std::vector<int64_t> list = {};  ///< Ids, or the bytes of a text.

  static Order with_text(Task task, const std::string& text, std::array<int64_t, 2> numbers = {}) {
    return {task, numbers, {text.begin(), text.end()}};
  }
  std::string text() const { return {list.begin(), list.end()}; }
};

/// MPI would spin for as long as the user takes to type.
void wait_asleep(MPI_Request& request) {
  const double patience = MPI_Wtime() + 0.05;
  for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), is_done == 0;) {
    if (MPI_Wtime() > patience) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

/// Every rank gets the order that `root` gives.
Order passed_on(Order order, int root = 0) {
  int64_t head[] = {static_cast<int64_t>(order.task), order.numbers[0], order.numbers[1],
                    std::ssize(order.list)};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(head, std::ssize(head), MPI_INT64_T, root, MPI_COMM_WORLD, &request);
  wait_asleep(request);
  order.list.resize(static_cast<std::size_t>(head[3]));
  MPI_Bcast(order.list.data(), static_cast<int>(head[3]), MPI_INT64_T, root, MPI_COMM_WORLD);
  return {static_cast<Task>(head[0]), {head[1], head[2]}, std::move(order.list)};
}

class World final : public Ranks, Peers {
 public:
  explicit World(const char* name) : name_(name) {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
  }
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() override { MPI_Finalize(); }

  int run(const std::function<int(Ranks&)>& program) {
    if (announced_ranks() > count) {
      std::cerr << name_ + ": the launcher is not of the MPI that this was built with\n";
      return 1;
    }
    if (rank == 0) {
      const int status = program(*this);
      passed_on({Task::stop});
      return status;
    }
    std::signal(SIGINT, SIG_IGN);  // what Ctrl-C ends is for the first rank to say
    for (Order order; (order = passed_on({})).task != Task::stop;) {
      if (order.task == Task::open_backend) own_backend(order);
      if (order.task == Task::read) read_share(order);
      if (order.task == Task::load)
        load_share([&] {
          return load_model(*open_checkpoint(order.text()),
                            {.type = static_cast<Type>(order.numbers[0]),
                             .capacity = order.numbers[1],
                             .backend = *backend_,
                             .peers = this});
        });
    }
    return 0;
  }

  AnyBackend open_backend(const std::string& choice) override {
    if (choice != "cpu" && choice != "opencl" && choice != "auto")
      throw std::runtime_error("there is no backend " + choice + "; there are: cpu opencl auto");
    return own_backend(passed_on(Order::with_text(Task::open_backend, choice)));
  }

  std::unique_ptr<Model> load(const std::filesystem::path& path, const Checkpoint& checkpoint,
                              const ModelOptions& options) override {
    passed_on(Order::with_text(Task::load, absolute(path).string(),
                               {static_cast<int64_t>(options.type), options.capacity}));
    ModelOptions own = options;
    own.peers = this;
    if (const auto failure = load_share([&] { return load_model(checkpoint, own); }))
      throw std::runtime_error(*failure);
    return std::make_unique<Whole>(*this);
  }

 private:
  struct Whole final : Model {
    explicit Whole(World& ranks) : world(ranks) {}

    TensorOf<float> read(std::span<const int64_t> ids, int64_t scored) override {
      const Order order{Task::read, {std::ssize(known), scored}, {ids.begin(), ids.end()}};
      known.insert(known.end(), ids.begin(), ids.end());
      return world.read_share(passed_on(order));
    }

    World& world;
  };

  void add_up(const Array& x) const override {
    const Type type = x.dtype() == quoin::DType::float32   ? Type::float32
                      : x.dtype() == quoin::DType::float16 ? Type::half
                                                           : Type::bfloat16;
    for_type<void>(type, [&]<class T>(T /*type*/) {
      quoin::mpi::all_reduce(x.to<T>(*backend_), MPI_COMM_WORLD);
    });
  }

  TensorOf<float> join(const TensorOf<float>& x) const override {
    return quoin::mpi::all_gather(x, -1, MPI_COMM_WORLD);
  }

  AnyBackend own_backend(const Order& order) {
    using quoin::mpi::local_backend;
    backend_ = order.text() == "cpu"      ? AnyBackend(local_backend<quoin::Cpu>(MPI_COMM_WORLD))
               : order.text() == "opencl" ? AnyBackend(local_backend<quoin::OpenCL>(MPI_COMM_WORLD))
                                          : local_backend<AnyBackend>(MPI_COMM_WORLD);
    return *backend_;
  }

  /// Gives why the first rank that failed did so. A bad file fails on all, and is reported once.
  std::optional<std::string> load_share(const std::function<std::unique_ptr<Model>()>& load_own) {
    share_.reset();
    std::string failure;
    try {
      share_ = load_own();
    } catch (const std::exception& error) {
      failure = (rank == 0 ? "" : "rank " + std::to_string(rank) + ": ") + error.what();
    }
    int first = share_ ? count : rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == count) return std::nullopt;
    return passed_on(Order::with_text(Task::stop, failure), first).text();
  }

  /// The others are waiting for this rank's sums, so a failure ends them all.
  TensorOf<float> read_share(const Order& order) {
    try {
      share_->known.resize(static_cast<std::size_t>(order.numbers[0]));
      return share_->read(order.list, order.numbers[1]);
    } catch (const std::exception& error) {
      std::cerr << name_ + ": rank " + std::to_string(rank) + ": " + error.what() + '\n';
      MPI_Abort(MPI_COMM_WORLD, 1);
      throw;
    }
  }

  std::string name_;
  std::optional<AnyBackend> backend_;
  std::unique_ptr<Model> share_;
};

#endif

}  // namespace

int run_on_ranks(const char* name, const std::function<int(Ranks&)>& program) {
#if defined(LLAMA_WITH_MPI)
  if (announced_ranks() != 1) return World(name).run(program);
#else
  if (announced_ranks() > 1) {
    std::cerr << std::string(name) +
                     ": this was built without MPI, so it cannot be split over ranks\n";
    return 1;
  }
#endif
  Ranks alone;
  return program(alone);
}

}  // namespace llama
