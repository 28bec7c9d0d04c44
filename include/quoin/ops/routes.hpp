// Sorts the rows of a routed product by their experts, on the host.
#pragma once

#include <numeric>
#include <vector>

#include "quoin/problems/gather.hpp"

namespace quoin::detail {

/// The rows of a result, in the order of their experts.
struct Routes {
  std::vector<Index> starts;   ///< Of each expert's, and then their end.
  std::vector<Index> sources;  ///< The row of x for each.
  std::vector<Index> places;   ///< Where each row of the result is among them.
};

QUOIN_PREBUILT Routes routes_of(const char* operation, const std::vector<Index>& choices,
                                Index experts, Index repeats) {
  Routes routes{std::vector<Index>(to_size(experts + 1)), choices, choices};
  const auto start_of = [&](Index choice) -> Index& {
    return routes.starts[to_size(choice < 0 ? choice + experts : choice)];
  };
  for (const Index choice : choices) {
    if (choice < -experts || choice >= experts) refuse(operation, bad_index(choice, experts));
    ++start_of(choice);
  }
  std::partial_sum(routes.starts.begin(), routes.starts.end(), routes.starts.begin());
  for (Index row = std::ssize(choices) - 1; row >= 0; --row) {
    routes.places[to_size(row)] = --start_of(choices[to_size(row)]);
    routes.sources[to_size(routes.places[to_size(row)])] = row / repeats;
  }
  return routes;
}

}  // namespace quoin::detail
