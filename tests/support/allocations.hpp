// Counts calls of operator new, which allocations.cpp replaces.
#pragma once

#include <cstdint>

namespace test {

std::int64_t allocations_of_all_threads();

}  // namespace test
