#pragma once

#include <congru/attr/dense.hpp>

#include "formats/onnx/plan.hpp"

namespace congru::formats::onnx {

/// Two initializers of the main graph that a plan keeps, of which one is the other transposed.
struct TransposedTwin {
  Index kept, other;  ///< Definitions.
  bool can_go;        ///< A Transpose of `kept` can take the place of `other`, with the same bits in ONNX Runtime.
};

/// `stays_anyway(tensor, twin)` says whether another model will keep that tensor in the data that they share.
using StaysAnyway = FunctionRef<bool(const DenseAttr*, const DenseAttr*)>;
std::vector<TransposedTwin> find_transposed_twins(const Source& source, const Lifted& lifted, const Plan& plan,
                                                  StaysAnyway stays_anyway);

/// That Transpose, as a field of a graph. Its output has the name of the initializer that goes.
std::string transpose_for(const Source& source, const TransposedTwin& twin);

}  // namespace congru::formats::onnx
