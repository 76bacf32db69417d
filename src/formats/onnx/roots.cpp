#include "formats/onnx/roots.hpp"

#include <algorithm>

namespace congru::formats::onnx {

using graph::Term;

RootFinder::RootFinder(const Source& source, Lifted& lifted)
    : source_(source), lifted_(lifted), always_read_(source.scopes.size()), is_operand_(source.definitions.size()) {
  for (const Use& use : source.uses) {
    if (source.producer(use) != none) is_operand_[source.producer(use)] = true;
  }
  for (const Scope& scope : source.scopes) {
    for (const Port& input : scope.inputs) {
      if (input.initializer != none) is_operand_[input.initializer] = true;
    }
  }
}

/// Calls `f` with the first equal of each operation or constant that the scope's own nodes and outputs read.
template <class F>
void RootFinder::each_read(const Scope& scope, const F& f) const {
  const auto read = [&](const Use& use) {
    if (source_.producer(use) != none) f(lifted_.definitions[source_.producer(use)].first_equal);
  };
  for (const Port& output : scope.outputs) read(source_.uses[output.index]);
  for (const Mention& mention : scope.mentions) {
    if (mention.kind == Mention::Kind::parameter) read(mention.use);
  }
  for (const Definition& definition : scope.definitions.of(source_.definitions)) {
    for (const Use& use : definition.inputs.of(source_.uses)) read(use);
  }
}

void RootFinder::add_subgraphs(const Scope& scope, std::vector<Index>& list) const {
  for (const Definition& definition : scope.definitions.of(source_.definitions)) {
    const Range subgraphs = source_.graphs(definition);
    for (Index subgraph = subgraphs.first; subgraph < subgraphs.last; ++subgraph) list.push_back(subgraph);
  }
}

RootFinder::Terms RootFinder::read_by_both_branches(const Scope& scope) {
  Terms terms;
  for (Index i = scope.definitions.first; i < scope.definitions.last; ++i) {
    const Range branches = source_.graphs(source_.definitions[i]);
    if (branches.size() != 2 || !lifted_.definitions[i].is_standard || !source_.is(source_.definitions[i], "If"))
      continue;
    const Terms other = std::move(always_read_[branches.first + 1]);
    for (const Term* term : std::exchange(always_read_[branches.first], {})) {
      if (other.contains(term)) terms.insert(term);
    }
  }
  return terms;
}

RootFinder::Roots RootFinder::find(Index index) {
  const Scope& scope = source_.scopes[index];
  std::vector<Index> inner;
  add_subgraphs(scope, inner);
  Terms roots;
  Terms unused;
  for (Index i = scope.definitions.first; i < scope.definitions.last; ++i) {
    const Lifted::Entry& entry = lifted_.definitions[i];
    if (std::ranges::none_of(source_.definitions[i].outputs.of(source_.declarations), &Declaration::is_read))
      unused.insert(entry.first_equal);
    // Where a distinct term stands is known from the subgraphs' own.
    if (!inner.empty() && entry.term == entry.likeness && entry.term.as<graph::Op>()) roots.insert(entry.first_equal);
  }
  Terms& always = always_read_[index] = inner.empty() ? Terms() : read_by_both_branches(scope);
  if (scope.owner != none || !roots.empty() || !unused.empty()) {
    each_read(scope, [&](const Term* term) {
      roots.erase(term);
      unused.erase(term);
      if (scope.owner != none) always.insert(term);
    });
  }
  while (!inner.empty() && !unused.empty()) {
    const Scope& subgraph = source_.scopes[inner.back()];
    inner.pop_back();
    each_read(subgraph, [&](const Term* term) { unused.erase(term); });
    add_subgraphs(subgraph, inner);
  }

  // Of equal terms, the first is listed for them all.
  Roots found;
  Terms listed;
  for (Index i = scope.definitions.first; i < scope.definitions.last; ++i) {
    Lifted::Entry& entry = lifted_.definitions[i];
    const bool is_unused = unused.contains(entry.first_equal);
    entry.is_root = is_unused || roots.contains(entry.first_equal);
    const bool is_listed =
        entry.is_root && (is_unused || !always.contains(entry.first_equal)) && listed.insert(entry.first_equal);
    if (is_listed) (is_unused ? found.unused : found.for_subgraphs).push_back(entry.term);
    if (!is_operand_[i] && !(is_listed && is_unused)) found.spare.push_back(entry.term);
  }
  return found;
}

}  // namespace congru::formats::onnx
