// Lets a program that drives one model run under mpirun. The first rank runs the program, and the
// others work on their shares of its model as it tells them.
#pragma once

#include "model.hpp"

namespace llama {

/// As it is, one process.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// Takes "cpu", "opencl" or "auto". Call it once, before `load`.
  virtual AnyBackend open_backend(const std::string& choice) { return AnyBackend(choice); }

  /// Every rank must find the checkpoint at its `path`. Destroy any earlier model first.
  virtual std::unique_ptr<Model> load(const std::filesystem::path& /*path*/,
                                      const Checkpoint& checkpoint, const ModelOptions& options) {
    return load_model(checkpoint, options);
  }
};

/// Gives the status of `program`. MPI is started only if a launcher started this process.
int run_on_ranks(const char* name, const std::function<int(Ranks&)>& program);

}  // namespace llama
