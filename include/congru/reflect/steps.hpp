// A node's children, together with the scopes and the commutative operands that they stand in.
#pragma once

#include <congru/core/fields.hpp>

namespace congru::reflect {

/// One event in reading a value from left to right. The first three come in the order of `children`.
struct Step {
  enum class Is : std::uint8_t {
    child,
    ignored_child,
    /// Of a variable. Its own fields are read first, and it is bound from then on, until the nearest scope closes.
    /// That may be a scope of a node further up. Outside any scope, it counts as a `child`.
    /// In a recursive scope, it is only a use: see `forward_definitions`.
    definition,
    open_scope,
    close_scope,
    open_operands,  ///< Of a commutative pair or list, a map or a set.
    operand,        ///< The steps up to the next of these are inside `value`.
    close_operands,
  };

  [[nodiscard]] const Node& node() const { return *child.node; }
  /// Whether it opens a `recursive_scope`.
  [[nodiscard]] bool is_recursive() const { return scope && scope->is_recursive; }

  Is is;
  detail::Child child{};            ///< Null, but for the first three.
  const FieldType* type = nullptr;  ///< Of an `operand`, or of the record that has the scope or the definition.
  const void* value = nullptr;
  const Node* assigned = nullptr;  ///< Of a `definition`: the earlier child that its variable stands for, if any.
  const FieldType::Group* scope = nullptr;  ///< Of an `open_scope`.
};

}  // namespace congru::reflect

