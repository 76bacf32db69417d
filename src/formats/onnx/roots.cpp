#include "formats/onnx/roots.hpp"

#include <algorithm>
#include <ranges>

namespace congru::formats::onnx {

using graph::Term;

/// Calls `f` with each operation or other term that the scope's own nodes and outputs read.
template <class F>
void RootFinder::each_read(const Scope& scope, const F& f) const {
  const auto read = [&](const Use& use) {
    if (use.value == none) return;
    const Ref<Term>& term = lifted_.values[use.value];
    f(term.as<graph::Result>() ? term.as<graph::Result>()->op.get() : term.get());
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
      unused.insert(entry.term.get());
    // Where a distinct term stands is known from the subgraphs' own.
    if (!inner.empty() && source_.edition == Edition::current && entry.term == entry.likeness &&
        entry.term.as<graph::Op>())
      roots.insert(entry.term.get());
  }
  Terms& always = always_read_[index] = inner.empty() ? Terms() : read_by_both_branches(scope);
  if (scope.owner == none && roots.empty() && unused.empty()) return {};

  each_read(scope, [&](const Term* term) {
    roots.erase(term);
    unused.erase(term);
    if (scope.owner != none) always.insert(term);
  });
  while (!inner.empty() && !unused.empty()) {
    const Scope& subgraph = source_.scopes[inner.back()];
    inner.pop_back();
    each_read(subgraph, [&](const Term* term) { unused.erase(term); });
    add_subgraphs(subgraph, inner);
  }
  for (Lifted::Entry& entry : scope.definitions.of(lifted_.definitions))
    entry.is_root = unused.contains(entry.term.get()) || roots.contains(entry.term.get());

  Roots found;
  for (const Term* term : unused) found.unused.push_back(ref_to(*term));
  for (const Term* term : roots) {
    if (!unused.contains(term) && !always.contains(term)) found.for_subgraphs.push_back(ref_to(*term));
  }
  return found;
}

bool may_have_roots(const Source& source) {
  return std::ranges::any_of(source.scopes, [](const Scope& scope) { return scope.owner != none; }) ||
         std::ranges::any_of(source.definitions, [&](const Definition& definition) {
           return std::ranges::none_of(definition.outputs.of(source.declarations), &Declaration::is_read);
         });
}

RootsApart::RootsApart(const Source& source, const Lifted* merged)
    : source_(source), merged_(merged), is_operand_(source.definitions.size()) {
  for (const Use& use : source.uses) {
    if (source.producer(use) != none) is_operand_[source.producer(use)] = true;
  }
  for (const Scope& scope : source.scopes) {
    for (const Port& input : scope.inputs) {
      if (input.initializer != none) is_operand_[input.initializer] = true;
    }
  }
}

/// Of equal terms, the first stands for the one that the merged graph lists.
RootFinder::Roots RootsApart::find(Index index, const Lifted& apart) const {
  const auto addresses = [](const Array<Ref<Term>>& terms) {
    return Set<const Term*>(terms | std::views::transform(&Ref<Term>::get));
  };
  Set<const Term*> unused = merged_ ? addresses(merged_->graphs[index]->unused) : Set<const Term*>();
  Set<const Term*> effects = merged_ ? addresses(merged_->graphs[index]->effects) : Set<const Term*>();
  RootFinder::Roots found;
  for (Index i = source_.scopes[index].definitions.first; i < source_.scopes[index].definitions.last; ++i) {
    const Lifted::Entry& own = apart.definitions[i];
    const Term* merged = merged_ ? merged_->definitions[i].term.get() : nullptr;
    if (!is_operand_[i]) (unused.erase(merged) ? found.unused : found.spare).push_back(own.term);
    if (own.term == own.likeness && effects.erase(merged)) found.for_subgraphs.push_back(own.term);
  }
  return found;
}

}  // namespace congru::formats::onnx
