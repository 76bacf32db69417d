// Comparing the elements of tensors.
#pragma once

#include <congru/attr/dense.hpp>
#include <congru/graph/diff.hpp>
#include <functional>

#include "formats/twins.hpp"

namespace congru::graph {

enum class Order : std::uint8_t { same, transposed };

/// Complex types too.
bool is_float(DType type);

/// Whether two tensors count as the same, given how their elements differ. A tolerance hides a change of float type.
bool hides_all(Tolerance tolerance, const DenseAttr& a, const DenseAttr& b, const ElementChanges& changes);

/// The same, across formats, where a change of float type that loses nothing needs no tolerance.
bool keeps_values(const DenseAttr& a, const DenseAttr& b, const ElementChanges& changes);

/// Element by element. Both have one count of elements, and for `transposed`, `a` is a matrix once squeezed.
ElementChanges compare_elements(const DenseAttr& a, const DenseAttr& b, Order order, Tolerance tolerance);

/// A tensor as floats, which may be worked out from codes as they are read.
struct Reals {
  Array<std::int64_t> shape;
  std::function<void(std::size_t first, std::span<float> out)> read;
  Bytes source;  ///< What it reads, so that its pages can be let go.
};

/// Whether it has integers or floats of up to 32 bits.
bool is_real(const DenseAttr& tensor);

/// Of such a tensor. Integers that a float cannot hold exactly are rounded.
void read_reals(const DenseAttr& tensor, std::size_t first, std::span<float> out);

/// Null unless it has floats of up to 32 bits, or blocks that can be decoded.
std::optional<Reals> reals_of(const Ref<Attr>& tensor);

std::size_t size_of(const Reals& tensor);

/// Both have one count of elements. It goes by their bits, where a tolerance does not say otherwise. `cast` is the
/// second's element type, if it was rounded to that.
ElementChanges compare_reals(const Reals& a, const Reals& b, Tolerance tolerance, std::optional<DType> cast = {});

/// A few elements. A complex one takes two places.
using Samples = std::vector<double>;

/// Which elements they are depends only on their count. For `transposed`, the tensor is a matrix once squeezed.
Samples samples_of(const DenseAttr& tensor, Order order);
Samples samples_of(const Reals& tensor);

/// From all over it, which costs more pages than `samples_of`.
Samples spread_samples_of(const Reals& tensor);

/// The same for tensors that hold the same values, whatever their element types.
std::uint64_t value_hash(const Reals& tensor);

/// The same for tensors that hold the same elements in any order.
std::uint64_t unordered_hash(const DenseAttr& tensor);

/// Such as `f32`, and `f32[2,3]`.
std::string element_type_text(const Ref<Attr>& tensor);
std::string type_text(const Ref<Attr>& tensor);

/// Its packed size, or zero if that is not known.
std::size_t byte_size(const Ref<Attr>& tensor);

/// A weight, with the values that it stands for if it is quantised.
struct Valued {
  Ref<Attr> tensor;
  std::optional<Reals> dequantised = {};

  [[nodiscard]] std::optional<Reals> values() const { return dequantised ? dequantised : reals_of(tensor); }
  [[nodiscard]] bool has_codes() const { return dequantised || tensor.as<BlockAttr>(); }
};

/// The change from one tensor to another, without names. Null if the tolerance hides it.
std::optional<Change> weight_change(const Valued& a, const Valued& b, Tolerance tolerance);

}  // namespace congru::graph
