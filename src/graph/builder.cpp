#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/graph/builder.hpp>
#include <congru/structure/equal.hpp>

#include "graph/calls.hpp"
#include "graph/operation.hpp"
#include "graph/repeated_work.hpp"

namespace congru::graph {
namespace {

bool is_distinct(const Ref<Term>& term) {
  return term.as<Op>() ? term.as<Op>()->identity != nullptr : term.as<Constant>() && term.as<Constant>()->identity;
}

bool has_distinct_body(const Op& op) {
  bool is_found = false;
  each_subgraph(op, [&](const String& /*name*/, const Graph& body) {
    is_found |= std::ranges::any_of(body.effects, is_distinct);
  });
  return is_found;
}

/// The attributes of the matched operations that have that operator. It is an error if they disagree.
Map<String, Value> attributes_of_namesakes(const Operator& op, std::span<const Node* const> matched) {
  const Op* first = nullptr;
  for (const Node* node : matched) {
    const auto* namesake = as<Op>(*node);
    if (!namesake || !is_same_operator(*namesake->op, op)) continue;
    if (!first) first = namesake;
    if (!structural_equal(namesake->attributes, first->attributes)) {
      throw Error(fmt::format("it matched two {} with different attributes, so give the new one's in a callback",
                              printable(to_string(op))));
    }
  }
  return first ? first->attributes : Map<String, Value>();
}

Ref<Origin> named(String name) { return make<Origin>(String(), Array<Label>{{std::move(name)}}); }

}  // namespace

Builder::Builder(Context& context, Map<String, std::int64_t> opsets) : context_(&context), opsets_(std::move(opsets)) {
  if (const std::optional<std::int64_t> version = opsets_.get("")) {
    opsets_.erase("");
    opsets_.set(default_domain, *version);
  }
}

Builder::Builder(Context& context, const Program& program)
    : context_(&context), opsets_(program.opsets), functions_(program.functions) {
  for (const auto& [op, function] : functions_) function_is_pure_.set(to_string(*op), is_pure(*function));
}

Ref<Operator> Builder::operator_named(std::string_view name) const {
  const std::size_t colon = std::min(name.size(), name.find(':'));
  const std::size_t dot = name.substr(0, colon).rfind('.');
  const std::size_t start = dot == std::string_view::npos ? 0 : dot + 1;
  const Ref<Operator> plain =
      context_->make<Operator>(Dialect::get(*context_, start == 0 ? default_domain : name.substr(0, dot)),
                               name.substr(start, colon - start), name.substr(std::min(name.size(), colon + 1)));
  const std::int64_t version = is_pure_call(*plain).has_value() ? 0 : version_in(opsets_, *plain);
  return version == 0 ? plain : context_->make<Operator>(plain->dialect, plain->name, plain->overload, version);
}

std::optional<bool> Builder::is_pure_call(const Operator& op) const {
  return function_is_pure_.empty() ? std::nullopt : function_is_pure_.get(to_string(op));
}

Ref<Op> Builder::op(std::string_view name, Array<Ref<Term>> inputs, const Map<String, Value>& attributes,
                    std::size_t outputs) const {
  return operation(operator_named(name), std::move(inputs), attributes, outputs);
}

Ref<Op> Builder::operation(const Ref<Operator>& op, Array<Ref<Term>> inputs, const Map<String, Value>& attributes,
                           std::size_t outputs) const {
  const Schema* schema = schema_of(*op);
  const std::optional<bool> is_pure = schema ? true : is_pure_call(*op);
  Map<String, Value> checked = attributes;
  try {
    const String& domain = op->dialect->name;
    const std::optional<std::int64_t> opset = opsets_.get(domain);
    if (!opset) throw Error(fmt::format("add its domain, {}, to the program's opsets first", quote(domain)));
    if (!is_pure && is_known_opset(domain, *opset)) throw Error(fmt::format("opset {} has no such operator", *opset));
    if (schema && schema->trait == Trait::constant) throw Error("make it with Builder::constant");
    for (const auto& [name, value] : schema ? Map<String, Value>() : attributes)
      checked.set(name, checked_attribute(name, value, AttributeType::undefined));
  } catch (const Error& error) {
    throw Error(fmt::format("cannot build {}: {}", quote(to_string(*op)), error.what()));
  }
  return cast<Op>(make_node(node_type<Op>(), nullptr, [&](Node& node) {
    auto& made = static_cast<Op&>(node);
    made.op = op;
    made.attributes = std::move(checked);
    made.inputs = std::move(inputs);
    made.outputs = Array<bool>(outputs, true);
    if (is_pure && !schema) drop_omitted_inputs(made, 0);
    if (is_pure == true && !has_distinct_body(made) && !(schema && needs_identity(made, *schema))) return;
    made.identity = DistinctAttr::create();
    // With an origin, a distinct operation stands where it is read, and not in the outermost graph.
    made.origin = make<Origin>();
  }));
}

Pattern Builder::pattern(std::string_view name, const std::vector<Pattern>& inputs, std::size_t outputs) const {
  const Ref<Operator> op = operator_named(name);
  const std::int64_t opset = opsets_.get(op->dialect->name).value_or(0);
  const Schema* schema = schema_of(*op);
  if (is_known_opset(op->dialect->name, opset) && !is_ever_defined(op->dialect->name, op->name) && !is_pure_call(*op))
    throw Error(fmt::format("no opset has the operator {}", quote(name)));
  const auto replacing_by_op = [&](const Pattern& shape) {
    Pattern::Data data = *shape.get();
    data.finish = [*this, op, outputs](const Node& filled, std::span<const Node* const> matched) {
      return operation(op, as<Op>(filled)->operands(), attributes_of_namesakes(*op, matched), outputs);
    };
    data.veto = repeats_work;
    return Pattern(std::move(data));
  };
  const Pattern present = Array<bool>(outputs, true);
  const Pattern named = congru::pattern<Operator>(op->dialect, op->name, op->overload);
  if (!schema || schema->trait != Trait::commutative) {
    const Pattern operands(Pattern::Data{.is = Pattern::Is::parts, .parts = inputs});
    return replacing_by_op(congru::pattern<Op>(named, anything, operands, anything, anything, present));
  }
  if (inputs.size() != 2 || std::ranges::count(inputs, Pattern::Is::rest, [](const Pattern& p) { return p->is; }) != 0)
    throw Error(fmt::format("a pattern for {} needs two inputs, and no Rest", quote(name)));
  return replacing_by_op(congru::pattern<Op>(named, anything, anything, inputs[0], inputs[1], present));
}

Ref<Input> Builder::input(String name, std::string_view type) {
  const Ref<Type> parsed = Type::parse(type);
  return make<Input>(parsed ? parsed->congru_text() : "", named(std::move(name)));
}

Ref<Constant> Builder::constant(Ref<Attr> tensor, String name) {
  return make<Constant>(std::move(tensor), nullptr, name.empty() ? nullptr : named(std::move(name)));
}

Ref<Graph> Builder::graph(Array<Ref<Input>> inputs, Array<Ref<Term>> outputs) {
  if (std::ranges::count(outputs, nullptr) != 0) throw Error("an output of a graph needs a value");
  Array<Ref<Term>> defaults(inputs.size(), nullptr);
  return make<Graph>(std::move(inputs), std::move(defaults), std::move(outputs));
}

Ref<Program> Builder::program(const Array<Ref<Input>>& inputs, const std::vector<Output>& outputs) const {
  Array<std::pair<String, String>> ports;
  Array<Ref<Term>> values;
  for (const auto& [name, text, value] : outputs) {
    const Ref<Type> type = Type::parse(text);
    ports.push_back({name, type ? type->congru_text() : ""});
    values.push_back(value);
  }
  return make<Program>(transform(inputs, [](const Ref<Input>& input) { return name_of(*input); }), std::move(ports),
                       opsets_, graph(inputs, std::move(values)), functions_);
}

}  // namespace congru::graph
