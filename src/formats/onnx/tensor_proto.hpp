#pragma once

#include <congru/attr/types.hpp>
#include <optional>

#include "formats/input_file.hpp"
#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

/// The fields of a `TensorProto`.
struct TensorProto {
  explicit TensorProto(std::string_view message);

  /// Null if the element type is unknown. An impossible shape is an error.
  [[nodiscard]] std::optional<TensorType> type() const;
  /// The typed fields' values, as `raw_data` would hold them. Null if they are not the fields for `type`, or
  /// do not fit it.
  [[nodiscard]] std::optional<Bytes> decode_typed(const TensorType& type, const InputFile& file) const;
  [[nodiscard]] std::vector<std::string_view> strings() const;

  std::string_view message;
  Array<std::int64_t> dims;
  std::int64_t data_type = 0;
  std::optional<std::string_view> raw_data;
  std::uint32_t typed_fields = 0;  ///< A bit for the number of each that holds a value.
  std::string unknown_fields;

  bool is_external = false;
  std::string_view location;
  std::string_view offset;
  std::string_view length;
  std::optional<std::string_view> unknown_key;  ///< Of its external data. It might name other bytes of the file.
};

/// Whether a key is one of those that hold a tensor's elements.
bool is_data_field(Key key);

/// A `TensorProto` that says only how its elements were stored: as raw data, as external data, or else typed.
std::string without_elements(std::string_view message);

/// A `TensorProto` whose elements lie in that range of an external file instead. What described the old file goes.
/// An unknown key among that is an error, since it might name other bytes.
std::string with_external_data(std::string_view message, std::string_view location, std::size_t offset,
                               std::size_t length);

}  // namespace congru::formats::onnx
