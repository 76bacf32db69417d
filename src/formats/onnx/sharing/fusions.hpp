// Where ONNX Runtime may fuse nodes. Both functions say too much where they cannot tell.
#pragma once

#include "formats/onnx/sharing/runtime_graph.hpp"

namespace congru::formats::onnx {

/// For each definition, whether the runtime may rewrite it before its own CSE runs. That CSE then cannot be relied on
/// to merge it with a twin.
std::vector<bool> find_early_fusions(const RuntimeGraph& graph);

/// Whether the model computes in f16. A CPU keeps such values in f32 between nodes, and where it rounds them depends on
/// who reads them.
bool has_halves(const RuntimeGraph& graph);

/// For each definition, whether it may lie in a pattern that the runtime fuses. A pattern is as much as can be reached
/// from the anchor of a family of fusions, through the members of that family.
std::vector<bool> find_patterns(const RuntimeGraph& graph, const std::vector<bool>& fuses_early);

}  // namespace congru::formats::onnx
