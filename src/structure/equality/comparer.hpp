#pragma once

#include <congru/structure/equal.hpp>

#include "structure/equality/pairing.hpp"

namespace congru::detail {

/// Trying every pairing is quadratic, so longer ties are first split by `exact_key`.
inline constexpr std::size_t longest_unrefined_tie = 8;

/// The addresses of the handles in a field that defines variables.
std::vector<const void*> handles_of(const FieldType& definition, const void* value);

/// Decides structural equality under a pairing of bound variables. Results for shared nodes are
/// remembered from one call to the next.
class Comparer : public Pairing {
 public:
  /// `failures` suits a caller that will ask about the subterms of what it has just found unequal.
  enum class Remember : std::uint8_t { shared, failures };
  /// The same for two nodes exactly if they are equal on their own.
  using Numbers = Memo<const Node*, std::uint32_t>;
  using Elements = std::vector<const void*>;

  explicit Comparer(Remember remember = Remember::shared, const Numbers* numbers = nullptr)
      : remember_(remember), numbers_(numbers) {}

  /// It leaves the pairing as it was.
  bool equal(const FieldType& type, const void* a, const void* b);
  bool equal(const Node& a, const Node& b);
  /// The same, but if they are equal, what they define for an open scope stays paired.
  bool advance(const FieldType& type, const void* a, const void* b);

  /// Takes each pair of equal elements out of two lists. The rest keep their order.
  void cancel_equal(const FieldType& type, Elements& left, Elements& right);
  /// For each element on the left, an equal one on the right, or null. Those are taken out of `right`.
  Elements take_partners(const FieldType& type, const Elements& left, Elements& right);

  /// As `bind`, after checking that they are variables. Returns whether their own fields are equal.
  bool pair(const VariablePair& variables);

  /// How many pairs it has a result for.
  [[nodiscard]] std::size_t remembered() const { return known_.size(); }

  /// Two nodes of one type that stand for these, or nulls if their types differ. Boxes of one layout do not differ.
  std::pair<const Node*, const Node*> of_one_type(const Node& a, const Node& b);

 private:
  enum class Op : std::uint8_t {
    nodes,
    pair,
    multiset,
    definition,
    change_scope,
    // The rest are markers, which also matter when a failure unwinds the agenda.
    remember,
    choice,
  };
  struct Task {
    Op op;
    bool shared = false;
    const void* a = nullptr;
    const void* b = nullptr;
    union {
      const FieldType* type = nullptr;
      const Field* field;
      std::size_t choice;
      ScopeChange change;
      Mark mark;
    };
  };
  /// Elements whose sort keys tie. The last on the left is being tried against `candidate` on the right.
  /// Equality is transitive, so a pairing that works is never undone.
  struct Choice {
    const FieldType* type;
    Mark mark;
    Elements left;
    Elements right;
    std::size_t candidate = 0;  // Counted from the back. Zero before the first try.
  };

  std::optional<bool> by_numbers(const Node& a, const Node& b, bool renamed);
  /// For two nodes whose comparison began at that mark.
  bool conclude(const Node& a, const Node& b, Mark before, bool same);

  bool run(bool same_so_far);
  bool perform(const Task& task);
  bool backtrack();

  // These return false if they find a difference. What they defer may yet have one.
  bool start(const Task& task);
  bool compare(const FieldType& type, const void* a, const void* b, bool shared);
  bool compare_struct(const FieldType& record, const void* a, const void* b, bool shared);
  bool compare_choice(const FieldType& type, const void* a, const void* b, bool shared);
  bool compare_list(const FieldType& type, const void* a, const void* b, bool shared);
  bool compare_table(const FieldType& type, const void* a, const void* b, bool shared);
  bool compare_handles(const void* a, const void* b, bool shared);
  bool compare_record(const FieldType& record, const void* a, const void* b, bool shared);
  bool compare_group(const FieldType& record, const FieldGroup& group, const void* a, const void* b, bool shared);
  bool compare_nodes(const Node& a, const Node& b, bool may_recur);
  bool compare_and_remember(const Node& a, const Node& b, bool may_recur);
  bool compare_pair(const Field* fields, const void* a, const void* b, bool shared);
  bool compare_multiset(const FieldType& type, const void* a, const void* b, bool shared);
  bool compare_definition(const Node& a, const Node& b);
  bool compare_forward_definitions(const Step& a, const Step& b);
  bool start_change(ScopeChange change, const Node* a = nullptr, const Node* b = nullptr);
  bool defer_choice(Choice choice);
  bool continue_choice(std::size_t index);
  bool try_next_candidate(std::size_t index);

  Remember remember_;
  const Numbers* numbers_;
  std::size_t unremembered_ = 8;  // So that a small term needs no table.
  Agenda<Task> agenda_;
  std::vector<Choice> choices_;
  Memo<Key, bool> known_;
  Seen<const Node*> failed_;  // The left nodes of the failures among those.
  Map<std::pair<const Node*, const NodeType*>, Ref<>> converted_boxes_;
};

}  // namespace congru::detail
