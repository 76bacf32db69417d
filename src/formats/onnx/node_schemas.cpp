#include "formats/onnx/node_schemas.hpp"

namespace congru::formats::onnx {

using graph::Schema;

const Opsets& NodeSchemas::opsets_of(const Definition& node) const {
  const Index function = source_.scopes[node.scope].function;
  return function == none ? source_.opsets : source_.functions[function].opsets;
}

const Schema* NodeSchemas::named(const Definition& node) {
  const std::pair key(source_.scopes[node.scope].function, node.subject);
  if (const Schema* const* known = known_.lookup(key)) return *known;
  const OperatorName& op = source_.operators[node.subject];
  return known_.get_or_set(key, graph::find_schema(op.domain, op.name, opsets_of(node).get(op.domain).value_or(0)));
}

const Schema* NodeSchemas::standard(const Definition& node) {
  const Schema* schema = named(node);
  return schema && source_.function_of[node.subject] == none && fits(node, *schema) ? schema : nullptr;
}

bool NodeSchemas::fits(const Definition& node, const Schema& schema) const {
  const std::size_t inputs = node.inputs.size();
  const std::size_t outputs = node.outputs.size();
  bool fit = inputs >= schema.min_inputs && inputs <= schema.max_inputs && outputs >= schema.min_outputs &&
             outputs <= schema.max_outputs && source_.operators[node.subject].overload.empty();
  for (Index i = 0; i < inputs; ++i)
    fit &= !source_.uses[node.inputs.first + i].name.empty() || schema.may_omit_input(i);
  std::size_t required = 0;
  for (const Attribute& attribute : node.attributes.of(source_.attributes)) {
    const Schema::Attribute* expected = schema.attributes.lookup(attribute.name);
    fit &= expected && expected->type == attribute.type;
    if (expected && expected->required) ++required;
  }
  return fit && required == schema.required_attributes;
}

}  // namespace congru::formats::onnx
