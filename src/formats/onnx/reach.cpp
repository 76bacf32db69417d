#include "formats/onnx/reach.hpp"

#include <algorithm>

#include "formats/onnx/tensor_proto.hpp"
#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

bool reads_only_shape(const Source& source, const Definition& node) {
  return node.kind == Definition::Kind::node && source.operators[node.subject].domain == default_domain &&
         graph::reads_only_shapes(source.operators[node.subject].name);
}

/// Calls `f` with each subgraph of a definition, and the body that it calls.
template <class F>
void each_body(const Source& source, const Definition& definition, const F& f) {
  for (Index scope = source.graphs(definition).first; scope < source.graphs(definition).last; ++scope) f(scope);
  if (const Index callee = source.callee(definition); callee != none) f(source.functions[callee].scope);
}

/// Marks definitions, and then those that their values come from.
class Tracer {
 public:
  /// It does not enter the definitions in `ends`.
  Tracer(const Source& source, std::vector<bool> ends)
      : marks(source.definitions.size()),
        source_(source),
        ends_(std::move(ends)),
        is_traced_(source.declarations.size()),
        has_traced_outputs_(source.scopes.size()),
        has_traced_inputs_(source.scopes.size()),
        callers_(source.functions.size()) {
    for (Index scope = 0; scope < source.scopes.size(); ++scope) {
      const std::vector<Port>& inputs = source.scopes[scope].inputs;
      for (Index i = 0; i < inputs.size(); ++i) inputs_.set(inputs[i].index, {scope, i});
    }
    for (Index i = 0; i < source.definitions.size(); ++i) {
      if (const Index callee = source.callee(source.definitions[i]); callee != none) callers_[callee].push_back(i);
    }
  }

  void add(const Use& use) {
    if (use.value == none || is_traced_[use.value]) return;
    is_traced_[use.value] = true;
    pending_.push_back(use.value);
  }

  void add_outputs(Index scope) {
    if (has_traced_outputs_[scope]) return;
    has_traced_outputs_[scope] = true;
    for (const Port& output : source_.scopes[scope].outputs) add(source_.uses[output.index]);
  }

  void trace() {
    while (!pending_.empty()) {
      const Index value = pending_.back();
      pending_.pop_back();
      const Index definition = source_.declarations[value].definition;
      definition == none ? trace_input(inputs_.at(value)) : trace_definition(definition);
    }
  }

  std::vector<bool> marks;

 private:
  void add_operands(const Definition& node) {
    const bool takes_a_type = source_.is(node, "CastLike") && node.inputs.size() == 2;
    for (const Use& use : node.inputs.of(source_.uses).first(takes_a_type ? 1 : node.inputs.size())) add(use);
  }

  void trace_definition(Index index) {
    if (ends_[index] || marks[index]) return;
    marks[index] = true;
    const Definition& definition = source_.definitions[index];
    if (reads_only_shape(source_, definition)) return;
    if (source_.callee(definition) == none) add_operands(definition);
    each_body(source_, definition, [&](Index scope) { add_outputs(scope); });
  }

  void trace_input(std::pair<Index, Index> place) {
    const auto [index, position] = place;
    const Scope& scope = source_.scopes[index];
    if (scope.inputs[position].initializer != none) trace_definition(scope.inputs[position].initializer);
    if (scope.owner != none) {
      // A loop's state comes from outside at first, and then from the body.
      if (!has_traced_inputs_[index]) add_operands(source_.definitions[scope.owner]);
      has_traced_inputs_[index] = true;
      add_outputs(index);
    } else if (scope.function != none) {
      for (const Index caller : callers_[scope.function]) {
        const Range operands = source_.definitions[caller].inputs;
        if (position < operands.size()) add(source_.uses[operands.first + position]);
      }
    }
  }

  const Source& source_;
  std::vector<bool> ends_;
  std::vector<bool> is_traced_;
  std::vector<bool> has_traced_outputs_;
  std::vector<bool> has_traced_inputs_;
  std::vector<std::vector<Index>> callers_;
  Map<Index, std::pair<Index, Index>> inputs_;  // From a declaration to its scope and position.
  std::vector<Index> pending_;
};

/// For each definition, whether it is a large tensor other than of integers, or is computed from one's elements.
std::vector<bool> find_learned_values(const Source& source) {
  std::vector<bool> is_learned(source.definitions.size());
  for (const TensorSite& site : source.tensors) {
    if (const std::optional<TensorType> type = TensorProto(site.message).type(); type && !is_structural(*type))
      is_learned[site.definition] = type->element_count() > most_structural_elements && type->dtype != DType::i64;
  }
  const auto is_learned_use = [&](const Use& use) {
    return source.producer(use) != none && is_learned[source.producer(use)];
  };
  for (const Step step : source.order) {
    if (step.is_scope || reads_only_shape(source, source.definitions[step.index])) continue;
    // What a body gives is judged where it is computed.
    const Definition& node = source.definitions[step.index];
    if (source.graphs(node).size() == 0 && source.callee(node) == none &&
        std::ranges::any_of(node.inputs.of(source.uses), is_learned_use))
      is_learned[step.index] = true;
  }
  return is_learned;
}

/// A function may make a constant of its caller's attribute, or of that attribute's default.
void mark_attribute_sources(const Source& source, std::vector<bool>& marks) {
  std::vector<bool> has_marks(source.functions.size());
  for (const Step step : source.order) {
    if (step.is_scope) continue;
    const Definition& definition = source.definitions[step.index];
    const Index function = source.scopes[definition.scope].function;
    const Index callee = source.callee(definition);
    if (callee != none && has_marks[callee]) marks[step.index] = true;
    if (function != none && marks[step.index]) has_marks[function] = true;
  }
  for (Index i = 0; i < marks.size(); ++i) {
    const Index function = source.scopes[source.definitions[i].scope].function;
    if (source.definitions[i].kind == Definition::Kind::holder && function != none) marks[i] = has_marks[function];
  }
}

}  // namespace

std::vector<bool> find_shape_values(const Source& source) {
  Tracer tracer(source, find_learned_values(source));
  std::vector<Index> given_whole;
  for (const Definition& node : source.definitions) {
    for (Index i = 0; i < node.inputs.size(); ++i) {
      if (!source.facts_of(node).shape.has(i)) continue;
      const Use& use = source.uses[node.inputs.first + i];
      tracer.add(use);
      if (const Index operand = source.producer(use); operand != none && source.definitions[operand].inputs.size() == 0)
        given_whole.push_back(operand);
    }
    if (!source.is(node, "Loop")) continue;
    each_body(source, node, [&](Index body) {
      const std::vector<Port>& outputs = source.scopes[body].outputs;
      if (!outputs.empty()) tracer.add(source.uses[outputs[0].index]);  // Whether it goes on.
    });
  }
  tracer.trace();
  for (const Index operand : given_whole) tracer.marks[operand] = true;
  mark_attribute_sources(source, tracer.marks);
  return std::move(tracer.marks);
}

std::vector<bool> find_read_values(const Source& source) {
  Tracer tracer(source, std::vector<bool>(source.definitions.size()));
  tracer.add_outputs(Source::main_scope);
  tracer.trace();
  return std::move(tracer.marks);
}

}  // namespace congru::formats::onnx
