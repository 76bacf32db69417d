// Reading a match, and building a term from it.
#include <algorithm>
#include <congru/core/value.hpp>

#include "structure/matching/arithmetic.hpp"
#include "structure/matching/fitting.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru {
namespace detail {
namespace {

class Filler {
 public:
  /// Arithmetic has no result, or a number does not fit its place.
  struct Undefined {};

  explicit Filler(const Match& match)
      : match_(captured_by(match)), root_(roots_in(*match_.root).empty() ? *match_.root : match.root()) {}

  Ref<> term(const Pattern& shape) {
    switch (shape->is) {
      case Is::node:
        return node(shape);
      case Is::maybe:
        return is_present(shape) ? term(shape->parts[0]) : nullptr;
      case Is::both:
      case Is::view:
        return term(shape->parts[0]);
      default:
        break;
    }
    if (shape->is == Is::either && shape->type) return term(shape->parts[0]);
    if (shape->is == Is::hole && !shape->type) return Ref<>(static_cast<const Node*>(match_.of(shape).data));
    if (shape->is != Is::literal || shape->type->kind != Kind::ref)
      throw Error(to_string(shape) + " stands for no one term");
    Ref<> literal(node_at(shape->literal.get()));
    renew(*shape->type, &literal, root_);
    return literal;
  }

 private:
  using Is = Pattern::Is;

  /// A pattern that stands in several places is built once.
  Ref<> node(const Pattern& shape) {
    const Capture* matched = std::ranges::find(match_.captures, shape.get(), &Capture::hole);
    if (shape->is_one_value && matched != match_.captures.end()) return Ref<>(static_cast<const Node*>(matched->data));
    for (const auto& [known, built] : built_) {
      if (known == shape.get()) return built;
    }
    Ref<> filled =
        make_node(*shape->node_type, nullptr, [&](Node& node) { record(shape, shape->node_type->fields, &node); });
    if (shape->finish) filled = shape->finish(*filled, match_.matched());
    if (!filled) throw Undefined();
    built_.push({shape.get(), filled});
    return filled;
  }

  [[nodiscard]] bool is_present(const Pattern& shape) const {
    const Capture* capture = std::ranges::find(match_.captures, shape.get(), &Capture::hole);
    if (capture != match_.captures.end()) return capture->is != Capture::Is::nothing || shape->is == Is::rest;
    return std::ranges::all_of(shape->parts,
                               [&](const Pattern& part) { return part->is == Is::maybe || is_present(part); });
  }

  void record(const Pattern& shape, const FieldType& type, void* value) {
    for (std::size_t i = 0; i < type.parts.size(); ++i) {
      if (type.parts[i].is_required && shape->parts[i].is_anything())
        throw Error(to_string(shape) + " leaves out the field " + type.parts[i].name + ", which has no default");
      fill(shape->parts[i], type.parts[i].type, at(value, type.parts[i]));
    }
  }

  void list(const Pattern& shape, const FieldType& type, void* value) {
    const FieldType& element = element_type(type);
    std::size_t absent = 0;  // Optional operands keep their positions, if a later one is there.
    type.clear(value);
    for (const Pattern& part : shape->parts) {
      if (part->is == Is::maybe && !is_present(part)) {
        absent += element.kind == Kind::ref ? 1 : 0;
        continue;
      }
      for (; absent != 0 && part->is == Is::maybe; --absent) type.append(value, [](void* /*null*/) {});
      absent = 0;
      if (part->is != Is::rest) {
        type.append(value, [&](void* slot) { fill(part, element, slot); });
        continue;
      }
      const Capture& rest = match_.of(part);
      for (std::size_t i = 0; i < rest.count; ++i)
        type.append(value, [&](void* slot) { assign(element, slot, match_.element(rest, i), Enums::by_number); });
    }
  }

  void map(const Pattern& shape, const FieldType& type, void* value) {
    const std::vector<Field>& fields = element_type(type).parts;
    type.clear(value);
    for (std::size_t i = 0; i < shape->parts.size(); i += 2) {
      if (!is_present(shape->parts[i + 1])) continue;
      type.append(value, [&](void* entry) {
        fill(shape->parts[i], fields[0].type, at(entry, fields[0]));
        fill(shape->parts[i + 1], fields[1].type, at(entry, fields[1]));
      });
    }
  }

