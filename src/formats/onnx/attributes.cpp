#include "formats/onnx/attributes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/attr/dense_string.hpp>

#include "formats/onnx/types.hpp"
#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

// A cast would quieten a signalling NaN, and so make two different attributes equal.
constexpr int extra_mantissa_bits = 29;

double widen(float value) {
  if (!std::isnan(value)) return value;
  const std::uint64_t bits = std::bit_cast<std::uint32_t>(value);
  return std::bit_cast<double>(bits >> 31U << 63U | std::uint64_t{0x7FF} << 52U |
                               (bits & 0x7FFFFFU) << extra_mantissa_bits);
}

Ref<graph::Type> type_or_unknown(Parts message) {
  Ref<graph::Type> type = read_type(std::move(message));
  return type ? type : make<graph::Type>(std::nullopt, std::nullopt, graph::Type::Is::unknown);
}

/// The fields of an attribute, other than its tensors and graphs.
struct Scalars {
  explicit Scalars(const Attribute& attribute) {
    using namespace attribute_field;
    const Key own = key_of(attribute.type);
    each_field(attribute.message, [&](const WireField& field) {
      has_doc_string |= field.key == doc_string;
      if (field.key == name || field.key == doc_string || field.key == type) return;
      if (field.key == ref_attr_name) return void(reference = field.payload);
      const bool is_own = field.key == own || (field.key == packed(own) && (own == floats || own == ints));
      // Graphs and tensors count by what they mean, which their bytes would not.
      const bool is_part = is_part_field(field.key);
      if (is_part) part_keys += field.whole.substr(0, 1);
      if (!is_own) return void(stray += is_part ? field.whole.substr(0, 1) : field.whole);
      if (attribute.ignores_reference && !is_part) stray += field.whole;
      if (own == i || own == ints) each_integer(field, [&](std::int64_t value) { integers.push_back(value); });
      if (own == s || own == strings) texts.push_back(field.payload);
      if (own == type_protos) types.push_back(type_or_unknown({field.payload}));
      if (own == f || own == floats) add_floats(field.payload);
    });
    if (own == tp) types.push_back(type_or_unknown(parts_of(attribute.message, tp)));
  }

  void add_floats(std::string_view bytes) {
    if (bytes.size() % sizeof(float) != 0) throw Error("a list of floats ends in the middle of one");
    for (; !bytes.empty(); bytes.remove_prefix(sizeof(float))) {
      float value = 0;
      std::memcpy(&value, bytes.data(), sizeof value);
      reals.push_back(value);
    }
  }

  Array<std::int64_t> integers;
  Array<float> reals;
  Array<String> texts;
  Array<Ref<graph::Type>> types;
  std::string_view reference;
  std::string part_keys;
  bool has_doc_string = false;
  std::string stray;  // Unknown fields, those of another type, and a value that a runtime prefers to the reference.
};

template <class T>
T last_or_default(const Array<T>& values) {
  return values.empty() ? T() : values.back();
}

}  // namespace

Key key_of(AttributeType type) {
  using namespace attribute_field;
  constexpr Key keys[] = {
      0, f, i, s, t, g, floats, ints, strings, tensors, graphs, sparse_tensor, sparse_tensors, tp, type_protos};
  return keys[static_cast<std::size_t>(type)];
}

bool is_part_field(Key key) {
  using namespace attribute_field;
  return std::ranges::count(std::array{t, g, tensors, graphs, sparse_tensor, sparse_tensors}, key) != 0;
}

float narrow(double value) {
  if (!std::isnan(value)) return static_cast<float>(value);
  const auto bits = std::bit_cast<std::uint64_t>(value);
  return std::bit_cast<float>(
      static_cast<std::uint32_t>(bits >> 63U << 31U | (bits >> extra_mantissa_bits & 0x7FFFFFFFU)));
}

String repeated_key(std::string_view name, std::size_t position) { return fmt::format("{}#{}", name, position); }

Map<String, Value> AttributeReader::read_all(const Definition& node, Visit visit) const {
  Map<String, Value> values;
  for (const Attribute& attribute : node.attributes.of(source.attributes)) {
    AttributeValue found = read(attribute);
    String key = attribute.name;
    if (values.contains(key)) {
      key = repeated_key(attribute.name, values.size());
      found.understood = found.is_plain = false;
    }
    visit(key, attribute, found);
    values.set(std::move(key), std::move(found.value));
  }
  return values;
}

