#pragma once

#include <congru/graph/model.hpp>
#include <congru/structure/fingerprint.hpp>

namespace congru::graph {

enum class HashForm : std::uint8_t {
  full,       ///< Everything that can change a result.
  structure,  ///< The same, for a model that was read with `structure_only`.
  weights,    ///< The set of distinct tensors, whatever their names and file format.
};

/// Blind to internal names, the order of nodes and of commutative operands, repetition, storage and metadata.
[[nodiscard]] Fingerprint hash(const Model& model, HashForm form = HashForm::full, Ties ties = Ties::by_use);

}  // namespace congru::graph
