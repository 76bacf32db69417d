#pragma once

#include <congru/structure/equal.hpp>

#include "loops/constants.hpp"

namespace congru::loops {

/// A constant, plus a multiple of each of some terms. Integers wrap, so any order of its arithmetic gives the same
/// bits.
class LinearForm {
 public:
  explicit LinearForm(DType type) : type_(type) {}

  /// The expression has the form's type, or is a constant. It has no side effects.
  void add(const Ref<Expr>& expr, std::uint64_t factor);

  /// How many operators have been taken apart.
  [[nodiscard]] std::size_t operators() const { return operators_; }
  /// Null unless it can be written with fewer.
  [[nodiscard]] Ref<Expr> shortened() const;
  /// Null if a term is left.
  [[nodiscard]] std::optional<Scalar> constant() const;

 private:
  DType type_;
  std::uint64_t constant_ = 0;
  StructuralMap<Ref<Expr>, std::uint64_t> factors_;
  std::size_t operators_ = 0;
};

}  // namespace congru::loops
