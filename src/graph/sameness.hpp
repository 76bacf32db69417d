#pragma once

#include <congru/graph/model.hpp>

namespace congru::graph {

/// `model`, with `other`'s own object for each tensor that both have. `==` then compares tensors across the two.
Model with_tensors_of(const Model& other, Model model);

/// Whether two programs would have one hash if each pair of `overlooked` were one value. A tensor that is paired with
/// nothing does not count where nothing reads it. No tensor is read.
bool same_hash(const Ref<Program>& a, const Ref<Program>& b,
               const std::vector<std::pair<Value, Value>>& overlooked = {});

/// The operations that both programs have, and that one runs for its subgraphs where the other does not.
std::vector<std::string> moved_operations(const Model& a, const Model& b);

}  // namespace congru::graph
