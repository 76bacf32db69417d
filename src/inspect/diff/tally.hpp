#pragma once

#include <complex>
#include <congru/graph/diff.hpp>
#include <span>

namespace congru::graph {

/// Adds up the differences between two tensors.
class Tally {
 public:
  /// `cast` is the second's element type, if that is another.
  Tally(std::size_t total, Tolerance tolerance, std::optional<DType> cast);

  /// For elements with the same bits.
  void add_same(double size);
  /// For elements with other bits. They differ unless they are compared `by_value`, and the tolerance hides that.
  void add(std::complex<double> p, std::complex<double> q, bool by_value);
  /// For integers that a double cannot tell apart.
  void add_apart(double size, double distance);
  /// Goes by their bits, unless there is a tolerance.
  void add(std::span<const float> p, std::span<const float> q);
  /// For integers that doubles hold exactly.
  void add_integers(std::span<const double> p, std::span<const double> q);

  [[nodiscard]] ElementChanges changes() const;

 private:
  /// Returns false, having added nothing, where single precision could give another answer.
  bool add_in_lanes(std::span<const float> p, std::span<const float> q);

  Tolerance tolerance_;
  // How far storing a number in the second type may move it: a share of its size, and a step near zero.
  double share_ = 0;
  double step_ = 0;
  ElementChanges changes_;
  double squares_ = 0;
  double norms_[2] = {};
};

}  // namespace congru::graph
