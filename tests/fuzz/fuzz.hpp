// Gives libFuzzer its entry point. Each target defines try_input(), and ends the run with
// require().
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "../support/scratch_folder.hpp"

void try_input(const std::string& input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline const test::ScratchFolder folder;

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  try_input({bytes, bytes + size});
  return 0;
}
