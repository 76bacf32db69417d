// A value that a kernel writes into is state. It is not the same as another that starts alike.
#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {
namespace {

Positions written_by(const Source& source, const Definition& node) {
  // Until opset 14, more outputs are what make it train.
  if (source.is(node, "BatchNormalization") && node.outputs.size() == 1 &&
      source.integer_attribute(node, "training_mode").value_or(0) == 0)
    return {};
  return source.facts_of(node).written;
}

void hold_memory_of(Source& source, const Use& written) {
  for (Index index = source.producer(written); index != none;) {
    Definition& definition = source.definitions[index];
    if (definition.reason == Reason::trained) return;
    hold(definition.reason, Reason::trained);
    if (!source.facts_of(definition).is_view || definition.inputs.size() == 0) return;
    index = source.producer(source.uses[definition.inputs.first]);
  }
}

}  // namespace

void hold_written_values(Source& source) {
  std::vector<bool> writes(source.scopes.size());
  for (const Step step : source.order) {
    if (step.is_scope) continue;
    Definition& node = source.definitions[step.index];
    Positions written = written_by(source, node);
    // Any operand may reach a body that writes.
    const Index callee = source.callee(node);
    if (callee != none && writes[source.functions[callee].scope]) written = {~0U};
    for (Index inner = source.graphs(node).first; inner < source.graphs(node).last; ++inner) {
      if (writes[inner]) written = {~0U};
    }
    if (written.bits == 0) continue;
    writes[node.scope] = true;
    for (Index i = 0; i < node.inputs.size(); ++i) {
      if (written.has(i)) hold_memory_of(source, source.uses[node.inputs.first + i]);
    }
    hold(node.reason, Reason::trained);
  }
}

}  // namespace congru::formats::onnx
