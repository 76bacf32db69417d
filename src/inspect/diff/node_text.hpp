// Attributes and regions, in a few words.
#pragma once

#include "graph/dataflow.hpp"

namespace congru::graph {

std::string attribute_text(const Value& value);

/// Such as `Relu`, `Mul, Add` or `9 nodes`.
std::string region_text(const Dataflow& flow, const std::vector<Index>& operations);

/// What `region_text` leaves out: attributes that are not the defaults, or the commonest operators.
std::string region_details(const Dataflow& flow, const std::vector<Index>& operations,
                           const Map<String, std::int64_t>& opsets);

}  // namespace congru::graph
