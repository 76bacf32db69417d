#include "passes/mutator.hpp"

namespace congru {

const Node& Cursor::original() const { return mutator_.original(); }

const Node* Cursor::ancestor(std::size_t steps) const {
  return steps == 0 ? &original() : mutator_.ancestor([&](const Node& /*node*/) { return --steps == 0; });
}

const Node* Cursor::enclosing(const NodeType& type) const {
  return mutator_.ancestor([&](const Node& node) { return is_a(type_of(node), type); });
}

const Node* Cursor::binder(const Node& variable) const { return mutator_.binder(variable); }

const Node* Cursor::assigned(const Node& variable) const { return mutator_.assigned(variable); }

std::optional<Match> Cursor::match(const Pattern& pattern, const Node& node) const {
  const auto look_up = [&](const Node& variable) { return assigned(variable); };
  const detail::Definitions definitions(look_up);
  std::optional<Match> found(std::in_place);
  if (!detail::find_match(pattern, node, *found, nullptr, &definitions)) found.reset();
  return found;
}

void Cursor::map(const Ref<>& variable, const Ref<>& term) { mutator_.map(variable, term); }

void Cursor::skip() { mutator_.skip(); }

}  // namespace congru
