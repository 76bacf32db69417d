#pragma once

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

/// A definition, or the end of a scope.
struct Step {
  bool is_scope;
  Index index;
};

/// Every definition after all that it reads, calls and contains, and every scope after its definitions.
/// A sorted file keeps its order. A cycle, or a function that calls itself, is an error.
/// `function_of` gives the function that each operator names, or none.
std::vector<Step> dependency_order(const Source& source, std::span<const Index> function_of);

}  // namespace congru::formats::onnx
