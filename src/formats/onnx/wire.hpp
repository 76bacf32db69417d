// Protobuf fields, and the field numbers of onnx.proto.
#pragma once

#include <congru/core/error.hpp>
#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string_view>
#include <vector>

#include "formats/file_text.hpp"
#include "graph/schema.hpp"

namespace congru::formats::onnx {

/// A field's number and wire type. A known number with another wire type is an unknown field.
using Key = std::uint32_t;

constexpr Key varint(std::uint32_t number) { return number << 3U; }
constexpr Key fixed64(std::uint32_t number) { return number << 3U | 1U; }
constexpr Key sized(std::uint32_t number) { return number << 3U | 2U; }
constexpr Key fixed32(std::uint32_t number) { return number << 3U | 5U; }
constexpr std::uint32_t number_of(Key key) { return key >> 3U; }
/// The key under which a repeated number is packed.
constexpr Key packed(Key key) { return sized(number_of(key)); }

struct WireField {
  Key key;
  std::string_view payload;  ///< Of a sized or fixed field.
  std::uint64_t value;       ///< Of a varint.
  std::string_view whole;

  [[nodiscard]] std::int64_t integer() const { return static_cast<std::int64_t>(value); }
};

namespace wire_type {
constexpr Key varint = 0, fixed64 = 1, sized = 2, group_start = 3, group_end = 4, fixed32 = 5;
}

/// Reads a field, or only the tag that starts or ends a group. Protozero's own reader refuses groups and the numbers
/// from 19000 to 19999, and protobuf takes both.
inline WireField next_token(std::string_view& message) {
  const char* at = message.begin();
  WireField field{static_cast<Key>(protozero::decode_varint(&at, message.end())), {}, 0, {}};
  const Key type = field.key & 7U;
  if (number_of(field.key) == 0 || type > wire_type::fixed32) throw protozero::invalid_tag_exception();
  if (type == wire_type::varint) {
    field.value = protozero::decode_varint(&at, message.end());
  } else if (type != wire_type::group_start && type != wire_type::group_end) {
    const std::uint64_t size =
        type == wire_type::sized ? protozero::decode_varint(&at, message.end()) : (type == wire_type::fixed64 ? 8 : 4);
    if (size > static_cast<std::uint64_t>(message.end() - at)) throw protozero::end_of_buffer_exception();
    field.payload = {at, size};
    at += size;
  }
  field.whole = {message.begin(), at};
  message.remove_prefix(field.whole.size());
  return field;
}

/// Passes over the rest of the group that `start` opens.
void skip_group(Key start, std::string_view& message);

/// Throws a `protozero::exception` if the message is malformed. A group is one field, which ONNX does not know.
inline WireField next_field(std::string_view& message) {
  WireField field = next_token(message);
  if (const Key type = field.key & 7U; type == wire_type::group_start || type == wire_type::group_end) [[unlikely]] {
    skip_group(field.key, message);
    field.whole = {field.whole.begin(), message.begin()};
  }
  return field;
}

/// The occurrences of a message that is given more than once. Protobuf reads them as if they were joined.
using Parts = std::vector<std::string_view>;

inline WireField next_field(FileText& message) {
  std::string_view rest = message;
  const WireField field = next_field(rest);
  message.remove_prefix(field.whole.size());
  return field;
}

template <class F>
void each_field(std::string_view message, F f) {
  while (!message.empty()) f(next_field(message));
}

template <class F>
void each_field(FileText message, F f) {
  while (!message.empty()) f(next_field(message));
}

template <class Text, class F>
void each_field(const std::vector<Text>& parts, F f) {
  for (Text message : parts) {
    while (!message.empty()) f(next_field(message));
  }
}

/// The payload of each field with that key.
template <class Message>
Parts parts_of(const Message& message, Key key) {
  Parts parts;
  each_field(message, [&](const WireField& field) {
    if (field.key == key) parts.push_back(field.payload);
  });
  return parts;
}

/// The payload of the last field with that key, as protobuf reads a singular string.
inline std::string_view last_payload(std::string_view message, Key key) {
  std::string_view payload;
  each_field(message, [&](const WireField& field) {
    if (field.key == key) payload = field.payload;
  });
  return payload;
}

/// Calls `f` with each integer of a repeated field's occurrence, packed or not.
template <class F>
void each_integer(const WireField& field, const F& f) {
  if (field.key != packed(field.key)) return f(field.integer());
  const char* end = field.payload.data() + field.payload.size();
  for (const char* at = field.payload.data(); at != end;)
    f(static_cast<std::int64_t>(protozero::decode_varint(&at, end)));
}

inline void add_varint(std::string& message, std::uint64_t value) { protozero::add_varint_to_buffer(&message, value); }

inline void add_integer(std::string& message, Key key, std::int64_t value) {
  add_varint(message, key);
  add_varint(message, static_cast<std::uint64_t>(value));
}

/// The start of a sized field.
inline void add_length(std::string& message, Key key, std::size_t length) {
  add_varint(message, key);
  add_varint(message, length);
}

inline void add_field(std::string& message, Key key, std::string_view payload) {
  add_length(message, key, payload.size());
  message += payload;
}

/// A `StringStringEntryProto`.
void add_entry(std::string& message, Key key, std::string_view name, std::string_view value);

// clang-format off
namespace model_field {
constexpr Key ir_version = varint(1), producer_name = sized(2), producer_version = sized(3), domain = sized(4),
              model_version = varint(5), doc_string = sized(6), graph = sized(7), opset_import = sized(8),
              metadata = sized(14), training_info = sized(20), function = sized(25);
}
namespace opset_field {
constexpr Key domain = sized(1), version = varint(2);
}
namespace graph_field {
constexpr Key node = sized(1), name = sized(2), initializer = sized(5), doc_string = sized(10), input = sized(11),
              output = sized(12), value_info = sized(13), quantization_annotation = sized(14),
              sparse_initializer = sized(15), metadata = sized(16);
}
namespace function_field {
constexpr Key name = sized(1), input = sized(4), output = sized(5), attribute = sized(6), node = sized(7),
              doc_string = sized(8), opset_import = sized(9), domain = sized(10), attribute_proto = sized(11),
              value_info = sized(12), overload = sized(13), metadata = sized(14);
}
namespace training_field {
constexpr Key initialization = sized(1), algorithm = sized(2), initialization_binding = sized(3),
              update_binding = sized(4);
}
namespace node_field {
constexpr Key input = sized(1), output = sized(2), name = sized(3), op_type = sized(4), attribute = sized(5),
              doc_string = sized(6), domain = sized(7), overload = sized(8), metadata = sized(9),
              device_configuration = sized(10);
}
namespace device_field {
constexpr Key sharding_spec = sized(2), spec_tensor_name = sized(1);
}
namespace attribute_field {
constexpr Key name = sized(1), f = fixed32(2), i = varint(3), s = sized(4), t = sized(5), g = sized(6),
              floats = fixed32(7), ints = varint(8), strings = sized(9), tensors = sized(10), graphs = sized(11),
              doc_string = sized(13), tp = sized(14), type_protos = sized(15), type = varint(20),
              ref_attr_name = sized(21), sparse_tensor = sized(22), sparse_tensors = sized(23);
}
namespace tensor_field {
constexpr Key dims = varint(1), data_type = varint(2), float_data = fixed32(4), int32_data = varint(5),
              string_data = sized(6), int64_data = varint(7), name = sized(8), raw_data = sized(9),
              double_data = fixed64(10), uint64_data = varint(11), doc_string = sized(12),
              external_data = sized(13), data_location = varint(14), metadata = sized(16);
}
namespace sparse_field {
constexpr Key values = sized(1), indices = sized(2), dims = varint(3);
}
namespace value_info_field {
constexpr Key name = sized(1), type = sized(2);
}
namespace annotation_field {
constexpr Key tensor_name = sized(1), parameter = sized(2);
}
namespace entry_field {
constexpr Key key = sized(1), value = sized(2);
}
namespace type_field {
constexpr Key tensor = sized(1), sequence = sized(4), map = sized(5), denotation = sized(6), opaque = sized(7),
              sparse_tensor = sized(8), optional = sized(9);
constexpr Key element_type = varint(1), shape = sized(2), inner = sized(1), map_value = sized(2),
              opaque_domain = sized(1), opaque_name = sized(2), dim = sized(1), dim_value = varint(1),
              dim_param = sized(2);
}
// clang-format on

using graph::AttributeType;

}  // namespace congru::formats::onnx
