#include "structure/diff/difference.hpp"

#include <fmt/format.h>

#include "structure/text/layout.hpp"

namespace congru {
namespace detail {

struct PathStep : Node {
  Ref<> parent;
  std::string text;
  std::size_t depth = 0;
  CONGRU_NODE("congru.PathStep", parent, text, depth);
};

namespace {

/// The layout of what a variant or a `Value` holds, which its text may not show.
std::string held_layout(AnyView value) {
  while (value.type->kind == Kind::choice) value = held_by(*value.type, value.data);
  const Node* node = value.type->kind == Kind::ref ? node_at(value.data) : nullptr;
  return signature(node && type_of(*node).identity == Identity::box ? type_of(*node).fields.parts[0].type
                                                                    : *value.type);
}

void describe_side(const FieldType& type, const void* value, std::string& text, Ref<>& node) {
  if (!value) return;
  // A node with a text of its own knows what its payload means.
  const bool is_explained = type.kind == Kind::bytes && node && type_of(*node).hooks.text;
  text = brief_text(is_explained ? AnyView(node) : AnyView(type, value));
  if (type.kind == Kind::ref && node_at(value)) node = ref_to(*node_at(value));
}

}  // namespace

Difference describe_difference(Difference found, const FieldType& type, const void* a, const void* b) {
  describe_side(type, a, found.left, found.left_node);
  describe_side(type, b, found.right, found.right_node);
  if (found.left == found.right && a && b && held_layout({type, a}) != held_layout({type, b})) {
    found.left += " of type " + held_layout({type, a});
    found.right += " of type " + held_layout({type, b});
  }
  return found;
}

}  // namespace detail

Path Path::then(std::string_view step) const {
  Path longer;
  longer.last_ = step.empty() ? last_ : make<detail::PathStep>(last_, std::string(step), depth() + 1);
  return longer;
}

std::size_t Path::depth() const { return last_ ? last_.as<detail::PathStep>()->depth : 0; }

std::string Path::str(std::size_t last_steps) const {
  std::vector<std::string_view> steps;
  for (const auto* step = last_.as<detail::PathStep>(); step && steps.size() < last_steps;
       step = step->parent.as<detail::PathStep>()) {
    steps.push_back(step->text);
  }
  std::string text;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (!text.empty() && !step->starts_with('[')) text += '.';
    text += *step;
  }
  return text;
}

std::string Difference::str() const {
  const std::string place = path.str();
  const std::string prefix = place.empty() ? "" : place + ": ";
  if (kind != Kind::changed) return prefix + (kind == Kind::added ? "added " + right : "removed " + left);
  return fmt::format("{}{} -> {}{}", prefix, left, left == right ? "another " : "", right);
}

}  // namespace congru
