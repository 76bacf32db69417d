// Each question that reaches outside the node is noted, so that a shared node's result serves only where it holds.
#include "passes/engine.hpp"

namespace congru {
namespace detail {

const void* Engine::environment(const AnyEnvironment& environment) {
  has_asked_ = true;
  memory_.note({Question::About::environment, &environment, 0});
  return path_.value(environment, path_.environment(path_.depth(), environment));
}

std::size_t Engine::uses(const Node& node) {
  has_asked_ = true;
  return uses_.count(node);
}

}  // namespace detail

using About = detail::Question::About;

const Node& Cursor::original() const { return *engine_.path_.top().original; }

const Node* Cursor::ancestor(std::size_t steps) const {
  if (steps == 0) return &original();
  detail::Depth depth = engine_.path_.depth();
  for (; steps != 0 && depth != 0; --steps) depth = engine_.path_.parent(depth);
  engine_.memory_.note({About::ancestors, nullptr, depth});
  return depth == 0 ? nullptr : engine_.path_[depth].node;
}

const Node* Cursor::enclosing(const NodeType& type) const {
  const detail::Depth depth = engine_.path_.enclosing(engine_.path_.depth(), type);
  engine_.memory_.note({About::enclosing, &type, depth});
  return depth == 0 ? nullptr : engine_.path_[depth].node;
}

std::pair<std::string_view, std::optional<std::size_t>> Cursor::holder() const {
  const detail::Path::Holder found = engine_.path_.holder(engine_.path_.depth());
  engine_.memory_.note({About::holder, nullptr, found.parent});
  return {found.field ? found.field->name : std::string_view(), found.index};
}

const void* Cursor::value_of(const detail::AnyEnvironment& environment) const {
  return engine_.environment(environment);
}

std::size_t Cursor::uses(const Node& node) const { return engine_.uses(node); }

const Node* Cursor::binder(const Node& variable) const {
  const detail::Bindings::Index index = engine_.look_up(variable);
  return index == 0 ? nullptr : engine_.bindings_[index].binder;
}

const Node* Cursor::assigned(const Node& variable) const { return engine_.assigned(variable); }

std::optional<Match> Cursor::match(const Pattern& pattern, const Node& node) const {
  std::optional<Match> found(std::in_place);
  detail::captured_by(*found).surroundings = &engine_;
  if (!detail::find_match(pattern, node, *found, nullptr)) found.reset();
  return found;
}

void Cursor::map(const Ref<>& variable, const Ref<>& term) { engine_.map(variable, term); }

void Cursor::skip() {
  if (!engine_.is_entering_) detail::fail("skip() is for a callback in on_enter()");
  engine_.path_.top().mutes = engine_.is_muted_ = true;
}

}  // namespace congru
