// Times contestants against each other, and prints one line of tab-separated values for each.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <iomanip>
#include <iostream>
#include <regex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace bench {

struct Contestant {
  std::string name;
  std::function<void()> run;
  std::function<void()> wait = [] {};
  /// The relative error of what `run` left; not set for a plain copy.
  std::function<double()> error = {};
};

struct Contest {
  std::string name;
  std::string unit;
  double work;       ///< Operations or bytes in one run, in billions.
  double max_error;  ///< A larger error stops the benchmark.
  /// How long a contestant's idle threads may keep spinning after its round.
  std::chrono::milliseconds rest{0};
};

struct Plan {
  std::regex wanted{""};
  int rounds = 7;
  double round_seconds = 0.03;

  bool includes(const std::string& contest) const { return std::regex_search(contest, wanted); }
};

inline double seconds_per_run(const Contestant& contestant, int runs) {
  contestant.wait();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < runs; ++i) contestant.run();
  contestant.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / runs;
}

/// The order turns round each round, since a processor that is warm or short of power runs slower.
/// The last column but one is the first contestant's speed over this one's.
inline void hold(const Plan& plan, const Contest& contest,
                 const std::vector<Contestant>& contestants) {
  const std::size_t count = contestants.size();
  std::vector<double> errors(count);
  std::vector<int> runs(count);
  std::vector<std::vector<double>> times(count);
  for (std::size_t i = 0; i < count; ++i) {
    seconds_per_run(contestants[i], 1);  // which may build kernels, so its time says nothing
    if (contestants[i].error) errors[i] = contestants[i].error();
    if (!(errors[i] <= contest.max_error)) {
      throw std::runtime_error(contest.name + ": " + contestants[i].name +
                               " is wrong, with a relative error of " + std::to_string(errors[i]));
    }
    double each = seconds_per_run(contestants[i], 1);
    if (each < 1e-4) each = seconds_per_run(contestants[i], 50);
    runs[i] = static_cast<int>(std::clamp(plan.round_seconds / each, 1.0, 1e6));
  }
  for (int round = 0; round < plan.rounds; ++round) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::size_t i = round % 2 == 0 ? turn : count - 1 - turn;
      std::this_thread::sleep_for(contest.rest);
      // Wakes its threads, fills its caches, and pays for the GPU's switch between drivers.
      if (runs[i] > 1) contestants[i].run();
      times[i].push_back(seconds_per_run(contestants[i], runs[i]));
    }
  }
  for (std::vector<double>& own : times) std::sort(own.begin(), own.end());
  const auto median = [&](std::size_t i) { return times[i][times[i].size() / 2]; };
  for (std::size_t i = 0; i < count; ++i) {
    std::cout << contest.name << '\t' << contestants[i].name << '\t' << std::setprecision(4)
              << contest.work / median(i) << '\t' << contest.unit << '\t' << std::setprecision(3)
              << median(i) / median(0) << '\t' << std::setprecision(2) << errors[i] << std::endl;
  }
}

void compile_time(const Plan& plan);
void cpu_gemm(const Plan& plan);
void cpu_memory(const Plan& plan);
void gpu_gemm(const Plan& plan);
void gpu_memory(const Plan& plan);

}  // namespace bench
