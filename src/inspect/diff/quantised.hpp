#pragma once

#include "inspect/diff/comparison.hpp"
#include "inspect/diff/elements.hpp"

namespace congru::graph {

struct Quantised {
  Reals values;
  std::vector<Index> parameters;  ///< The constants that are its scale and its zero point.
};

/// The values that a constant's codes stand for, if a reader gives it a constant scale. It knows DequantizeLinear, also
/// behind a Gather; the QLinear and Integer products; and ONNX Runtime's QGemm, QLinearAdd, QLinearMul, MatMulNBits and
/// fused dynamic products.
std::optional<Quantised> find_quantised(const Comparison& both, Index constant);

}  // namespace congru::graph
