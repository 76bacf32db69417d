#pragma once

#include <congru/containers/map.hpp>
#include <congru/core/value.hpp>

#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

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

  Trait trait;
  std::size_t min_inputs, max_inputs, min_outputs, max_outputs;
  std::uint32_t optional_inputs;
  Map<String, Attribute> attributes;
  Map<String, Value> defaults;
  std::size_t required_attributes = 0;
};

/// Null for an unknown domain or operator, and for an opset newer than the table, which may have changed it.
std::optional<Schema> find_schema(std::string_view domain, std::string_view name, std::int64_t opset);

}  // namespace congru::formats::onnx
