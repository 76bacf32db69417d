#include "formats/onnx/writer/attribute_writer.hpp"

#include <fmt/format.h>

#include <congru/structure/equal.hpp>
#include <congru/structure/print.hpp>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/types.hpp"
#include "graph/attribute.hpp"

namespace congru::formats::onnx {
namespace {

const graph::OpaqueAttr* opaque_in(const Value& value, std::string_view description) {
  const auto* opaque = graph::node_in<graph::OpaqueAttr>(value);
  return opaque && opaque->description == description ? opaque : nullptr;
}

/// Graphs, sparse tensors and other tensors are 0, 1 and 2.
std::size_t sort_of(const Ref<>& part) { return part.as<graph::Graph>() ? 0 : part.as<graph::SparseAttr>() ? 1 : 2; }
std::size_t sort_of(Key key) {
  using namespace attribute_field;
  return key == g || key == graphs ? 0 : key == sparse_tensor || key == sparse_tensors ? 1 : 2;
}

void add_float(std::string& message, Key key, float value) {
  add_varint(message, key);
  message += as_text(std::as_bytes(std::span(&value, 1)));
}

}  // namespace

void AttributeWriter::write_part(Key key, const Ref<>& part, std::string_view spelling) const {
  if (const auto* body = part.as<graph::Graph>()) return out.nested(key, [&] { write_graph(*body); });
  tensors.write(out, key, cast<Attr>(part), spelling, {});
}

bool AttributeWriter::write_as_spelled(const Given& attribute) const {
  const std::string_view message = attribute.spelling->message;
  if (!attribute.spelling->value.is_none()) {
    if (!structural_equal(attribute.value, attribute.spelling->value)) return false;
    out.text += message;
    return true;
  }
  if (const auto* file = opaque_in(attribute.value, "file")) {
    each_field(message,
               [&](const WireField& field) { out.text += field.key == attribute_field::s ? "" : field.whole; });
    add_field(out.text, attribute_field::s,
              tensors.add_context_file(last_payload(message, attribute_field::s), file->data));
    return true;
  }
  std::deque<Ref<>> parts[3];
  for (const Ref<>& part : graph::parts_of_attribute(attribute.value)) parts[sort_of(part)].push_back(part);
  // The occurrences of a single graph are one, in parts.
  const auto each_place = [&](const auto& f) {
    bool has_graph = false;
    each_field(message, [&](const WireField& field) {
      f(field, is_part_field(field.key) && !(field.key == attribute_field::g && std::exchange(has_graph, true)));
    });
  };
  std::size_t places[3] = {};
  each_place([&](const WireField& field, bool is_place) { places[sort_of(field.key)] += is_place ? 1 : 0; });
  // With stray fields, the reader lists the tensors twice.
  const bool has_strays =
      graph::canonical_attribute(attribute.value, attribute.expected).second == AttributeType::undefined;
  if (parts[0].size() != places[0] || parts[1].size() != places[1] || (places[1] != 0 && places[2] != 0) ||
      (has_strays ? parts[2].size() < places[2] : parts[2].size() != places[2]))
    return false;
  each_place([&](const WireField& field, bool is_place) {
    if (!is_place) return void(out.text += field.whole);
    std::deque<Ref<>>& waiting = parts[sort_of(field.key)];
    write_part(field.key, waiting.front(), field.payload);
    waiting.pop_front();
  });
  return true;
}

void AttributeWriter::write_value(const Value& value, AttributeType type) const {
  const Key key = key_of(type);
  switch (type) {
    case AttributeType::f:
      return add_float(out.text, key, narrow(value.as<double>()));
    case AttributeType::i:
      return add_integer(out.text, key, value.as<std::int64_t>());
    case AttributeType::s:
      return add_field(out.text, key, value.as<String>());
    case AttributeType::tp:
      return add_field(out.text, key, type_message(*value.as<Ref<graph::Type>>()));
    case AttributeType::floats:
      for (const float real : value.as<Array<float>>()) add_float(out.text, key, real);
      return;
    case AttributeType::ints:
      for (const std::int64_t integer : value.as<Array<std::int64_t>>()) add_integer(out.text, key, integer);
      return;
    case AttributeType::strings:
      for (const String& text : value.as<Array<String>>()) add_field(out.text, key, text);
      return;
    case AttributeType::type_protos:
      for (const auto& one : value.as<Array<Ref<graph::Type>>>()) add_field(out.text, key, type_message(*one));
      return;
    default:
      for (const Ref<>& part : graph::parts_of_attribute(value)) write_part(key, part, {});
  }
}

void AttributeWriter::write(Key key, const Given& attribute) const {
  if (const auto* fields = opaque_in(attribute.value, "fields")) return void(out.text += as_text(fields->data.span()));
  out.nested(key, [&] {
    if (attribute.spelling && write_as_spelled(attribute)) return;
    const auto [value, type] = graph::canonical_attribute(attribute.value, attribute.expected);
    const auto* reference = graph::node_in<graph::AttributeRef>(value);
    if (type == AttributeType::undefined && !reference)
      throw Error(fmt::format("its attribute {} cannot be {}", quote(attribute.name), to_string(attribute.value, 60)));
    add_field(out.text, attribute_field::name, attribute.name);
    reference ? add_field(out.text, attribute_field::ref_attr_name, reference->name) : write_value(value, type);
    if (attribute.spelling)
      out.add_text(attribute_field::doc_string, last_payload(attribute.spelling->message, attribute_field::doc_string));
    add_integer(out.text, attribute_field::type, static_cast<std::int64_t>(type));
  });
}

void AttributeWriter::write_names(const Given& attribute, std::span<const std::string_view>& names) const {
  const auto count = std::min(names.size(), attribute.value.as<std::size_t>());
  const AttributeType type = attribute.name == "y" ? AttributeType::s : AttributeType::strings;
  out.nested(node_field::attribute, [&] {
    add_field(out.text, attribute_field::name, attribute.name);
    for (const std::string_view name : names.first(count)) add_field(out.text, key_of(type), name);
    add_integer(out.text, attribute_field::type, static_cast<std::int64_t>(type));
  });
  names = names.subspan(count);
}

}  // namespace congru::formats::onnx
