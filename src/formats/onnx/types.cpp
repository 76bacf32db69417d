#include "formats/onnx/types.hpp"

#include <algorithm>

namespace congru::formats::onnx {
namespace {

using graph::Dimension;
using graph::Type;

/// The field of each kind of type, in the order of `Type::Is`.
constexpr Key kind_keys[] = {type_field::tensor,   type_field::sparse_tensor, type_field::sequence,
                             type_field::optional, type_field::map,           type_field::opaque};

std::string_view last_text(const Parts& message, Key key) {
  const Parts texts = parts_of(message, key);
  return texts.empty() ? "" : texts.back();
}

void read_element(Type& type, const Parts& message) {
  each_field(message, [&](const WireField& field) {
    if (field.key == type_field::element_type) type.element_code = field.integer();
  });
  type.element = element_type(type.element_code);
  if (type.element) type.element_code = 0;
}

Dimension read_dimension(std::string_view message) {
  Dimension dimension;
  each_field(message, [&](const WireField& field) {
    if (field.key == type_field::dim_value) dimension = field.integer();
    if (field.key == type_field::dim_param && !field.payload.empty()) dimension = String(field.payload);
  });
  return dimension;
}

void read_shape(Type& type, const Parts& message) {
  if (message.empty()) return;
  Array<Dimension>& shape = type.shape.emplace();
  each_field(message, [&](const WireField& field) {
    if (field.key == type_field::dim) shape.push_back(read_dimension(field.payload));
  });
}

/// Reads all but the inner type, and returns that one's message.
Parts read_head(Type& type, const Parts& message) {
  // The kinds are a `oneof`: the last counts, with the parts that it has had since any other.
  Key kind = 0;
  Parts body;
  std::string unknown;
  each_field(message, [&](const WireField& field) {
    if (field.key == type_field::denotation) return;
    if (std::ranges::count(kind_keys, field.key) == 0) return void(unknown += field.whole);
    if (std::exchange(kind, field.key) != field.key) body.clear();
    body.push_back(field.payload);
  });
  type.unknown_fields = unknown;
  type.is = static_cast<Type::Is>(std::ranges::find(kind_keys, kind) - kind_keys);
  if (kind == type_field::sequence || kind == type_field::optional) return parts_of(body, type_field::inner);
  if (kind == type_field::opaque) {
    type.domain = last_text(body, type_field::opaque_domain);
    type.name = last_text(body, type_field::opaque_name);
  } else if (kind != 0) {
    read_element(type, body);
    if (kind == type_field::map) return parts_of(body, type_field::map_value);
    read_shape(type, parts_of(body, type_field::shape));
  }
  return {};
}

std::string shape_message(const Array<Dimension>& shape) {
  std::string message;
  for (const Dimension& dimension : shape) {
    std::string one;
    if (const auto* size = std::get_if<std::int64_t>(&dimension)) add_integer(one, type_field::dim_value, *size);
    if (const auto* symbol = std::get_if<String>(&dimension)) add_field(one, type_field::dim_param, *symbol);
    add_field(message, type_field::dim, one);
  }
  return message;
}

/// All of its message that comes before that of the inner type, given how long that is.
std::string head_message(const Type& type, std::size_t inner_size) {
  std::string message = type.unknown_fields.str();
  if (type.is == Type::Is::unknown) return message;
  std::string body;
  if (type.element || type.element_code != 0)
    add_integer(body, type_field::element_type, type.element ? element_code(*type.element) : type.element_code);
  if (type.shape) add_field(body, type_field::shape, shape_message(*type.shape));
  if (!type.domain.empty()) add_field(body, type_field::opaque_domain, type.domain);
  if (!type.name.empty()) add_field(body, type_field::opaque_name, type.name);
  if (type.inner) add_length(body, type.is == Type::Is::map ? type_field::map_value : type_field::inner, inner_size);
  add_length(message, kind_keys[static_cast<std::size_t>(type.is)], body.size() + inner_size);
  return message + body;
}

}  // namespace

std::optional<DType> element_type(std::int64_t code) {
  using graph::element_types;
  return code >= 1 && code <= std::ssize(element_types) ? std::optional(element_types[code - 1]) : std::nullopt;
}

std::int64_t element_code(DType type) {
  const auto* found = std::ranges::find(graph::element_types, type);
  if (found == std::end(graph::element_types)) throw Error("ONNX has no element type " + to_string(type));
  return found - graph::element_types + 1;
}

Ref<Type> read_type(Parts message) {
  std::vector<Ref<Type>> heads;
  while (!message.empty()) {
    heads.push_back(cast<Type>(make_node(node_type<Type>(), nullptr,
                                         [&](Node& node) { message = read_head(static_cast<Type&>(node), message); })));
  }
  if (!heads.empty() && heads.back()->is == Type::Is::unknown && heads.back()->unknown_fields.empty()) heads.pop_back();
  Ref<Type> type;
  for (; !heads.empty(); heads.pop_back())
    type = type ? modified(*heads.back(), [&](Type& holder) { holder.inner = type; }) : heads.back();
  return type;
}

std::string type_message(const Type& type) {
  std::vector<const Type*> outer;
  for (const Type* layer = &type; layer; layer = layer->inner.get()) outer.push_back(layer);
  std::string reversed;
  for (; !outer.empty(); outer.pop_back()) {
    const std::string head = head_message(*outer.back(), reversed.size());
    reversed.append(head.rbegin(), head.rend());
  }
  return {reversed.rbegin(), reversed.rend()};
}

}  // namespace congru::formats::onnx
