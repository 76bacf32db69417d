// Reading a match, and building a term from it.
#include <algorithm>

#include "structure/matching/fitting.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru {
namespace detail {
namespace {

using Is = Pattern::Is;

void fill_value(const Match& match, const Pattern& shape, const FieldType& type, void* value);

void fill_record(const Match& match, const Pattern& shape, const FieldType& record, void* value) {
  for (std::size_t i = 0; i < record.parts.size(); ++i) {
    if (record.parts[i].is_required && shape->parts[i].is_anything())
      throw Error(to_string(shape) + " leaves out the field " + record.parts[i].name + ", which has no default");
    fill_value(match, shape->parts[i], record.parts[i].type, at(value, record.parts[i]));
  }
}

void fill_list(const Match& match, const Pattern& shape, const FieldType& list, void* value) {
  const FieldType& type = element_type(list);
  list.clear(value);
  for (const Pattern& part : shape->parts) {
    if (part->is != Is::rest) {
      list.append(value, [&](void* element) { fill_value(match, part, type, element); });
      continue;
    }
    const Capture& rest = captured_by(match).of(part);
    for (std::size_t i = 0; i < rest.count; ++i)
      list.append(value,
                  [&](void* element) { assign(type, element, captured_by(match).element(rest, i), Enums::by_number); });
  }
}

void fill_value(const Match& match, const Pattern& shape, const FieldType& type, void* value) {
  if (shape.is_anything()) return;
  if (type.kind == Kind::ref) return store_node(type, value, match.fill(shape));
  if (shape->is == Is::literal) {
    assign(type, value, {*shape->type, shape->literal.get()}, Enums::by_number);
    return renew(type, value, *captured_by(match).root);
  }
  if (shape->is == Is::both) return fill_value(match, shape->parts[0], type, value);
  if (shape->is == Is::alternative)
    return fill_value(match, shape->parts[0], type.parts[shape->index].type, type.emplace(value, shape->index));
  if (shape->is == Is::parts && type.kind == Kind::list) return fill_list(match, shape, type, value);
  if (shape->is == Is::parts) {
    if (type.defaults) assign(type, value, {type, type.defaults.get()}, Enums::by_number);
    return fill_record(match, shape, type, value);
  }
  const Capture& capture = captured_by(match).of(shape);
  assign(type, value, {*capture.type, capture.data}, Enums::by_number);
}

}  // namespace

const Capture& Captured::of(const Pattern& hole) const {
  const Capture* capture = std::ranges::find(captures, hole.get(), &Capture::hole);
  if (capture == captures.end()) fail("that hole is not in the pattern that matched");
  return *capture;
}

std::vector<const Node*> Captured::matched() const {
  std::vector<const Node*> nodes;
  for (const Capture& capture : captures) {
    if (capture.hole == &for_finish) nodes.push_back(static_cast<const Node*>(capture.data));
  }
  return nodes;
}

AnyView Captured::element(const Capture& rest, std::size_t index) const {
  return {*rest.type, rest.data ? at(rest.data, index * rest.type->size) : scattered[rest.first_scattered + index]};
}

}  // namespace detail

std::vector<AnyView> Match::values(const Pattern& hole_or_rest) const {
  const detail::Capture& capture = captured_.of(hole_or_rest);
  std::vector<AnyView> taken;
  for (std::size_t i = 0; capture.type && i < capture.count; ++i) taken.push_back(captured_.element(capture, i));
  return taken;
}

Ref<> Match::fill(const Pattern& shape) const {
  using Is = Pattern::Is;
  if (shape->is == Is::node) {
    Ref<> filled = make_node(*shape->node_type, nullptr,
                             [&](Node& node) { detail::fill_record(*this, shape, shape->node_type->fields, &node); });
    return shape->finish ? shape->finish(*filled, captured_.matched()) : filled;
  }
  if (shape->is == Is::both) return fill(shape->parts[0]);
  if (shape->is == Is::hole && !shape->type) return ref_to(detail::view_as<Node>(captured_.of(shape).data));
  if (shape->is != Is::literal || shape->type->kind != Kind::ref)
    throw Error(to_string(shape) + " stands for no one term");
  Ref<> literal(detail::node_at(shape->literal.get()));
  detail::renew(*shape->type, &literal, *captured_.root);
  return literal;
}

}  // namespace congru
