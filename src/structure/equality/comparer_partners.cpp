// How a Comparer finds the partners of elements, variables and boxes, apart from its own walk.
#include <set>

#include "core/boxes.hpp"
#include "structure/equality/comparer.hpp"

namespace congru::detail {

std::vector<const void*> handles_of(const FieldType& definition, const void* value) {
  return definition.kind == Kind::ref ? std::vector{value} : elements_of(definition, value);
}

void Comparer::cancel_equal(const FieldType& type, Elements& left, Elements& right) {
  const Elements partners = take_partners(type, left, right);
  for (std::size_t i = 0; i < left.size(); ++i) left[i] = partners[i] ? nullptr : left[i];
  std::erase(left, nullptr);
}

Comparer::Elements Comparer::take_partners(const FieldType& type, const Elements& left, Elements& right) {
  const bool refine = left.size() > longest_unrefined_tie;
  const auto key_of = [&](Side side, const void* element) {
    return refine ? exact_key(side, type, element) : sort_key(side, type, element);
  };
  std::set<std::pair<std::uint64_t, std::size_t>> candidates;
  for (std::size_t i = 0; i < right.size(); ++i) candidates.emplace(key_of(Side::right, right[i]), i);
  Elements partners(left.size());
  for (std::size_t i = 0; i < left.size(); ++i) {
    const std::uint64_t key = key_of(Side::left, left[i]);
    for (auto it = candidates.lower_bound({key, 0}); it != candidates.end() && it->first == key; ++it) {
      if (!equal(type, left[i], right[it->second])) continue;
      partners[i] = std::exchange(right[it->second], nullptr);
      candidates.erase(it);
      break;
    }
  }
  std::erase(right, nullptr);
  return partners;
}

bool Comparer::pair(const VariablePair& variables) {
  const auto& [a, b] = variables;
  if (!a || !b || !is_variable(*a) || !is_variable(*b)) fail("only variables can be paired");
  const bool same = &type_of(*a) == &type_of(*b) && equal(type_of(*a).fields, a.get(), b.get());
  bind(*a, *b);
  return same;
}

std::pair<const Node*, const Node*> Comparer::of_one_type(const Node& a, const Node& b) {
  if (&type_of(a) == &type_of(b)) return {&a, &b};
  if (!are_boxes_of_one_layout(type_of(a), type_of(b))) return {};
  const NodeType& type = generic_box(type_of(a));
  const auto converted = [&](const Node& box) {
    if (!converted_boxes_.contains({&box, &type})) converted_boxes_.set({&box, &type}, convert_box(box, type));
    return converted_boxes_.at({&box, &type}).get();
  };
  return {converted(a), converted(b)};
}

}  // namespace congru::detail
