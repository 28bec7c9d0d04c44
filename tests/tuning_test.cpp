#include <cmath>
#include <quoin/tuning.hpp>

#include "../tools/report/private_text.hpp"
#include "support/catch.hpp"
#include "support/opencl_variant.hpp"
#include "support/scratch_folder.hpp"

using namespace quoin;
using namespace test;
using namespace quoin::detail::opencl;

namespace {

OpenCL tuned_by(const std::filesystem::path& file) {
  return opencl_variant([&](DeviceFacts&, Settings& settings) { settings.tuning_file = file; });
}

const detail::opencl::GemmCase tuned_case{64, 48, 512};

std::string kernel_for_case(const OpenCL& gpu) {
  const GemmChoice choice =
      context_of(gpu).state<GemmSelector>().choose(tuned_case, context_of(gpu).facts());
  return choice.name() + " " + std::to_string(choice.splits);
}

}  // namespace

TEST_CASE("the tuner stores its winner for this context and later ones", "[tuning]") {
  const ScratchFolder folder;
  const std::string foreign = "\"Other GPU\" half full nt 1 2 3 4 future-kernel 5\n";
  const auto file = folder.write("tuning.txt", "quoin-tuning 1\n" + foreign);
  const OpenCL gpu = tuned_by(file);
  const auto a = full<float>({64, 512}, 2, gpu);
  const auto b = full<float>({512, 48}, 3, gpu);
  int right_trials = 0;
  const auto count = [&](const TuningTrial& trial) {
    right_trials += std::isfinite(trial.seconds) ? 1 : 0;
  };
  const TuningTrial best = tune_gemm(a, b, {.max_trials = 3, .on_trial = count});
  CHECK(right_trials == 3);
  CHECK(kernel_for_case(gpu) == best.kernel);
  CHECK(kernel_for_case(tuned_by(file)) == best.kernel);
  CHECK(contents_of(file).find(foreign) != std::string::npos);
  CHECK(gemm(a, b).to_vector().back() == 3072);
}

TEST_CASE("the tuner refuses products that it cannot do", "[tuning]") {
  const ScratchFolder folder;
  const OpenCL gpu = tuned_by(folder / "tuning.txt");
  CHECK_REFUSED(tune_gemm(zeros<float>({2, 3}, gpu), zeros<float>({2, 3}, gpu)), "tune_gemm",
                "[2, 3]");
  CHECK_REFUSED(tune_gemm(zeros<float>({0, 3}, gpu), zeros<float>({3, 3}, gpu)), "no work");
  CHECK(folder.files().empty());
}

TEST_CASE("a version 1 tuning file is obeyed, as any editor saves it", "[tuning]") {
  const ScratchFolder folder;
  const std::string key = "\"" + OpenCL().name() + "\" float full nn 64 48 512 1 ";
  const std::string untuned = kernel_for_case(fresh_opencl());
  const auto kernel_with = [&](const std::string& text) {
    return kernel_for_case(tuned_by(folder.write("tuning.txt", text)));
  };
  const std::string wanted = "tiled-f32-32x32-16-4x4 3";
  REQUIRE(untuned != wanted);
  CHECK(kernel_with("quoin-tuning 1\n" + key + wanted) == wanted);
  CHECK(kernel_with("\xEF\xBB\xBF# mine\r\nquoin-tuning 1\r\n\r\n  " + key + "\t" + wanted +
                    " \r\n") == wanted);
  CHECK(kernel_with("quoin-tuning 1\n" + key + "unknown-kernel 1\n") == untuned);
  CHECK(kernel_with("") == untuned);
  CHECK(kernel_for_case(tuned_by("/dev/null")) == untuned);
  CHECK_FAILS(FileError, kernel_with("quoin-tuning 2\n"), "tuning.txt", "version 2");
  CHECK_FAILS(FileError, kernel_with("quoin-tuning 1\n" + key), "tuning.txt", "line 2");
  CHECK_FAILS(FileError, kernel_with("hello\n"), "line 1", "quoin-tuning 1");
}

TEST_CASE("a report keeps no path from a driver's log", "[tuning]") {
  CHECK(report::without_paths("error: /tmp/ann/a.cl:3:1: 9 GB/s\nin C:\\Users\\ann\\a.cl") ==
        "error: <path> 9 GB/s\nin <path>");
}
