#pragma once

#include <congru/graph/model.hpp>

namespace congru::graph {

/// For each weight of a checkpoint, the graph's weights that have its name. An export may add a prefix to the names, or
/// drop one, so a name also stands for the only one that ends with it after a dot.
std::vector<std::vector<const Weight*>> find_namesakes(const Model& checkpoint, const Model& graph);

}  // namespace congru::graph
