#pragma once

#include <congru/loops/interpret.hpp>

#include "loops/scalar.hpp"

namespace congru::loops {

/// A buffer at run time. Views share their elements, which are empty after `Free`.
struct Region {
  TensorType type;
  std::shared_ptr<std::vector<Scalar>> elements;
};

/// The values of the names in scope, and the evaluation of expressions over them.
class Evaluator {
 public:
  explicit Evaluator(const IntrinsicHandler& intrinsics) : intrinsics_(intrinsics) {}

  Scalar evaluate(const Ref<Expr>& root);
  std::int64_t integer(const Ref<Expr>& expr) { return std::get<std::int64_t>(evaluate(expr)); }
  std::vector<Scalar> evaluate(const Array<Ref<Expr>>& list);

  [[nodiscard]] const Region& region(const Buffer& buffer) const;
  static Scalar& element(const Region& region, std::span<const Scalar> indices, std::string_view name);

  Map<String, Scalar> scalar_parameters;
  Map<String, Region> buffer_parameters;
  Map<String, Region> tapes;
  Map<const Node*, std::int64_t> iterators;
  Map<const Node*, Region> locals;

 private:
  Scalar compute(const Expr& expr, std::span<const Scalar> operands);
  [[nodiscard]] Scalar call(const Intrinsic& intrinsic, std::span<const Scalar> operands) const;

  const IntrinsicHandler& intrinsics_;
};

}  // namespace congru::loops
