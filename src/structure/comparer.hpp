#pragma once

#include <congru/structure/equal.hpp>

#include "structure/pairing.hpp"

namespace congru::detail {

/// The addresses of the handles in a field that defines variables.
std::vector<const void*> handles_of(const FieldType& definition, const void* value);

/// Decides structural equality under a pairing of bound variables. Results for shared nodes are
/// remembered from one call to the next.
class Comparer : public Pairing {
 public:
  /// `all` suits a caller that will ask about the subterms of what it has just compared.
  enum class Remember : std::uint8_t { shared, all };
  /// The same for two nodes exactly if they are equal on their own.
  using Numbers = Map<const Node*, std::uint32_t>;

  explicit Comparer(Remember remember = Remember::shared, const Numbers* numbers = nullptr)
      : remember_(remember), numbers_(numbers) {}

  /// It leaves the pairing as it was.
  bool equal(const FieldType& type, const void* a, const void* b);
  bool equal(const Node& a, const Node& b);
  /// The same, but if they are equal, what they define for an open scope stays paired.
  bool advance(const FieldType& type, const void* a, const void* b);

  /// Takes each pair of equal elements out of two lists. The rest keep their order.
  void cancel_equal(const FieldType& type, std::vector<const void*>& left, std::vector<const void*>& right);

  /// As `bind`, after checking that they are variables. Returns whether their own fields are equal.
  bool pair(const VariablePair& variables);

  /// How many pairs it has a result for.
  [[nodiscard]] std::size_t remembered() const { return known_.size(); }

  /// Two nodes of one type that stand for these, or nulls if their types differ. Boxes of one layout do not differ.
  std::pair<const Node*, const Node*> of_one_type(const Node& a, const Node& b);

 private:
  enum class Op : std::uint8_t {
    nodes,
    fields,  // Of a variable at its definition.
    pair,
    multiset,
    definition,
    bind,
    open_scope,
    close_scope,
    // The rest are markers, which also matter when a failure unwinds the stack.
    remember,
    choice,
  };
  struct Task {
    Op op;
    bool shared = false;
    union {
      const FieldType* type = nullptr;
      const Field* field;
    };
    const void* a = nullptr;
    const void* b = nullptr;
  };
  /// Elements whose sort keys tie. The last on the left is being tried against `candidate` on the right.
  /// Equality is transitive, so a pairing that works is never undone.
  struct Choice {
    const FieldType* type;
    Mark mark;
    std::vector<const void*> left;
    std::vector<const void*> right;
    std::size_t candidate = 0;  // Counted from the back. Zero before the first try.
  };
  using Keyed = std::vector<std::pair<std::uint64_t, const void*>>;

  [[nodiscard]] bool is_remembered(const Node& a, const Node& b, bool shared) const {
    return remember_ == Remember::all || Child{&a, shared}.may_recur() || Child{&b, shared}.may_recur();
  }
  std::optional<bool> by_numbers(const Node& a, const Node& b, bool renamed);

  bool run(bool expanded);
  bool step(const Task& task);
  bool backtrack();

  // These compare what they can at once, and push tasks for the rest.
  template <class Expand>
  bool in_order(const Expand& expand);
  bool expand(const FieldType& type, const void* a, const void* b, bool shared);
  bool expand_record(const FieldType& record, const void* a, const void* b, bool shared);
  bool expand_groups(const FieldType& record, const void* a, const void* b, bool shared);
  bool expand_nodes(const Node& a, const Node& b, bool remember);
  bool expand_pair(const Field* fields, const void* a, const void* b, bool shared);
  bool expand_multiset(const FieldType& type, const void* a, const void* b, bool shared);
  bool expand_runs(const FieldType& type, std::span<Keyed::value_type> a, std::span<Keyed::value_type> b, bool shared,
                   bool refine);
  bool expand_definitions(const FieldType& type, const void* a, const void* b);
  bool try_next_candidate();

  Remember remember_;
  const Numbers* numbers_;
  int at_once_ = 24;  // How many more levels of nodes may be compared by a call, which is faster than a task.
  bool is_in_order_ = false;
  std::vector<Task> tasks_;
  std::vector<Choice> choices_;
  std::vector<Key> pending_;
  Map<Key, bool> known_;
  Map<std::pair<const Node*, const NodeType*>, Ref<>> converted_boxes_;
};

}  // namespace congru::detail