namespace congru::detail {

using reflect::Step;

inline Step opening(const FieldType& record, const FieldGroup& scope, const void* value) {
  return {Step::Is::open_scope, {}, &record, value, nullptr, &scope};
}

/// The children and definitions of a value or a scope, without those in the scopes inside it.
std::vector<Step> direct_steps(AnyView value);
std::vector<Step> direct_steps(const Step& open_scope);
/// The definitions among those, and in the open nodes among them at any depth. Each variable comes once.
std::vector<Step> definitions_among(const std::vector<Step>& steps);

template <class F>
void steps_of(const FieldType& type, const void* value, const F& f, bool shared);

/// `each(g)` calls `g` with each operand.
template <class Each, class F>
void steps_of_operands(const FieldType& type, const Each& each, const F& f, bool shared) {
  f(Step{Step::Is::open_operands});
  each([&](const void* operand) {
    f(Step{Step::Is::operand, {}, &type, operand});
    steps_of(type, operand, f, shared);
  });
  f(Step{Step::Is::close_operands});
}

template <class F>
void steps_of_unordered(const FieldType& type, const void* value, const F& f, bool shared) {
  if (!type.holds_nodes) return;
  const Contents contents = type.contents(value);
  const auto each = [&](const auto& g) { each_element(type, value, contents, g); };
  steps_of_operands(element_type(type), each, f, shared || contents.is_shared);
}

/// What the variable at that index stands for, of the `count` that a record defines.
inline const Node* assigned_to(const FieldType& record, const void* value, std::size_t index, std::size_t count) {
  if (record.assigned < 0) return nullptr;
  const Field& field = record.parts[static_cast<std::size_t>(record.assigned)];
  const void* held = at(value, field);
  if (field.type.kind == Kind::ref) return count == 1 ? node_at(held) : nullptr;
  return field.type.count(held) == count ? node_at(element_at(field.type, field.type.data(held), index)) : nullptr;
}

/// For a group that is neither a lone handle nor the end of a scope.
template <class F>
void steps_of_compound(const FieldType& record, FieldGroup group, const void* value, const F& f, bool shared) {
  const Field& field = record.parts[group.part];
  const void* part = at(value, field);
  if (group.is == FieldGroup::Is::field) return steps_of(field.type, part, f, shared);
  if (group.is == FieldGroup::Is::multiset) return steps_of_unordered(field.type, part, f, shared);
  if (group.is == FieldGroup::Is::pair) {
    const auto both = [&](const auto& g) {
      for (const void* operand : {part, at(value, (&field)[1])}) g(operand);
    };
    return field.type.holds_nodes ? steps_of_operands(field.type, both, f, shared) : void();
  }
  if (group.is == FieldGroup::Is::ignored)
    return each_child(field.type, part, [&](Child child) { f(Step{Step::Is::ignored_child, child}); }, shared);
  std::size_t index = 0;
  const auto define = [&](Child child) {
    f(Step{Step::Is::definition, child, &record, value, assigned_to(record, value, index++, field.type.count(part))});
  };
  each_child(field.type, part, define, shared);
}

template <class F>
[[gnu::always_inline]] inline void steps_of_group(const FieldType& record, const FieldGroup& group, const void* value,
                                                  const F& f, bool shared) {
  if (group.kind == Kind::ref && group.is == FieldGroup::Is::field) {
    if (const Node* node = node_at(at(value, group.offset))) f(Step{Step::Is::child, {node, shared}});
  } else if (group.kind == Kind::ref && group.is == FieldGroup::Is::definition) {
    if (const Node* node = node_at(at(value, group.offset)))
      f(Step{Step::Is::definition, {node, shared}, &record, value, assigned_to(record, value, 0, 1)});
  } else if (group.is == FieldGroup::Is::open_scope) {
    f(opening(record, group, value));
  } else if (group.is == FieldGroup::Is::close_scope) {
    f(Step{Step::Is::close_scope});
  } else if (!is_scalar(group.kind)) {
    steps_of_compound(record, group, value, f, shared);
  }
}

template <class F>
[[gnu::always_inline]] inline void steps_of_record(const FieldType& record, const void* value, const F& f,
                                                   bool shared) {
  for (const FieldGroup& group : groups_of(record, value)) steps_of_group(record, group, value, f, shared);
}

template <class F>
void steps_of(const FieldType& type, const void* value, const F& f, bool shared) {
  if (!type.holds_nodes) return;
  if (type.kind == Kind::ref) {
    if (const Node* node = node_at(value)) f(Step{Step::Is::child, {node, shared}});
  } else if (type.kind == Kind::record) {
    steps_of_record(type, value, f, shared);
  } else if (type.kind == Kind::unordered) {
    steps_of_unordered(type, value, f, shared);
  } else if (type.kind == Kind::choice) {
    const AnyView held = held_by(type, value);
    steps_of(*held.type, held.data, f, shared);
  } else {
    const Contents list = type.contents(value);
    each_element(type, value, list,
                 [&](const void* element) { steps_of(element_type(type), element, f, shared || list.is_shared); });
  }
}

}  // namespace congru::detail

namespace congru::reflect {

/// A node's own fields, as a record.
inline AnyView fields_of(const Node& node) { return {type_of(node).fields, &node}; }

/// Calls `f(const Step&)` for each step of a value. It does not enter the nodes that it meets.
template <class F>
void each_step(AnyView value, const F& f) {
  detail::steps_of(*value.type, value.data, f, false);
}
template <std::derived_from<Node> T, class F>
[[gnu::always_inline]] inline void each_step(const T& node, const F& f) {
  if (type_of(node).fields.holds_nodes) detail::steps_of_record(type_of(node).fields, &node, f, false);
}

/// The definitions that a recursive scope binds as it opens. They are those that stand directly in it, at any depth of
/// open nodes and structs, in order. A variable comes once, and is `assigned` nothing if its definitions disagree.
inline std::vector<Step> forward_definitions(const Step& open_scope) {
  return detail::definitions_among(detail::direct_steps(open_scope));
}

/// Whether a node has a definition that is still in force after it, if it stands in a scope. O(1).
inline bool is_open(const Node& node) { return detail::summary_of(node).is_open; }

}  // namespace congru::reflect

namespace congru::detail {

using reflect::each_step;
using reflect::fields_of;
using reflect::forward_definitions;
using reflect::is_open;

}  // namespace congru::detail
