#include "graph/operation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/core/text.hpp>
#include <congru/structure/print.hpp>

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
  if (value.is<String>()) return wanted == tp && value.as<String>().view().starts_with("type ") ? tp : s;
  const Ref<> node = value.get<Ref<>>().value_or(nullptr);
  if (node.as<Graph>()) return g;
  if (node.as<SparseAttr>()) return sparse_tensor;
  return node.as<OpaqueAttr>() || (node.as<Attr>() && tensor_type(cast<Attr>(node))) ? t : undefined;
}

std::int64_t integer_in(const Value& value) { return value.is<bool>() ? value.as<bool>() : value.as<std::int64_t>(); }

float float_in(const Value& value) {
  return value.is<double>() ? static_cast<float>(value.as<double>()) : static_cast<float>(integer_in(value));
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
  if (found->first == s || found->first == tp)
    return {transform(list, [](const Value& text) { return text.as<String>(); }), found->second};
  return {list, found->second};
}

std::string count_text(std::size_t least, std::size_t most) {
  if (most == Schema::many) return fmt::format("at least {}", least);
  return least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
}

}  // namespace

void Operation::require_ports() const {
  if (inputs.size() < schema->min_inputs || inputs.size() > schema->max_inputs)
    throw Error(fmt::format("it has {} inputs, and takes {}", inputs.size(),
                            count_text(schema->min_inputs, schema->max_inputs)));
  if (outputs.size() < schema->min_outputs || outputs.size() > schema->max_outputs)
    throw Error(fmt::format("it has {} outputs, and gives {}", outputs.size(),
                            count_text(schema->min_outputs, schema->max_outputs)));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i] && !schema->may_omit_input(i)) throw Error(fmt::format("input {} cannot be omitted", i));
  }
}

Map<String, Value> checked_attributes(const Schema* schema, const Map<String, Value>& given) {
  Map<String, Value> attributes;
  for (const auto& [name, value] : given) {
    const Schema::Attribute* expected = schema ? schema->attributes.lookup(name) : nullptr;
    if (schema && !expected) throw Error(fmt::format("this opset gives it no attribute {}", quote(name)));
    auto [canonical, type] = canonical_attribute(value, expected ? expected->type : AttributeType::undefined);
    if (type == AttributeType::undefined || (expected && type != expected->type))
      throw Error(fmt::format("its attribute {} cannot be {}", quote(name), congru::to_string(value, 60)));
    attributes.set(name, std::move(canonical));
  }
  if (!schema) return attributes;
  for (const auto& [name, expected] : schema->attributes) {
    if (expected.required && !given.contains(name)) throw Error(fmt::format("it needs the attribute {}", quote(name)));
  }
  return attributes;
}

void Operation::complete(bool keeps_omitted) {
  if (schema) attributes = merge(schema->defaults, attributes);
  while (!keeps_omitted && inputs.size() > (schema ? schema->min_inputs : 0) && !inputs.back()) inputs.pop_back();
}

bool Operation::may_be_random() const {
  if (!schema || schema->trait != Trait::dropout) return schema && schema->trait == Trait::random;
  // A Dropout is the identity only where the model says so. From opset 7 to 11 the runtime decides.
  if (const Value* is_test = attributes.lookup("is_test")) return *is_test != Value(1);
  if (schema->max_inputs < 3) return true;
  if (inputs.size() < 3 || !inputs[2]) return false;
  const auto* constant = inputs[2].as<Constant>();
  const auto* mode = constant && !constant->identity ? constant->value.as<DenseAttr>() : nullptr;
  return !mode || mode->type.dtype != DType::boolean || mode->size() != 1 || mode->at<bool>(0);
}

Ref<Op> Operation::make(Ref<DistinctAttr> identity, Ref<Origin> origin) && {
  Ref<Term> left;
  Ref<Term> right;
  if (schema && schema->trait == Trait::commutative) {
    left = inputs[0];
    right = inputs[1];
    inputs.clear();
  }
  return congru::make<Op>(std::move(op), std::move(attributes), std::move(inputs), std::move(left), std::move(right),
                          std::move(outputs), std::move(identity), std::move(origin));
}

std::pair<Value, AttributeType> canonical_attribute(const Value& value, AttributeType wanted) {
  using enum AttributeType;
  if (value.kind() == Value::Kind::container) {
    if (wanted != floats && value.is<Array<std::int64_t>>()) return {value, ints};
    if (value.is<Array<float>>()) return {value, floats};
    const std::optional<Array<Value>> list = list_in(value);
    return list ? canonical_list(*list, wanted) : std::pair(value, undefined);
  }
  if (const Ref<AttributeRef> reference = value.get<Ref<AttributeRef>>().value_or(nullptr))
    return {value, static_cast<AttributeType>(reference->type)};
  const AttributeType type = type_of_single(value, wanted);
  if (type == i) return {integer_in(value), i};
  // A cast would quieten a signalling NaN.
  const bool is_nan = value.is<double>() && std::isnan(value.as<double>());
  return {type == f && !is_nan ? Value(float_in(value)) : value, type};
}

Array<Ref<>> parts_of_attribute(const Value& value) {
  if (value.kind() == Value::Kind::object) {
    const auto node = value.as<Ref<>>();
    return node.as<AttributeRef>() ? Array<Ref<>>() : Array<Ref<>>{node};
  }
  if (value.kind() != Value::Kind::container) return {};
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
