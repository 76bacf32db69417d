#include "graph/operation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/core/text.hpp>
#include <congru/structure/print.hpp>

namespace congru::graph {
namespace {

constexpr std::uint64_t every_opset = ~std::uint64_t{0};

bool has_several_outputs(const Ref<Term>& term) { return term.as<Op>() && term.as<Op>()->outputs.size() > 1; }

Ref<Term> as_value(const Ref<Term>& term) { return has_several_outputs(term) ? output(cast<Op>(term), 0) : term; }

void require_count(std::size_t count, std::string_view ports, std::string_view verb, std::size_t least,
                   std::size_t most) {
  if (count >= least && count <= most) return;
  const std::string allowed = most == Schema::many ? fmt::format("at least {}", least)
                              : least == most      ? std::to_string(least)
                                                   : fmt::format("{} to {}", least, most);
  throw Error(fmt::format("it has {} {}, and {} {}", count, ports, verb, allowed));
}

void require_ports(const Op& op, const Schema& schema) {
  require_count(op.left ? 2 : op.inputs.size(), "inputs", "takes", schema.min_inputs, schema.max_inputs);
  require_count(op.outputs.size(), "outputs", "gives", schema.min_outputs, schema.max_outputs);
  for (std::size_t i = 0; i < op.inputs.size(); ++i) {
    if (!op.inputs[i] && !schema.may_omit_input(i)) throw Error(fmt::format("input {} cannot be omitted", i));
  }
}

void fit_attributes(Op& op, const Schema& schema) {
  std::size_t required = 0;
  for (const auto& [name, value] : op.attributes) {
    const Schema::Attribute* expected = schema.attributes.lookup(name);
    if (!expected) throw Error(fmt::format("this opset gives it no attribute {}", quote(name)));
    if (expected->required) ++required;
    if (Value checked = checked_attribute(name, value, expected->type); checked != value)
      op.attributes.set(name, std::move(checked));
  }
  if (required == schema.required_attributes) return;
  for (const auto& [name, expected] : schema.attributes) {
    if (expected.required && !op.attributes.contains(name))
      throw Error(fmt::format("it needs the attribute {}", quote(name)));
  }
}

/// A file holds 32-bit floats, so a wider one would make the model differ from its own file.
void narrow_floats(Op& op) {
  for (const auto& [name, value] : op.attributes) {
    if (!value.is<double>() && !value.is<Array<double>>()) continue;
    if (Value narrow = canonical_attribute(value, AttributeType::undefined).first; narrow != value)
      op.attributes.set(name, std::move(narrow));
  }
}

void order_operands(Op& op) {
  op.inputs = op.operands();
  op.left = op.right = nullptr;
}

void add_defaults(Op& op, const Schema& schema) {
  const auto is_given = [&](const auto& entry) { return op.attributes.contains(entry.first); };
  if (!std::ranges::all_of(schema.defaults, is_given)) op.attributes = merge(schema.defaults, op.attributes);
}

void pair_operands(Op& op, const Schema& schema) {
  if (schema.trait != Trait::commutative || op.left) return;
  op.left = op.inputs[0];
  op.right = op.inputs[1];
  op.inputs = {};
}

void follow(Op& op, const Schema& schema) {
  if (op.left && schema.trait != Trait::commutative) order_operands(op);
  drop_omitted_inputs(op, schema.min_inputs);
  if (!op.has_plain_attributes) {
    fit_attributes(op, schema);
    add_defaults(op, schema);
  }
  require_ports(op, schema);
  pair_operands(op, schema);
  if (!op.identity && needs_identity(op, schema)) op.identity = DistinctAttr::create();
}

/// Until an operator has a version, the newest opset says whether it commutes and whether it is random.
void follow_without_version(Op& op) {
  const Schema* newest = newest_schema(op.op->dialect->name, op.op->name);
  if (!op.has_plain_attributes) narrow_floats(op);
  if (op.left && !(newest && newest->trait == Trait::commutative)) order_operands(op);
  if (!op.identity && newest && may_be_random(op, *newest)) op.identity = DistinctAttr::create();
}

std::uint64_t opsets_of(const Ref<Term>& term) {
  const Op* op = operation_of(term);
  return op ? op->fitting_opsets : every_opset;
}

std::uint64_t opsets_of(const Array<Ref<Term>>& terms) {
  std::uint64_t opsets = every_opset;
  for (const Ref<Term>& term : terms) opsets &= opsets_of(term);
  return opsets;
}

/// The bits are for `ai.onnx` alone, so a program has to look at each operator of another standard domain.
std::uint64_t opsets_of(const Operator& op) {
  if (op.dialect->name == default_domain) return op.schema != 0 ? schema_of(op)->opsets : 0;
  return is_known_opset(op.dialect->name, 1) ? 0 : every_opset;
}

}  // namespace

bool is_same_operator(const Operator& a, const Operator& b) {
  return a.name == b.name && a.overload == b.overload && a.dialect->name == b.dialect->name;
}

std::int64_t version_in(const Map<String, std::int64_t>& opsets, const Operator& op) {
  const String& domain = op.dialect->name;
  const std::int64_t opset = opsets.get(domain).value_or(0);
  if (!op.overload.empty() || !is_known_opset(domain, 1)) return 0;
  if (!is_known_opset(domain, opset)) return opset;
  const Schema* schema = find_schema(domain, op.name, opset);
  return schema ? schema->since : 0;
}

void take_first_outputs(Array<Ref<Term>>& terms) {
  if (std::ranges::any_of(terms, has_several_outputs)) terms = transform(terms, as_value);
}

void complete(Op& op, const Schema& schema) {
  add_defaults(op, schema);
  pair_operands(op, schema);
}

void drop_omitted_inputs(Op& op, std::size_t least) {
  while (op.inputs.size() > least && !op.inputs.back()) op.inputs.pop_back();
}

bool may_be_random(const Op& op, const Schema& schema) {
  if (schema.trait != Trait::dropout) return schema.trait == Trait::random;
  // A Dropout is the identity only where the model says so. From opset 7 to 11 the runtime decides.
  if (const Value* is_test = op.attributes.lookup("is_test")) return *is_test != Value(1);
  if (schema.max_inputs < 3) return true;
  if (op.inputs.size() < 3 || !op.inputs[2]) return false;
  const auto* constant = op.inputs[2].as<Constant>();
  const auto* mode = constant && !constant->identity ? constant->value.as<DenseAttr>() : nullptr;
  return !mode || mode->type.dtype != DType::boolean || mode->size() != 1 || mode->at<bool>(0);
}

bool needs_identity(const Op& op, const Schema& schema) {
  if (op.op->name != "BatchNormalization") return may_be_random(op, schema);
  return op.outputs.size() > 1 || op.attributes.get("training_mode").value_or(0) != Value(0);
}

Value checked_attribute(std::string_view name, const Value& value, AttributeType wanted) {
  auto [canonical, type] = canonical_attribute(value, wanted);
  if (type == AttributeType::undefined || (wanted != AttributeType::undefined && type != wanted))
    throw Error(fmt::format("its attribute {} cannot be {}", quote(name), congru::to_string(value, 60)));
  return std::move(canonical);
}

std::uint64_t fitting_opsets(const Graph& graph) {
  return opsets_of(graph.outputs) & opsets_of(graph.unused) & opsets_of(graph.effects) & opsets_of(graph.spare);
}

void Op::canonicalize() {
  if (!op) throw Error("a graph.Op needs an operator");
  if (left ? !right || !inputs.empty() : right != nullptr)
    throw Error("a graph.Op has either inputs, or both a left and a right");
  take_first_outputs(inputs);
  if (has_several_outputs(left)) left = as_value(left);
  if (has_several_outputs(right)) right = as_value(right);
  try {
    if (const Schema* schema = schema_of(*op)) {
      follow(*this, *schema);
    } else {
      follow_without_version(*this);
    }
  } catch (const Error& error) {
    throw Error(fmt::format("cannot build {}: {}", quote(to_string(*op)), error.what()));
  }
  fitting_opsets = opsets_of(*op) & opsets_of(inputs) & opsets_of(left) & opsets_of(right);
  if (has_plain_attributes) return;
  has_plain_attributes = true;
  each_subgraph(*this, [&](const String& /*name*/, const Graph& body) {
    fitting_opsets &= graph::fitting_opsets(body);
    has_plain_attributes = false;
  });
}

}  // namespace congru::graph
