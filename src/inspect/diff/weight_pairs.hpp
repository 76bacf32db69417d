#pragma once

#include <congru/core/function_ref.hpp>

#include "inspect/diff/weight_file.hpp"

namespace congru::graph {

struct WeightPairs {
  std::vector<std::pair<const Weight*, const Weight*>> pairs;  ///< In the order of the second file.
  std::vector<const Weight*> removed, added;
};

/// Which weight of one file is which of another, as far as their names and values show.
WeightPairs pair_weights(const WeightFile& a, const WeightFile& b, FunctionRef<bool(const Weight&)> takes_part);

}  // namespace congru::graph
