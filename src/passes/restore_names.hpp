#pragma once

#include <congru/containers/map.hpp>

#include "passes/lineage.hpp"

namespace congru::detail {

/// Gives the binders that a pass has renamed their own variables back, wherever that captures nothing. What then has
/// the parts of its original, or of another result for that, becomes that object again.
void restore_names(const FieldType& type, void* value, const Map<const Node*, const Node*>& copies, Lineage& lineage);

}  // namespace congru::detail
