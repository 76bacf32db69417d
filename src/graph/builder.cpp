#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/graph/builder.hpp>
#include <congru/structure/print.hpp>

#include "graph/calls.hpp"
#include "graph/numbers.hpp"
#include "graph/operation.hpp"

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

const Program& Builder::program_of(const Ref<Program>& program) {
  if (!program) throw Error("a model that has only weights has no operations to build");
  return *program;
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
    type_numbers(*op, inputs);
    for (const auto& [name, value] : schema ? Map<String, Value>() : attributes)
      checked.set(name, checked_attribute(name, value, AttributeType::undefined));
  } catch (const Unfit& error) {
    throw Unfit(fmt::format("cannot build {}: {}", quote(to_string(*op)), error.what()));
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

Ref<Op> Builder::op_for(std::string_view name, const Call& call) const {
  Array<Ref<Term>> inputs;
  for (const Pattern& input : call.inputs) inputs.push_back(term_in(input));
  Map<String, Value> attributes;
  for (const auto& [key, value] : call.attributes) attributes.set(key, value_in(value).value_or(nullptr));
  return op(name, std::move(inputs), attributes, call.outputs);
}

void Builder::type_numbers(const Operator& op, Array<Ref<Term>>& inputs) const {
  const Array<Ref<Term>> given = inputs;
  const auto type_at = [&](std::size_t position) {
    return input_type(op.dialect->name, op.name, opsets_.get(op.dialect->name).value_or(0), position);
  };
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto* numbers = given[i].as<Numbers>();
    if (!numbers) continue;
    const PortType wanted = type_at(i);
    Ref<Term> sibling;  // One that must have the same type, and whose type is known if any such is.
    for (std::size_t j = 0; j < given.size() && !(sibling && element_type_of(*sibling)); ++j) {
      if (given[j] && !given[j].as<Numbers>() && wanted != PortType() && type_at(j) == wanted) sibling = given[j];
    }
    std::vector<const Numbers*> alike{numbers};
    for (std::size_t j = 0; j < given.size() && !sibling && wanted != PortType(); ++j) {
      if (given[j] && type_at(j) == wanted) alike.insert(alike.end() - 1, given[j].as<Numbers>());
    }
    if (const auto* fixed = std::get_if<DType>(&wanted)) {
      inputs.set(i, constant_for(numbers->value, *fixed));
    } else if (!sibling) {
      inputs.set(i, constant_for(numbers->value, usual_type_for(alike, given)));
    } else if (const std::optional<DType> type = element_type_of(*sibling)) {
      inputs.set(i, constant_for(numbers->value, *type));
    } else if (find_schema(default_domain, "CastLike", opsets_.get(default_domain).value_or(0))) {
      const Ref<Term> exact = constant_for(numbers->value, exact_type_for(numbers->value));
      inputs.set(i, operation(make<Operator>(make<Dialect>(default_domain), "CastLike", "", opsets_.at(default_domain)),
                              {exact, sibling}, {}, 1));
    } else {
      throw Error(fmt::format("nothing says which element type {} has; give a constant",
                              congru::to_string(numbers->value, 60)));
    }
  }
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
