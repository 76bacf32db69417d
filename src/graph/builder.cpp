#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/graph/builder.hpp>
#include <congru/structure/walk.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

bool is_distinct(const Ref<Term>& term) {
  return term.as<Op>() ? term.as<Op>()->identity != nullptr : term.as<Constant>() && term.as<Constant>()->identity;
}

bool trains(const Operation& operation) {
  return operation.op->name == "BatchNormalization" &&
         (operation.outputs.size() > 1 || operation.attributes.get("training_mode").value_or(0) != Value(0));
}

bool has_distinct_body(const Operation& operation) {
  return std::ranges::any_of(operation.attributes, [](const auto& attribute) {
    return std::ranges::any_of(parts_of_attribute(attribute.second), [](const Ref<>& part) {
      return part.as<Graph>() && std::ranges::any_of(part.as<Graph>()->effects, is_distinct);
    });
  });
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
  for (const auto& [op, function] : functions_)
    function_is_pure_.set(to_string(*op), walk(function, [](const DistinctAttr& /*identity*/) { return Walk::stop; }));
}

Ref<Operator> Builder::operator_named(std::string_view name) const {
  const std::size_t colon = std::min(name.size(), name.find(':'));
  const std::size_t dot = name.substr(0, colon).rfind('.');
  const std::size_t start = dot == std::string_view::npos ? 0 : dot + 1;
  return context_->make<Operator>(Dialect::get(*context_, start == 0 ? default_domain : name.substr(0, dot)),
                                  name.substr(start, colon - start), name.substr(std::min(name.size(), colon + 1)));
}

Ref<Op> Builder::op(std::string_view name, Array<Ref<Term>> inputs, const Map<String, Value>& attributes,
                    std::size_t outputs) const {
  return operation(operator_named(name), std::move(inputs), attributes, outputs);
}

Ref<Op> Builder::operation(const Ref<Operator>& op, Array<Ref<Term>> inputs, const Map<String, Value>& attributes,
                           std::size_t outputs) const {
  try {
    const String& domain = op->dialect->name;
    const std::optional<std::int64_t> opset = opsets_.get(domain);
    if (!opset) throw Error(fmt::format("add its domain, {}, to the program's opsets first", quote(domain)));
    const std::optional<bool> is_pure_call =
        function_is_pure_.empty() ? std::nullopt : function_is_pure_.get(to_string(*op));
    const Schema* schema = is_pure_call ? nullptr : find_schema(domain, op->name, *opset);
    if (!schema && !is_pure_call && is_known_opset(domain, *opset))
      throw Error(fmt::format("opset {} has no such operator", *opset));
    if (schema && schema->trait == Trait::constant) throw Error("make it with Builder::constant");

    Operation operation{schema, op, checked_attributes(schema, attributes), std::move(inputs),
                        Array<bool>(outputs, true)};
    operation.complete(!schema && !is_pure_call);
    if (schema) operation.require_ports();
    const bool is_pure = is_pure_call.value_or(schema != nullptr) && !operation.may_be_random() && !trains(operation) &&
                         !has_distinct_body(operation);
    // With an origin, a distinct operation stands where it is read, and not in the outermost graph.
    return is_pure ? std::move(operation).make() : std::move(operation).make(DistinctAttr::create(), make<Origin>());
  } catch (const Error& error) {
    throw Error(fmt::format("cannot build {}: {}", quote(to_string(*op)), error.what()));
  }
}

Pattern Builder::pattern(std::string_view name, const std::vector<Pattern>& inputs, std::size_t outputs) const {
  const Ref<Operator> op = operator_named(name);
  const std::int64_t opset = opsets_.get(op->dialect->name).value_or(0);
  const Schema* schema = find_schema(op->dialect->name, op->name, opset);
  if (is_known_opset(op->dialect->name, opset) && !is_ever_defined(op->dialect->name, op->name) &&
      !function_is_pure_.contains(to_string(*op)))
    throw Error(fmt::format("no opset has the operator {}", quote(name)));
  const auto replacing_by_op = [&](const Pattern& shape) {
    Pattern::Data data = *shape.get();
    data.finish = [*this, op, outputs](const Node& filled) {
      return operation(op, as<Op>(filled)->operands(), {}, outputs);
    };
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
