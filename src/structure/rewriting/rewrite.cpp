#include <congru/reflect/fold.hpp>
#include <congru/structure/print.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

#include "structure/equality/term_table.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru::detail {
namespace {

constinit thread_local Copies* innermost_copies = nullptr;

constexpr auto keep_identity = [](const Node& node) {
  return has_identity(type_of(node)) ? std::optional(Ref<>()) : std::nullopt;
};

/// The nodes with carried values that `merge_equal` drops, under the equal node that it keeps.
class MergedNodes {
 public:
  void add(const Node& kept, const Node& dropped) { dropped_[&kept].push_back(ref_to(dropped)); }

  /// Rebuilds the merged term, so that each kept node has the join of its own carried values and the dropped nodes'.
  void join_all(const FieldType& type, void* value, Join join) const {
    const auto combine = [&](const Node& node, std::span<Ref<>> children) {
      Ref<> rebuilt = rebuilt_with(node, children);
      const std::vector<Ref<>>* dropped = dropped_.lookup(&node);
      if (!dropped) return rebuilt;
      return make_node(type_of(node), rebuilt ? rebuilt.get() : &node, [&](Node& copy) {
        for (const Field& field : type_of(node).fields.parts) {
          if (field.is_carried) join_field(copy, field, *dropped, join);
        }
      });
    };
    replace_children(type, value, folder<Ref<>>(keep_identity, combine).run({type, value}));
  }

 private:
  static void join_field(Node& kept, const Field& field, const std::vector<Ref<>>& dropped, Join join) {
    std::vector<const void*> values;
    if (!has_default(kept, field)) values.push_back(at(&kept, field));
    for (const Ref<>& node : dropped) {
      if (!has_default(*node, field)) values.push_back(at(node.get(), field));
    }
    if (!values.empty()) join(kept, field, values);
  }

  Memo<const Node*, std::vector<Ref<>>> dropped_;
};

}  // namespace

void rewrite(const FieldType& type, void* value, FunctionRef<Ref<>(const Node&)> replace) {
  const auto combine = [replace](const Node& node, std::span<Ref<>> children) __attribute__((always_inline)) {
    Ref<> rebuilt = rebuilt_with(node, children);
    if (type_of(node).identity == Identity::box) return rebuilt;
    const Node& current = rebuilt ? *rebuilt : node;
    Ref<> replacement = replace(current);
    if (!replacement) return rebuilt;
    carry(current, replacement);
    return replacement;
  };
  replace_children(type, value, folder<Ref<>>(no_shortcut, combine).run({type, value}));
}

void merge_equal(const FieldType& type, void* value, const Join* join) {
  TermTable table;
  MergedNodes merged;
  const auto combine = [&](const Node& node, std::span<Ref<>> children) {
    Ref<> rebuilt = rebuilt_with(node, children);
    // Equality does not see which wildcard stands where, and a pattern does.
    if (summary_of(node).has_wildcard) return rebuilt;
    const TermTable::Lifetime lifetime = rebuilt ? TermTable::Lifetime::unknown : TermTable::Lifetime::outlives_table;
    const Node& current = rebuilt ? *rebuilt : node;
    const Node& first = table.term(table.add_alone(current, lifetime));
    if (&first == &current) return rebuilt;
    if (join && carries_something(current)) merged.add(first, current);
    return ref_to(first);
  };
  replace_children(type, value, folder<Ref<>>(keep_identity, combine).run({type, value}));
  if (join) merged.join_all(type, value, *join);
}

Ref<> replace_children(const Node& node, std::span<Ref<>> children) {
  std::size_t count = 0;
  each_child(node, [&](Child /*child*/) { ++count; });
  if (count != children.size()) {
    throw Error("this " + type_of(node).name + " has " + std::to_string(count) + " children, not " +
                std::to_string(children.size()));
  }
  Ref<> copy = changed_copy(node, children, Null::is_stored);
  if (!copy) copy = ref_to(node);
  return has_identity(type_of(node)) && count != 0 ? Copies::one_for(node, std::move(copy)) : std::move(copy);
}

Copies::Copies() noexcept : outer_(std::exchange(innermost_copies, this)) {}

Copies::~Copies() { innermost_copies = outer_; }

Ref<> Copies::one_for(const Node& original, Ref<> copy) {
  if (!innermost_copies) return copy;
  const Ref<>& first = innermost_copies->by_original_.get_or_set(&original, {ref_to(original), copy}).second;
  if (first == copy || structural_equal(fields_of(*first), fields_of(*copy), {})) return first;
  throw Error("fold_tree: " + to_string(ref_to(original), 80) +
              " is rebuilt in two ways, which would part it from its uses; use mutate");
}

}  // namespace congru::detail