AttributeValue AttributeReader::read(const Attribute& attribute) const {
  const auto opaque = [&](std::string_view bytes) {
    return make<graph::OpaqueAttr>("fields", Bytes::copy(as_bytes(bytes)));
  };
  if (attribute.is_raw) return {opaque(attribute.message), false};
  if (attribute.file != none)
    return {make<graph::OpaqueAttr>("file", tensors.files[tensors.context_files[attribute.file]].bytes()), false};

  bool understood = true;
  Array<Value> parts;
  for (Index i = attribute.graphs.first; i < attribute.graphs.last; ++i) parts.push_back(graphs[i]);
  for (Index i = attribute.sparse_tensors.first; i < attribute.sparse_tensors.last; ++i) parts.push_back(sparse(i));
  for (const Tensor& tensor : attribute.tensors.of(tensors.list)) {
    understood &= !tensor.value.as<graph::OpaqueAttr>();
    if (attribute.sparse_tensors.size() == 0) parts.push_back(tensor.value);
  }

  const Scalars scalars(attribute);
  if (attribute.names_values) return {scalars.texts.size(), false};
  const auto value = [&]() -> Value {
    if (!scalars.reference.empty() && parts.empty()) {
      return context.make<graph::AttributeRef>(scalars.reference, static_cast<std::int64_t>(attribute.type));
    }
    switch (attribute.type) {
      case AttributeType::f:
        return widen(last_or_default(scalars.reals));
      case AttributeType::i:
        return last_or_default(scalars.integers);
      case AttributeType::s:
        return last_or_default(scalars.texts);
      case AttributeType::tp:
        return scalars.types[0];
      case AttributeType::floats:
        return scalars.reals;
      case AttributeType::ints:
        return scalars.integers;
      case AttributeType::strings:
        return scalars.texts;
      case AttributeType::type_protos:
        return scalars.types;
      case AttributeType::t:
      case AttributeType::g:
      case AttributeType::sparse_tensor:
        understood &= parts.size() == 1;
        return parts.size() == 1 ? parts[0] : Value(parts);
      default:
        return parts;
    }
  }();
  if (!parts.empty() && !(scalars.stray.empty() && scalars.reference.empty())) {
    // Which of several kinds of value is the one that its type names must count.
    for (const Tensor& tensor : attribute.tensors.of(tensors.list)) parts.push_back(tensor.value);
    return {Array<Value>{value, parts, opaque(scalars.stray), scalars.part_keys, scalars.reference}, false};
  }
  understood &= attribute.type != AttributeType::undefined;
  const Key own = key_of(attribute.type);
  const bool holds_types = own == attribute_field::tp || own == attribute_field::type_protos;
  if (scalars.stray.empty())
    return {value, understood, understood && !is_part_field(own) && !holds_types && !scalars.has_doc_string};
  return {Array<Value>{value, parts, opaque(scalars.stray)}, false};
}

Ref<Attr> AttributeReader::sparse(Index index) const {
  const SparseSite& site = source.sparse_tensors[index];
  const auto tensor = [&](Index i) { return i == none ? nullptr : tensors.list[i].value; };
  return context.make<graph::SparseAttr>(site.shape, tensor(site.values), tensor(site.indices));
}

Ref<Attr> AttributeReader::as_tensor(const Value& value, Index definition) const {
  const auto dense = [&](const TensorType& type, const auto& elements) -> Ref<Attr> {
    if (structure_only && !is_structural(type) && !tensors.decides_shape[definition])
      return context.make<graph::ElidedAttr>(type);
    return DenseAttr::get(context, type, elements);
  };
  if (const auto tensor = value.get<Ref<Attr>>()) return tensor->as<graph::AttributeRef>() ? nullptr : *tensor;
  if (const auto real = value.get<double>()) return dense({DType::f32, {}}, std::array{narrow(*real)});
  if (const auto integer = value.get<std::int64_t>()) return dense({DType::i64, {}}, std::array{*integer});
  if (const auto text = value.get<String>()) return DenseStringAttr::get_splat(context, {}, *text);
  if (const auto reals = value.get<Array<float>>()) return dense({DType::f32, {std::ssize(*reals)}}, *reals);
  if (const auto integers = value.get<Array<std::int64_t>>())
    return dense({DType::i64, {std::ssize(*integers)}}, *integers);
  if (const auto texts = value.get<Array<String>>()) return DenseStringAttr::get(context, {std::ssize(*texts)}, *texts);
  return nullptr;
}

}  // namespace congru::formats::onnx
