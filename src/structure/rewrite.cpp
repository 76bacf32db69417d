#include <congru/reflect/fold.hpp>
#include <congru/structure/numbering.hpp>
#include <congru/structure/rewrite.hpp>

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
  TermNumbering numbering;
  const auto keep_identity = [](const Node& node) {
    return has_identity(type_of(node)) ? std::optional(ref_to(node)) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<Ref<>> children) {
    Ref<> rebuilt = rebuilt_with(node, children);
    // Equality does not see which wildcard stands where, and a pattern does.
    return summary_of(node).has_wildcard ? rebuilt : numbering.term(numbering.number_alone(*rebuilt));
  };
  Map<const Node*, Ref<>> memo;
  std::vector<Ref<>> results;
  each_child(type, value, [&](Child child) { results.push_back(fold(child, memo, keep_identity, combine)); });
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
