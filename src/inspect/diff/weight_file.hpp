#pragma once

#include "inspect/diff/elements.hpp"

namespace congru::graph {

/// What the names and settings of a file without a graph say about its weights.
///
/// A quantised weight, such as `fc.weight`, has its scale beside it, as `fc.weight_scale`. That is one number, one for
/// each row, or one for each block of rows and columns.
class WeightFile {
 public:
  explicit WeightFile(const Model& given);

  /// Null if there is none.
  [[nodiscard]] const Weight* find(std::string_view name) const { return by_name_.get(name).value_or(nullptr); }
  /// With the values that its codes stand for, if it has a scale.
  [[nodiscard]] Valued valued(const Weight& weight) const;
  /// The weight whose scale or zero point this is. Null for any other tensor.
  [[nodiscard]] const Weight* owner_of(const Weight& weight) const { return owners_.get(&weight).value_or(nullptr); }

  /// GGUF's. Empty if it names none.
  [[nodiscard]] std::string_view architecture() const;
  /// For a query or key tensor of GGUF, how many heads share its rows. Zero for any other, or if no setting says so.
  [[nodiscard]] std::size_t heads_of(const Weight& weight) const;

  const Model& model;

 private:
  struct Scaling {
    const Weight* scale;
    const Weight* zero_point;          // May be null.
    std::vector<std::size_t> lengths;  // Of the block that one scale serves, along each axis.
  };

  void find_scaling(const Weight& weight);

  Map<std::string_view, const Weight*> by_name_;
  Map<const Weight*, Scaling> scalings_;
  Map<const Weight*, const Weight*> owners_;
};

}  // namespace congru::graph
