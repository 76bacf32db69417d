#pragma once

#include <congru/attr/types.hpp>
#include <optional>
#include <variant>

namespace congru::graph {

/// Unknown, a number, or a symbol such as `batch`.
using Dimension = std::variant<std::monostate, std::int64_t, String>;

/// The type of a value. It prints as, for one, `sequence<f32[batch,3]>`, and types differ exactly when their texts do.
struct Type : Node {
  enum class Is : std::uint8_t { tensor, sparse_tensor, sequence, optional, map, opaque, unknown };

  std::optional<DType> element;           ///< Of a tensor, or of a map's keys. Null if it is unknown.
  std::optional<Array<Dimension>> shape;  ///< Null if even the rank is unknown.
  Is is = Is::tensor;
  Ref<Type> inner;                ///< What a sequence, an optional or a map holds. May be null.
  String domain, name;            ///< Of an opaque type.
  std::int64_t element_code = 0;  ///< The file's number for an unknown element type.
  String unknown_fields;
  CONGRU_NODE("graph.Type", element, shape, is, inner, domain, name, element_code, unknown_fields);

  [[nodiscard]] static Ref<Type> of(const TensorType& tensor);
  /// The type that prints as `text`. Null for an empty text, and an error for one that is no type.
  [[nodiscard]] static Ref<Type> parse(std::string_view text);

  /// Null unless it is a dense tensor whose element type and dimensions are all known.
  [[nodiscard]] std::optional<TensorType> fixed() const;

  void check() const;
  [[nodiscard]] std::string congru_text() const;
};

}  // namespace congru::graph

CONGRU_EXTERN_NODE(congru::graph::Type)
