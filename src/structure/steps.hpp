// A node's children, together with the scopes that they stand in.
#pragma once

#include "core/fields.hpp"

namespace congru::detail {

/// One event in reading a node from left to right. All but `end_scope` follow the order of `each_child`.
struct Step {
  enum class Kind : std::uint8_t {
    child,
    ignored_child,
    declare,    ///< A binder's variable. Its own fields are read first, and it is bound from then on.
    end_scope,  ///< The latest variable that is still bound goes out of scope.
  };
  Kind kind;
  Child child;
};

template <class F>
void each_step(const FieldType& type, const void* value, const F& f, bool shared = false,
               Step::Kind kind = Step::Kind::child);

template <class F>
void each_field_step(Fields fields, const void* record, const F& f, bool shared, Step::Kind kind) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    const void* value = at(record, field);
    if (field.role != Role::binder || kind == Step::Kind::ignored_child) {
      each_step(field.type, value, f, shared, field.role == Role::ignored ? Step::Kind::ignored_child : kind);
      continue;
    }
    each_step(field.type, value, f, shared, Step::Kind::declare);
    each_field_step(fields.subspan(i + 1, field.scope), record, f, shared, kind);
    each_step(field.type, value, f, shared, Step::Kind::end_scope);
    i += field.scope;
  }
}

template <class F>
void each_step(const FieldType& type, const void* value, const F& f, bool shared, Step::Kind kind) {
  if (!type.holds_nodes) return;
  if (type.kind == Kind::ref) {
    if (const Node* node = node_at(value)) f(Step{kind, {node, shared}});
  } else if (type.kind == Kind::record) {
    each_field_step(type.parts, value, f, shared, kind);
  } else {
    shared = shared || shares_storage(type, value);
    each_part(type, value,
              [&](const FieldType& part, const void* address) { each_step(part, address, f, shared, kind); });
  }
}

template <class F>
void each_step(const Node& node, const F& f) {
  each_step(type_of(node).fields, &node, f);
}

}  // namespace congru::detail
