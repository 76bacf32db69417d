// A Builder's patterns. Each matches an `Op` by its operator's name. As a replacement it is filled as an operation of
// no version, which is then made again as `Builder::op` makes it.
#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/graph/builder.hpp>
#include <congru/structure/equal.hpp>
#include <ranges>

#include "graph/numbers.hpp"
#include "graph/operation.hpp"
#include "graph/repeated_work.hpp"

namespace congru::graph {
namespace {

/// The listed attributes, and the others of the matched operations with that operator. It is an error if those
/// disagree.
Map<String, Value> with_namesakes_attributes(const Op& filled, const Array<String>& listed, Pattern::Matched matched) {
  std::optional<Map<String, Value>> others;
  for (const Node* node : matched) {
    const auto* namesake = as<Op>(*node);
    if (!namesake || !is_same_operator(*namesake->op, *filled.op)) continue;
    Map<String, Value> own = namesake->attributes;
    for (const String& name : listed) own.erase(name);
    if (others && !structural_equal(own, *others)) {
      throw Error(fmt::format("it matched two {} with different attributes, so list the new one's",
                              printable(to_string(*filled.op))));
    }
    others = std::move(own);
  }
  Map<String, Value> all = others.value_or(Map<String, Value>());
  for (const auto& [name, value] : filled.attributes) all.set(name, value);
  return all;
}

/// A rule may serve several opsets, so any of them may have the attribute.
AttributeType type_of_attribute(const Operator& op, std::string_view name) {
  const String& domain = op.dialect->name;
  if (!is_ever_defined(domain, op.name)) return AttributeType::undefined;
  if (const Schema* own = schema_of(op); own && own->attributes.contains(name)) return own->attributes.at(name).type;
  for (std::int64_t opset = 1; is_known_opset(domain, opset); ++opset) {
    const Schema* schema = find_schema(domain, op.name, opset);
    if (schema && schema->attributes.contains(name)) return schema->attributes.at(name).type;
  }
  throw Error(fmt::format("no opset gives it the attribute {}", quote(name)));
}

/// With its values as a file would hold them: a float has 32 bits, and a whole number may stand for one.
Pattern as_attribute(const String& name, const Pattern& given, AttributeType type) {
  using Is = Pattern::Is;
  if (const std::optional<Value> value = value_in(given)) return checked_attribute(name, *value, type);
  using enum AttributeType;
  const bool holds_no_node = type == f || type == i || type == s || type == floats || type == ints || type == strings;
  if (given->is == Is::hole && !given->type && holds_no_node)
    throw Error(fmt::format("a hole for the attribute {} needs its type, such as an integer or a list", quote(name)));
  if (given->is != Is::either && given->is != Is::maybe && given->is != Is::both) return given;
  Pattern::Data data = *given.get();
  for (Pattern& part : data.parts) part = as_attribute(name, part, type);
  return Pattern(std::move(data));
}

/// ONNX knows an operand by its position, so an optional one before one that is required is there, or is null.
void keep_positions(std::vector<Pattern>& inputs) {
  using Is = Pattern::Is;
  const Pattern* later = nullptr;
  for (Pattern& input : inputs | std::views::reverse) {
    if (input->is != Is::maybe) later = &input;
    if (input->is != Is::maybe || !later) continue;
    if ((*later)->is == Is::rest) throw Error("a Rest cannot follow an optional operand");
    input = Pattern(Pattern::Data{.is = Is::either, .type = &field_type<Ref<>>(), .parts = {input}});
  }
}

Pattern shape_of(const Operator& op, const Call& call) {
  std::vector<std::pair<Pattern, Pattern>> listed;
  listed.reserve(call.attributes.size());
  for (const auto& [name, value] : call.attributes)
    listed.emplace_back(name, as_attribute(name, value, type_of_attribute(op, name)));
  const Pattern attributes = listed.empty() ? anything : entries(listed);
  std::vector<Pattern> inputs;
  std::ranges::transform(call.inputs, std::back_inserter(inputs), as_operand);
  const Pattern present = Array<bool>(call.outputs, true);
  const Pattern named = pattern<Operator>(op.dialect, op.name, op.overload);
  const Schema* schema = schema_of(op);
  if (!schema || schema->trait != Trait::commutative) {
    if (!schema || schema->max_inputs != Schema::many) keep_positions(inputs);
    const Pattern operands(Pattern::Data{.is = Pattern::Is::parts, .parts = std::move(inputs)});
    return pattern<Op>(named, attributes, operands, anything, anything, present);
  }
  const auto is_single = [](const Pattern& one) {
    return one->is != Pattern::Is::rest && one->is != Pattern::Is::maybe;
  };
  if (inputs.size() != 2 || !std::ranges::all_of(inputs, is_single)) throw Error("it needs two inputs, and no Rest");
  return pattern<Op>(named, attributes, anything, inputs[0], inputs[1], present);
}

}  // namespace

Pattern Builder::pattern(std::string_view name, const std::vector<Pattern>& inputs, std::size_t outputs) const {
  return pattern_for(name, {inputs, {}, outputs}, Repeats::are_apart);
}

Pattern Builder::pattern_for(std::string_view name, const Call& call, Repeats repeats) const {
  const Ref<Operator> op = operator_named(name);
  const String& domain = op->dialect->name;
  if (is_known_opset(domain, opsets_.get(domain).value_or(0)) && !is_ever_defined(domain, op->name) &&
      !is_pure_call(*op))
    throw Error(fmt::format("no opset has the operator {}", quote(name)));
  Pattern::Data data;
  try {
    data = *shape_of(*op, call).get();
  } catch (const Error& error) {
    throw Error(fmt::format("a pattern for {}: {}", quote(name), error.what()));
  }
  const Array<String> listed(call.attributes | std::views::keys);
  data.finish = [*this, op, listed, outputs = call.outputs](const Node& node, Pattern::Matched matched) -> Ref<> {
    const Op& filled = *as<Op>(node);
    try {
      return operation(op, filled.operands(), with_namesakes_attributes(filled, listed, matched), outputs);
    } catch (const Unfit&) {
      return nullptr;
    }
  };
  data.veto = repeats_work;
  data.is_one_value = repeats == Repeats::are_one_value;
  return Pattern(std::move(data));
}

}  // namespace congru::graph
