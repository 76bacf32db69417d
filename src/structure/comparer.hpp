#pragma once

#include <congru/structure/equal.hpp>

#include "structure/scopes.hpp"

namespace congru::detail {

/// The variables of a binder field, in order.
std::vector<const Node*> variables_of(const Field& binder, const void* record);

/// Decides structural equality under a pairing of bound variables. Results for shared nodes are
/// remembered from one call to the next.
class Comparer {
 public:
  enum class Side : std::uint8_t { left, right };
  /// `all` suits a caller that will ask about the subterms of what it has just compared.
  enum class Remember : std::uint8_t { shared, all };

  explicit Comparer(Remember remember = Remember::shared) : remember_(remember) {}

  bool equal(const FieldType& type, const void* a, const void* b);

  /// Takes each pair of equal elements out of two lists. The rest keep their order.
  void cancel_equal(const FieldType& type, std::vector<const void*>& left, std::vector<const void*>& right);

  /// Makes two variables correspond.
  void bind(const Node& a, const Node& b);
  /// The same, after checking that they are variables. Returns whether their own fields are equal.
  bool pair(const VariablePair& variables);
  /// Binds a variable of one side. It corresponds to those of the other that are bound to the same `token`.
  void bind_one(Side side, const Node& variable, const void* token);
  /// Whether a variable of the left side stands for that node of the right, whatever their own fields are.
  [[nodiscard]] bool corresponds(const Node& a, const Node& b) const {
    const std::uint64_t binding = left_.binding(a);
    return binding == right_.binding(b) && (binding != 0 || &a == &b);
  }
  void restore(std::size_t depth);
  [[nodiscard]] std::size_t depth() const { return left_.depth(); }

  /// Names a pair of nodes in the current scopes.
  using Key = std::tuple<const Node*, const Node*, std::uint64_t, std::uint64_t>;
  Key key(const Node& a, const Node& b) { return {&a, &b, left_.view(a), right_.view(b)}; }

  /// Equal values have the same sort key in the current scopes.
  [[nodiscard]] std::uint64_t sort_key(Side side, const FieldType& type, const void* value) const;

 private:
  enum class Op : std::uint8_t {
    nodes,
    fields,  // Of a variable at its binder.
    pair,
    multiset,
    binder,
    bind,
    // The rest are markers, which also matter when a failure unwinds the stack.
    restore,
    remember,
    choice,
  };
  struct Task {
    Op op;
    bool shared;
    union {
      const FieldType* type;
      const Field* field;
      std::size_t depth;
    };
    const void* a;
    const void* b;
  };
  /// Elements whose sort keys tie. The last on the left is being tried against `candidate` on the right.
  /// Equality is transitive, so a pairing that works is never undone.
  struct Choice {
    const FieldType* type;
    std::vector<const void*> left;
    std::vector<const void*> right;
    std::size_t candidate = 0;  // Counted from the back. Zero before the first try.
  };
  using Keyed = std::vector<std::pair<std::uint64_t, const void*>>;

  [[nodiscard]] bool is_remembered(const Node& a, const Node& b, bool shared) const {
    return remember_ == Remember::all || Child{&a, shared}.may_recur() || Child{&b, shared}.may_recur();
  }

  bool run(bool expanded);
  bool step(const Task& task);
  bool backtrack();

  // These compare what they can at once, and push tasks for the rest.
  bool expand(const FieldType& type, const void* a, const void* b, bool shared);
  bool expand_fields(Fields fields, const void* a, const void* b, bool shared);
  bool expand_nodes(const Node& a, const Node& b, bool remember);
  bool expand_pair(const Field* fields, const void* a, const void* b, bool shared);
  bool expand_multiset(const FieldType& type, const void* a, const void* b, bool shared);
  bool expand_runs(const FieldType& type, std::span<Keyed::value_type> a, std::span<Keyed::value_type> b, bool shared,
                   bool refine);
  bool expand_binder(const Field* binder, const void* a, const void* b, bool shared);
  bool try_next_candidate();

  Remember remember_;
  int at_once_ = 24;  // How many more levels of nodes may be compared by a call, which is faster than a task.
  Scopes left_;
  Scopes right_;
  std::vector<Task> tasks_;
  std::vector<Choice> choices_;
  std::vector<Key> pending_;
  Map<Key, bool> known_;
};

}  // namespace congru::detail
