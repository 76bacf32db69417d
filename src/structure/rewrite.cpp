#include <congru/reflect/fold.hpp>
#include <congru/structure/rewrite.hpp>

#include "structure/term_table.hpp"

namespace congru::detail {

void rewrite(const FieldType& type, void* value, FunctionRef<Ref<>(const Node&)> replace) {
  const auto combine = [replace](const Node& node, std::span<Ref<>> children) __attribute__((always_inline)) {
    Ref<> rebuilt = rebuilt_with(node, children);
    if (type_of(node).identity == Identity::box) return rebuilt;
    if (!rebuilt) return replace(node);
    Ref<> replacement = replace(*rebuilt);
    return replacement ? std::move(replacement) : std::move(rebuilt);
  };
  replace_children(type, value, folder<Ref<>>(no_shortcut, combine).run({type, value}));
}

void merge_equal(const FieldType& type, void* value) {
  TermTable table;
  const auto keep_identity = [](const Node& node) {
    return has_identity(type_of(node)) ? std::optional(Ref<>()) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<Ref<>> children) {
    Ref<> rebuilt = rebuilt_with(node, children);
    // Equality does not see which wildcard stands where, and a pattern does.
    if (summary_of(node).has_wildcard) return rebuilt;
    const TermTable::Lifetime lifetime = rebuilt ? TermTable::Lifetime::unknown : TermTable::Lifetime::outlives_table;
    const Node& first = table.term(table.add_alone(rebuilt ? *rebuilt : node, lifetime));
    return &first == &node ? nullptr : &first == rebuilt.get() ? std::move(rebuilt) : ref_to(first);
  };
  replace_children(type, value, folder<Ref<>>(keep_identity, combine).run({type, value}));
}

Ref<> replace_children(const Node& node, std::span<Ref<>> children) {
  std::size_t count = 0;
  each_child(node, [&](Child /*child*/) { ++count; });
  if (count != children.size()) {
    throw Error("this " + type_of(node).name + " has " + std::to_string(count) + " children, not " +
                std::to_string(children.size()));
  }
  Ref<> copy = changed_copy(node, children, Null::is_stored);
  return copy ? std::move(copy) : ref_to(node);
}

}  // namespace congru::detail
