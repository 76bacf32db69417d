#pragma once

#include "inspect/diff/gguf_places.hpp"
#include "inspect/diff/leniency.hpp"
#include "inspect/diff/weight_file.hpp"

namespace congru::graph {

/// A weight of a checkpoint, and the tensor of its GGUF conversion that should hold it.
struct Placement {
  const Weight* saved;
  const Weight* stored;
  Storing storing = Storing::as_it_is;
  std::optional<std::size_t> expert = {};
  std::string doubt = {};  ///< Why the place or the order of the rows cannot be told. Empty if both can.
};

struct Placements {
  std::vector<Placement> all;
  std::vector<const Weight*> only_saved, only_stored;
};

/// By the table of places, then by name, and last by value, which leaves a doubt. Scales go with their weights, and
/// are not listed.
Placements place_weights(const WeightFile& checkpoint, const WeightFile& gguf, const Leniency& leniency);

}  // namespace congru::graph
