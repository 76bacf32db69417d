#include <congru/structure/equal.hpp>
#include <congru/structure/rewrite.hpp>

#include "structure/fold.hpp"
#include "structure/free_variables.hpp"

namespace congru::detail {

void rewrite(const FieldType& type, void* value, FunctionRef<Ref<>(const Node&)> replace) {
  const auto descend = [](const Node& /*node*/) { return std::optional<Ref<>>(); };
  const auto combine = [&](const Node& node, std::span<Ref<>> children) {
    Ref<> rebuilt = rebuilt_with(node, children);
    Ref<> replacement = type_of(node).identity == Identity::box ? nullptr : replace(*rebuilt);
    return replacement ? replacement : rebuilt;
  };
  Map<const Node*, Ref<>> memo;
  std::vector<Ref<>> results;
  each_child(type, value, [&](Child child) { results.push_back(fold(child, memo, descend, combine)); });
  replace_children(type, value, results);
}

void merge_equal(const FieldType& type, void* value) {
  // A binder's hash is blind to its free variables. Without their hash beside it, two deep nests of binders
  // that are alike would be compared to the bottom at every level.
  struct Merged {
    Ref<> node;
    FreeSet free;
  };
  StructuralSet<std::pair<std::uint64_t, Ref<>>> representatives;
  const auto keep_identity = [](const Node& node) -> std::optional<Merged> {
    if (!has_identity(type_of(node))) return std::nullopt;
    Merged merged{ref_to(node), {}};
    if (is_variable(node)) merged.free.insert(&node);
    return merged;
  };
  std::vector<Ref<>> nodes;
  std::vector<FreeSet> sets;
  const auto combine = [&](const Node& node, std::span<Merged> children) {
    nodes.clear();
    sets.clear();
    for (Merged& child : children) {
      nodes.push_back(std::move(child.node));
      sets.push_back(std::move(child.free));
    }
    FreeSet free = FreeSet::of_parent(node, sets);
    Ref<> rebuilt = rebuilt_with(node, nodes);
    // Equality does not see which wildcard stands where, and a pattern does.
    if (!summary_of(node).has_wildcard) rebuilt = representatives.representative({free.hash, rebuilt}).second;
    return Merged{std::move(rebuilt), std::move(free)};
  };
  Map<const Node*, Merged> memo;
  std::vector<Ref<>> results;
  each_child(type, value, [&](Child child) { results.push_back(fold(child, memo, keep_identity, combine).node); });
  replace_children(type, value, results);
}

Ref<> replace_children(const Node& node, std::span<Ref<>> children) {
  std::size_t count = 0;
  each_child(node, [&](Child /*child*/) { ++count; });
  if (count != children.size()) {
    throw Error("this " + type_of(node).name + " has " + std::to_string(count) + " children, not " +
                std::to_string(children.size()));
  }
  return rebuilt_with(node, children);
}

}  // namespace congru::detail
