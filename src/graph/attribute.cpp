#include "graph/attribute.hpp"

#include <algorithm>
#include <cmath>

namespace congru::graph {
namespace {

/// The elements of a list of any of the usual C++ types.
std::optional<Array<Value>> list_in(const Value& value) {
  std::optional<Array<Value>> list;
  const auto attempt = [&]<class T>(T /*element*/) {
    if (const auto typed = list ? std::nullopt : value.get<Array<T>>())
      list = transform(*typed, [](const T& element) { return Value(element); });
  };
  if (value.kind() != Value::Kind::container) return list;
  std::apply([&](auto... elements) { (attempt(elements), ...); },
             std::tuple<Value, std::int64_t, int, std::size_t, float, double, String, Ref<>>());
  return list;
}

AttributeType type_of_single(const Value& value, AttributeType wanted) {
  using enum AttributeType;
  if (value.is<bool>() || value.is<std::int64_t>()) return wanted == f ? f : i;
  if (value.is<double>()) return f;
  if (value.is<String>()) return wanted == tp ? tp : s;
  const Ref<> node = value.get<Ref<>>().value_or(nullptr);
  if (node.as<Graph>()) return g;
  if (node.as<Type>()) return tp;
  if (node.as<SparseAttr>()) return sparse_tensor;
  return node.as<OpaqueAttr>() || (node.as<Attr>() && tensor_type(cast<Attr>(node))) ? t : undefined;
}

std::int64_t integer_in(const Value& value) { return value.is<bool>() ? value.as<bool>() : value.as<std::int64_t>(); }

float float_in(const Value& value) {
  return value.is<double>() ? static_cast<float>(value.as<double>()) : static_cast<float>(integer_in(value));
}

Ref<Type> type_in(const Value& value) {
  if (!value.is<String>()) return value.as<Ref<Type>>();
  Ref<Type> type = Type::parse(value.as<String>());
  if (!type) throw Error("an empty text is not a type");
  return type;
}

std::pair<Value, AttributeType> canonical_list(const Array<Value>& list, AttributeType wanted) {
  using enum AttributeType;
  constexpr std::pair<AttributeType, AttributeType> plurals[] = {
      {i, ints},        {f, floats}, {s, strings}, {t, tensors}, {g, graphs}, {sparse_tensor, sparse_tensors},
      {tp, type_protos}};
  const auto fits = [&](const auto& types) {
    return std::ranges::all_of(list, [&](const Value& one) { return type_of_single(one, types.first) == types.first; });
  };
  const auto* found = std::ranges::find(plurals, wanted, [](const auto& types) { return types.second; });
  if (found == std::end(plurals) || !fits(*found)) found = std::ranges::find_if(plurals, fits);
  if (found == std::end(plurals)) return {list, undefined};
  if (found->first == i) return {transform(list, integer_in), ints};
  if (found->first == f) return {transform(list, float_in), floats};
  if (found->first == s) return {transform(list, [](const Value& text) { return text.as<String>(); }), strings};
  if (found->first == tp) return {transform(list, type_in), type_protos};
  return {list, found->second};
}

}  // namespace

std::pair<Value, AttributeType> canonical_attribute(const Value& value, AttributeType wanted) {
  using enum AttributeType;
  if (value.kind() == Value::Kind::container) {
    if (wanted != floats && value.is<Array<std::int64_t>>()) return {value, ints};
    if (value.is<Array<float>>()) return {value, floats};
    const std::optional<Array<Value>> list = list_in(value);
    return list ? canonical_list(*list, wanted) : std::pair(value, undefined);
  }
  if (const auto* reference = node_in<AttributeRef>(value)) return {value, static_cast<AttributeType>(reference->type)};
  const AttributeType type = type_of_single(value, wanted);
  if (type == i) return {integer_in(value), i};
  if (type == tp) return {type_in(value), tp};
  // A cast would quieten a signalling NaN.
  const bool is_nan = value.is<double>() && std::isnan(value.as<double>());
  return {type == f && !is_nan ? Value(float_in(value)) : value, type};
}

Array<Ref<>> parts_of_attribute(const Value& value) {
  if (value.kind() == Value::Kind::object) {
    const auto node = value.as<Ref<>>();
    return node.as<AttributeRef>() || node.as<Type>() ? Array<Ref<>>() : Array<Ref<>>{node};
  }
  if (value.kind() != Value::Kind::container || value.is<Array<std::int64_t>>()) return {};
  if (value.is<Array<Ref<Type>>>()) return {};
  if (auto nodes = value.get<Array<Ref<>>>()) return *std::move(nodes);
  Array<Value> list = value.get<Array<Value>>().value_or(Array<Value>());
  // One with stray fields is read as its value, its parts, and then what strayed.
  if (list.size() >= 3 && list[1].is<Array<Value>>()) list = list[1].as<Array<Value>>();
  Array<Ref<>> parts;
  for (const Value& element : list) {
    if (element.kind() == Value::Kind::object) parts.push_back(element.as<Ref<>>());
  }
  return parts;
}

void each_subgraph(const Op& op, FunctionRef<void(const String&, const Graph&)> f) {
  if (op.attributes.empty()) return;
  std::vector<std::pair<String, Ref<Graph>>> subgraphs;
  for (const auto& [name, value] : op.attributes) {
    for (const Ref<>& part : parts_of_attribute(value)) {
      if (part.as<Graph>()) subgraphs.emplace_back(name, cast<Graph>(part));
    }
  }
  std::ranges::stable_sort(subgraphs, {}, &std::pair<String, Ref<Graph>>::first);
  for (const auto& [name, graph] : subgraphs) f(name, *graph);
}

}  // namespace congru::graph
