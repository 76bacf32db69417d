// What ONNX says of its operators and element types.
#pragma once

#include <congru/attr/types.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/value.hpp>

namespace congru::graph {

inline constexpr std::string_view default_domain = "ai.onnx";
/// That of the operations which stand for training information, and for the defaults of a function's attributes.
inline constexpr std::string_view holder_domain = "congru";

/// In the order of `TensorProto.DataType`, from 1.
inline constexpr DType element_types[] = {
    DType::f32,    DType::u8,         DType::i8,         DType::u16,   DType::i16,      DType::i32,
    DType::i64,    DType::string,     DType::boolean,    DType::f16,   DType::f64,      DType::u32,
    DType::u64,    DType::complex64,  DType::complex128, DType::bf16,  DType::f8e4m3fn, DType::f8e4m3fnuz,
    DType::f8e5m2, DType::f8e5m2fnuz, DType::u4,         DType::i4,    DType::f4e2m1,   DType::f8e8m0,
    DType::u2,     DType::i2,         DType::f6e2m3,     DType::f6e3m2};

/// `AttributeProto.AttributeType`.
enum class AttributeType : std::uint8_t {
  undefined,
  f,
  i,
  s,
  t,
  g,
  floats,
  ints,
  strings,
  tensors,
  graphs,
  sparse_tensor,
  sparse_tensors,
  tp,
  type_protos,
};

enum class Trait : std::uint8_t { plain, commutative, constant, quantization, dropout, random, removed };

/// What one opset says of one operator.
struct Schema {
  static constexpr std::size_t many = ~std::size_t{0};

  struct Attribute {
    AttributeType type;
    bool required;
  };

  [[nodiscard]] bool may_omit_input(std::size_t position) const {
    return position < 32 && (optional_inputs >> position & 1U) != 0;
  }

  std::int64_t since;    ///< The first opset that says this.
  std::uint64_t opsets;  ///< A bit for each one that does.
  int meaning;           ///< It rises where the same inputs and attributes came to mean something else.
  int revision;          ///< It rises where the definition changed in more than its types.
  std::uint32_t number;  ///< For `schema_by_number`. It is never zero.
  Trait trait;
  std::size_t min_inputs, max_inputs, min_outputs, max_outputs;
  std::uint32_t optional_inputs;
  std::size_t typed_like;  ///< An input that has the element type of every output, or `many` if none does.
  Map<String, Attribute> attributes = {};
  Map<String, Value> defaults = {};
  std::size_t required_attributes = 0;
};

/// The bytes that a file spends on a tensor, where a boolean takes a whole one.
inline std::size_t raw_size(const TensorType& type) {
  return type.dtype == DType::boolean ? type.element_count() : type.byte_size();
}

/// Whether that standard operator ignores the elements of its operand.
inline bool reads_only_shapes(std::string_view op) {
  return op == "Shape" || op == "Size" || op == "EyeLike" || op == "RandomNormalLike" || op == "RandomUniformLike";
}

/// Whether the table has that opset. A newer one may have changed any operator.
bool is_known_opset(std::string_view domain, std::int64_t opset);

bool is_ever_defined(std::string_view domain, std::string_view name);

/// What the newest opset says of an operator, or null.
const Schema* newest_schema(std::string_view domain, std::string_view name);

/// Null for an unknown opset or operator. It lasts as long as the process.
const Schema* find_schema(std::string_view domain, std::string_view name, std::int64_t opset);
/// Nothing; the one element type that an input or an output can have; or the first input that has the same type.
using PortType = std::variant<std::monostate, DType, std::size_t>;
/// All inputs of an unknown operator are taken to be alike.
PortType input_type(std::string_view domain, std::string_view name, std::int64_t opset, std::size_t position);
PortType first_output_type(std::string_view domain, std::string_view name, std::int64_t opset);
/// Null for zero.
const Schema* schema_by_number(std::uint32_t number);

}  // namespace congru::graph
