#pragma once

#include "formats/onnx/lift.hpp"

namespace congru::formats::onnx {

/// A file's definitions as ONNX Runtime first sees them: what reads what, which values it folds into constants, and
/// which nodes it may remove. Nothing here changes once it is made.
class RuntimeGraph {
 public:
  /// Both must outlive this.
  RuntimeGraph(const Source& source, const Lifted& lifted);

  [[nodiscard]] Index size() const { return static_cast<Index>(values_.size()); }
  [[nodiscard]] const Definition& definition(Index index) const { return source.definitions[index]; }
  [[nodiscard]] const RuntimeFacts& facts(Index index) const { return source.facts_of(definition(index)); }
  /// Why the lifter already keeps the definition apart from its twins, if it does.
  [[nodiscard]] Reason lifted_reason(Index index) const { return lifted.definitions[index].reason; }
  /// One object for definitions that look alike.
  [[nodiscard]] const Ref<graph::Term>& likeness(Index index) const { return lifted.definitions[index].likeness; }

  [[nodiscard]] bool is_call(Index index) const { return source.callee(definition(index)) != none; }
  [[nodiscard]] bool is_in_function(Index index) const {
    return source.scopes[definition(index).scope].function != none;
  }
  /// Whether it is a constant, or an operation that the runtime folds into one.
  [[nodiscard]] bool is_constant(Index index) const { return values_[index].folding != Folding::computed; }
  /// Whether it is a constant so small that the runtime ties it to its twins by itself.
  [[nodiscard]] bool is_tied(Index index) const { return values_[index].folding == Folding::tied; }
  /// Whether it is of f16, as far as constants and casts show.
  [[nodiscard]] bool is_half(Index index) const { return values_[index].is_half; }
  /// The definition itself, unless it is a node that may vanish, such as an Identity. Then it is the definition that
  /// would take its place.
  [[nodiscard]] Index survivor(Index index) const { return values_[index].survivor; }

  /// Calls `f(index)` with each definition, after those that it reads.
  template <class F>
  void in_order(const F& f) const {
    for (const Step step : source.order) {
      if (!step.is_scope) f(step.index);
    }
  }

  /// Calls `f(producer, position)` for each operand that a definition gives. The inputs of graphs are left out.
  template <class F>
  void each_operand(Index reader, const F& f) const {
    const Range inputs = definition(reader).inputs;
    for (Index position = 0; position < inputs.size(); ++position) {
      const Index producer = source.producer(source.uses[inputs.first + position]);
      if (producer != none) f(producer, position);
    }
  }

  /// Calls `f(producer, reader, position)` for every such operand.
  template <class F>
  void each_edge(const F& f) const {
    for (Index reader = 0; reader < size(); ++reader)
      each_operand(reader, [&](Index producer, Index position) { f(producer, reader, position); });
  }

  /// Calls `enter(index)` with a definition, and then with the operands of each one for which it returned true.
  template <class Enter>
  void walk_upstream(Index start, const Enter& enter) const {
    for (std::vector<Index> pending{start}; !pending.empty();) {
      const Index index = pending.back();
      pending.pop_back();
      if (enter(index)) each_operand(index, [&](Index operand, Index /*position*/) { pending.push_back(operand); });
    }
  }

  [[nodiscard]] bool crosses_graphs(Index producer, Index reader) const {
    return definition(producer).scope != definition(reader).scope;
  }

  const Source& source;
  const Lifted& lifted;

 private:
  enum class Folding : std::uint8_t { computed, constant, tied };
  struct ValueFacts {
    Index survivor = none;
    Folding folding = Folding::computed;
    bool is_half = false;
  };

  [[nodiscard]] ValueFacts classify(Index index) const;

  std::vector<ValueFacts> values_;
};

/// Whether a term is a constant of a type and a size that ONNX Runtime ties.
bool is_small_enough_to_tie(const Ref<graph::Term>& term);

}  // namespace congru::formats::onnx
