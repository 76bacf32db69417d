#include <congru/reflect/fold.hpp>
#include <congru/structure/print.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

#include "structure/equality/term_table.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru::detail {
namespace {

constinit thread_local Copies* innermost_copies = nullptr;

/// What `merge_equal` leaves as it is. Plain data is no subterm, and to merge it would rebuild every map that has some.
struct Unmerged {
  static constexpr bool skips_plain_data = true;

  std::optional<Ref<>> operator()(const Node& node) const {
    return has_identity(type_of(node)) || !may_hold(node, all_types) ? std::optional(Ref<>()) : std::nullopt;
  }
};
constexpr Unmerged unmerged;

/// It keeps only the children that change, so what stays costs a visit and nothing more.
class Rewriter {
 public:
  Rewriter(TypeMask wanted, FunctionRef<Ref<>(const Node&)> replace) : wanted_(wanted), replace_(replace) {}

  void run(const FieldType& type, void* value) {
    std::uint32_t index = 0;
    each_child(type, value,
               [&](Child child) { start(*child.node, {0, index++}, type.kind != Kind::ref && child.may_recur()); });
    for (Task task{}; agenda_.next(task);)
      task.first_change == unvisited ? visit(*task.node, task.position, task.may_recur) : finish(task);
    replace_children(type, value, changes_.from(0));
  }

 private:
  static constexpr std::uint32_t unvisited = ~std::uint32_t{0};
  struct Task {
    const Node* node;
    Position position;
    std::uint32_t first_change;
    bool may_recur;
  };

  [[gnu::always_inline]] void start(const Node& node, Position position, bool may_recur) {
    if (!may_hold(node, wanted_)) return;
    agenda_.may_call() ? visit(node, position, may_recur) : agenda_.defer({&node, position, unvisited, may_recur});
  }

  [[gnu::always_inline]] void visit(const Node& node, Position position, bool may_recur) {
    if (may_recur && !seen_.insert(node)) {
      if (const Ref<>* result = results_.lookup(&node)) changes_.push({position, *result});
    } else if (type_of(node).fields.holds_nodes) {
      descend(node, position, may_recur);
    } else {
      leave(node, nullptr, position, may_recur);
    }
  }

  void descend(const Node& node, Position position, bool may_recur) {
    const auto first_change = static_cast<std::uint32_t>(changes_.size());
    {
      const Agenda<Task>::Call call(agenda_);
      each_held(node, skip_plain_data, [this](Child child, Position inner) __attribute__((always_inline)) {
        start(*child.node, inner, child.may_recur());
      });
    }
    if (agenda_.is_behind()) return agenda_.defer({&node, position, first_change, may_recur});
    finish({&node, position, first_change, may_recur});
  }

  [[gnu::always_inline]] void finish(const Task& task) {
    Ref<> rebuilt;
    if (changes_.size() != task.first_change) {
      rebuilt = changed_copy(*task.node, changes_.from(task.first_change));
      changes_.cut_to(task.first_change);
    }
    leave(*task.node, std::move(rebuilt), task.position, task.may_recur);
  }

  /// `result` is the node with its new children, or null if it has none.
  [[gnu::always_inline]] void leave(const Node& node, Ref<> result, Position position, bool may_recur) {
    const Node& current = result ? *result.get() : node;
    if (Ref<> replacement = (type_of(node).bit & wanted_) != 0 ? replace_(current) : nullptr) {
      carry(current, replacement);
      result = std::move(replacement);
    }
    if (!result || result.get() == &node) return;
    if (may_recur) remember(node, result);
    changes_.push({position, std::move(result)});
  }

  [[gnu::noinline]] void remember(const Node& node, const Ref<>& result) { results_[&node] = result; }

  TypeMask wanted_;
  FunctionRef<Ref<>(const Node&)> replace_;
  Agenda<Task> agenda_;
  Stack<NewChild> changes_;  // For the children of the open nodes.
  SeenNodes seen_;
  Memo<const Node*, Ref<>> results_;  // For those of them that have changed.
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
    replace_children(type, value, folder<Ref<>>(unmerged, combine).run({type, value}));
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

void rewrite(const FieldType& type, void* value, TypeMask wanted, FunctionRef<Ref<>(const Node&)> replace) {
  Rewriter(wanted, replace).run(type, value);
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
  replace_children(type, value, folder<Ref<>>(unmerged, combine).run({type, value}));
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
