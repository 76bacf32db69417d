#include "formats/onnx/plan.hpp"

#include <algorithm>
#include <congru/containers/set.hpp>

namespace congru::formats::onnx {
namespace {

class Planner {
 public:
  Planner(const Source& source, const Tensors& tensors, const Lifted& lifted, Names names)
      : source_(source), lifted_(lifted), names_(names), is_external_(source.definitions.size()) {
    plan_.fates.resize(source.definitions.size());
    for (std::size_t i = 0; i < tensors.list.size(); ++i) {
      if (tensors.list[i].is_external) is_external_[source.tensors[i].definition] = true;
    }
    for (const Scope& scope : source.scopes) {
      const Definition* owner = scope.owner == none ? nullptr : &source.definitions[scope.owner];
      is_frozen_.push_back(owner && (owner->kind == Definition::Kind::holder || is_frozen_[owner->scope]));
      find_sharding_conflicts(scope);
    }
  }

  Plan plan() && {
    looks_.reserve(source_.definitions.size());
    for (const Step step : source_.order) {
      if (!step.is_scope && source_.definitions[step.index].kind != Definition::Kind::holder) decide(step.index);
    }
    for (const Scope& scope : source_.scopes) {
      if (scope.owner == none || !plan_.fates[scope.owner].is_gone) continue;
      for (Plan::Fate& fate : scope.definitions.of(plan_.fates)) fate = {.is_gone = true};
    }
    return std::move(plan_);
  }

 private:
  /// A node may shard two equal operands differently, and one name could not say so.
  void find_sharding_conflicts(const Scope& scope) {
    Map<std::pair<Index, const Node*>, Index> sharded;
    for (const Mention& mention : scope.mentions) {
      const Index value = mention.use.value;
      if (mention.kind != Mention::Kind::sharding || value == none) continue;
      const Index other = sharded.get_or_set({mention.node, lifted_.values[value].get()}, value);
      if (other == value) continue;
      sharded_apart_.insert(source_.declarations[value].definition);
      sharded_apart_.insert(source_.declarations[other].definition);
    }
  }

  void decide(Index index) {
    const Lifted::Entry& entry = lifted_.definitions[index];
    const Index scope = source_.definitions[index].scope;
    Reason reason = entry.reason;
    if (sharded_apart_.contains(index)) hold(reason, Reason::annotated);
    if (is_frozen_[scope]) hold(reason, Reason::trained);
    if (is_nameless(index)) hold(reason, Reason::ambiguous);
    const bool may_stand_in = reason <= Reason::output && !is_shadowed(index);

    const Index first = looks_.get_or_set({entry.likeness.get(), source_.scopes[scope].function}, index);
    if (first == index) {
      if (!may_stand_in) first_reasons_.set(index, reason);
      return;
    }
    Plan::Fate& fate = plan_.fates[index];
    const Index twin = reason == Reason::none ? find_twin(index, first) : none;
    if (twin != none) reason = obstacle(index, twin);
    if (twin != none && reason == Reason::none) {
      fate.replacement = twin;
      fate.is_gone = true;
      return;
    }
    fate.reason = reason != Reason::none ? reason : first_reasons_.get(first).value_or(Reason::other_scope);
    if (may_stand_in) later_twins_.set({entry.term.get(), scope}, index);
  }

  /// A reader that was given its name would have an omitted input.
  [[nodiscard]] bool is_nameless(Index index) const {
    return std::ranges::all_of(source_.definitions[index].outputs.of(source_.declarations),
                               [](const Declaration& output) { return output.name.empty(); });
  }

  [[nodiscard]] bool is_shadowed(Index index) const {
    return std::ranges::any_of(source_.definitions[index].outputs.of(source_.declarations),
                               [](const Declaration& output) { return output.reason == Reason::shadowed; });
  }

  /// An earlier definition of the same term that this one's readers can see.
  [[nodiscard]] Index find_twin(Index index, Index first) const {
    const Lifted::Entry& entry = lifted_.definitions[index];
    for (Index scope = source_.definitions[index].scope;; scope = source_.parent(scope)) {
      if (const Index* twin = later_twins_.lookup({entry.term.get(), scope})) return *twin;
      if (source_.definitions[first].scope == scope && !first_reasons_.contains(first)) return first;
      // An unknown operator may run its subgraphs in ways that need their own values.
      const Index owner = source_.scopes[scope].owner;
      if (owner == none || !lifted_.definitions[owner].is_standard || !may_leave_scope(index)) return none;
    }
  }

  /// What a scope holds and does not read is part of the model's identity, so no merge may add to that or take from it.
  [[nodiscard]] bool may_leave_scope(Index index) const {
    const Definition& definition = source_.definitions[index];
    const auto stays = [&](const Use& use) {
      const Index operand = source_.producer(use);
      const Index twin = operand == none ? none : plan_.fates[operand].replacement;
      return operand != none && source_.definitions[twin == none ? operand : twin].scope == definition.scope;
    };
    return !definition.stays_in_scope && !lifted_.definitions[index].is_root &&
           std::ranges::none_of(definition.inputs.of(source_.uses), stays);
  }

  [[nodiscard]] Reason obstacle(Index index, Index twin) const {
    // Runtimes need shapes and axes inline, to infer types.
    if (is_external_[twin] && !is_external_[index]) return Reason::external_twin;
    if (names_ == Names::any) return Reason::none;
    const Range from = source_.definitions[index].outputs;
    const Range to = source_.definitions[twin].outputs;
    for (Index i = 0; i < std::min(from.size(), to.size()); ++i) {
      if (source_.declarations[to.first + i].name.size() > source_.declarations[from.first + i].name.size())
        return Reason::longer_name;
    }
    return Reason::none;
  }

  using Place = std::pair<const Node*, Index>;

  const Source& source_;
  const Lifted& lifted_;
  Names names_;
  std::vector<bool> is_external_;
  std::vector<bool> is_frozen_;
  Set<Index> sharded_apart_;
  Map<Place, Index> looks_;           // The first definition of each likeness, in the graph or in a function.
  Map<Index, Reason> first_reasons_;  // Why such a first cannot stand in for others.
  Map<Place, Index> later_twins_;     // Other definitions that can, by term and scope.
  Plan plan_;
};

}  // namespace

Index Plan::new_value(const Source& source, Index value) const {
  const Index definition = value == none ? none : source.declarations[value].definition;
  if (definition == none || fates[definition].replacement == none) return value;
  return source.definitions[fates[definition].replacement].outputs.first + value -
         source.definitions[definition].outputs.first;
}

Plan plan_merges(const Source& source, const Tensors& tensors, const Lifted& lifted, Names names) {
  return Planner(source, tensors, lifted, names).plan();
}

}  // namespace congru::formats::onnx