  void fill(const Pattern& shape, const FieldType& type, void* value) {
    if (shape.is_anything()) return;
    if (type.kind == Kind::ref) return store_node(type, value, term(shape));
    switch (shape->is) {
      case Is::literal:
        assign(type, value, {*shape->type, shape->literal.get()}, Enums::by_number);
        return renew(type, value, root_);
      case Is::both:
      case Is::either:
        return fill(shape->parts[0], type, value);
      case Is::maybe:
        return fill(is_present(shape) ? shape->parts.front() : shape->parts.back(), type, value);
      case Is::alternative:
        return fill(shape->parts[0], type.parts[shape->index].type, type.emplace(value, shape->index));
      case Is::entries:
        return map(shape, type, value);
      case Is::parts:
        if (type.kind == Kind::list) return list(shape, type, value);
        if (type.defaults) assign(type, value, {type, type.defaults.get()}, Enums::by_number);
        return record(shape, type, value);
      case Is::computed:
        if (!store_result(match_, shape, type, value)) throw Undefined();
        return;
      default:
        const Capture& capture = match_.of(shape);
        if (!capture.data) throw Undefined();
        assign(type, value, {*capture.type, capture.data}, Enums::by_number);
    }
  }

  const Captured& match_;
  const Node& root_;
  Stack<std::pair<const Pattern::Data*, Ref<>>, 8> built_;
};

}  // namespace

const Capture& Captured::of(const Pattern& hole) const {
  const Capture* capture = std::ranges::find(captures, hole.get(), &Capture::hole);
  if (capture == captures.end()) fail("that hole is not in the pattern that matched");
  return *capture;
}

std::vector<const Node*> Captured::matched() const {
  std::vector<const Node*> nodes;
  for (const Capture& capture : captures) {
    if (capture.is == Capture::Is::finished) nodes.push_back(static_cast<const Node*>(capture.data));
  }
  return nodes;
}

AnyView Captured::element(const Capture& rest, std::size_t index) const {
  return {*rest.type, rest.data ? at(rest.data, index * rest.type->size) : scattered[rest.first_scattered + index]};
}

Ref<> box_of_roots(Array<Ref<>> roots) { return roots.empty() ? nullptr : make<Box<Array<Ref<>>>>(std::move(roots)); }

std::span<const Ref<>> roots_in(const Node& node) {
  const auto* box = type_of(node).identity == Identity::box ? as<Box<Array<Ref<>>>>(node) : nullptr;
  return box ? std::span(box->items) : std::span<const Ref<>>();
}

Surroundings& Captured::place() const {
  if (!surroundings) fail("only a match in a rule, or from a Cursor, knows its uses and its environment");
  return *surroundings;
}

}  // namespace detail

std::vector<AnyView> Match::values(const Pattern& hole_or_rest) const {
  const detail::Capture& capture = captured_.of(hole_or_rest);
  std::vector<AnyView> taken;
  for (std::size_t i = 0; capture.type && i < capture.count; ++i) taken.push_back(captured_.element(capture, i));
  return taken;
}

const Node& Match::root() const {
  if (captured_.whole) return (*captured_.whole)();
  const std::span<const Ref<>> several = detail::roots_in(*captured_.root);
  return several.empty() ? *captured_.root : *several[0];
}

Array<Ref<>> Match::roots() const {
  const std::span<const Ref<>> several = detail::roots_in(*captured_.root);
  return several.empty() ? Array{ref_to(root())} : Array<Ref<>>(several.begin(), several.end());
}

std::size_t Match::uses(const Pattern& hole) const {
  if (!has(hole)) return 0;
  if (!node(hole)) detail::fail("uses() takes a hole for one node");
  return uses(*node(hole));
}

Ref<> Match::fill(const Pattern& shape) const {
  try {
    return detail::Filler(*this).term(shape);
  } catch (const detail::Filler::Undefined&) {
    return nullptr;
  }
}

}  // namespace congru
