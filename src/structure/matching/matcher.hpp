// A backtracking search, for a `Pattern` or for a term with wildcards. What is left to match is a list of goals. A goal
// is met at once, by a call, until one has to wait: a choice always does, and so does everything after it. Lists share
// their tails, so a choice saves its whole future as one index, with the sizes of what it would have to undo.
//
// Take `?a * ?b - ?a` against `x * y - y`. The product is a choice, whose future is the last `?a`. Its first order
// gives a = x, and the future fails. The captures are cut back, the second order gives a = y, and the future holds.
#pragma once

#include <congru/core/interrupt.hpp>
#include <congru/structure/pattern.hpp>

#include "structure/equality/comparer.hpp"

namespace congru::detail {

class Matcher {
 public:
  using Accept = FunctionRef<bool()>;

  Matcher(Captured& captured, const Definitions* definitions) : captured_(captured), definitions_(definitions) {}

  /// Each finds ways to match until `accept`, which may be null, holds.
  bool run(const Node& pattern, const Node& term) { return search(match_terms(pattern, term), nullptr); }
  bool run(const Pattern::Data& pattern, const Node& term, const Accept* accept) {
    return search(match_node(pattern, term), accept);
  }

 private:
  using Side = Comparer::Side;
  using Elements = std::vector<const void*>;
  using Part = Pattern::Data;
  using Index = std::uint32_t;  // Into one of the lists below, from 1. Zero is none.

  /// A variable of the term that is bound, inside others.
  struct Binding {
    Index outer;
    const Node* pattern;  // The variable that stands for it in a term with wildcards.
    const void* name;     // That, or the hole at its definition, or else null.
    const Node* term;
    std::size_t depth;
  };
  struct Scope {
    Index outer;
    Index binding_before;
    bool is_defining = true;  // Not once a recursive scope has bound its variables.
  };
  /// Commutative operands that still need partners.
  struct Operands {
    bool are_parts;
    Elements patterns;
    Elements terms;
    std::vector<bool> taken;
  };
  enum class Op : std::uint8_t {
    // `a` is of a term with wildcards.
    values,
    pair,
    multiset,
    matched,
    definition,
    bind,
    // `a` is a Part.
    part,
    node,
    elements,
    unordered,
    leftover,
    bind_to_hole,
    // These have no `a`.
    hide,
    open_scope,
    end_definitions,
    close_scope,
    // Choices.
    member,
    order,
    rest,
  };
  struct Goal {
    Op op;
    const FieldType* type = nullptr;
    const void* a = nullptr;
    const void* b = nullptr;
    Index group = 0;  // For a `rest`, the element at which it began.
    Index index = 0;  // Of a field, or among the parts of `a`.
    Index position = 0;
    Index next = 0;
  };
  struct Choice {
    Index goal;
    std::size_t candidate;
    std::size_t captures, scattered, bound, matched, goals, groups;
    Index binding, scope;
  };
  /// What most searches never need.
  struct Tables {
    Comparer comparer;
    std::vector<Index> bound;  // What `comparer` has bound.
    Comparer plain;            // Between parts of the term, with nothing bound.
    Set<Comparer::Key> matched;
    Memo<const void*, std::size_t> later_captures;
  };

  // The search: matcher.cpp.
  bool search(bool holds, const Accept* accept);
  bool start(const Goal& goal);
  bool put_off(const Goal& goal) { return pushed_.push(goal), true; }
  bool attempt(const Goal& goal);
  bool choose(Index goal, std::size_t first);
  void save_choice(Index goal, std::size_t candidate);
  bool choose_member(Index goal, std::size_t first);
  bool backtrack();
  Tables& tables() { return tables_ ? *tables_ : *(tables_ = std::make_unique<Tables>()); }

  // Captures and variables: matcher.cpp.
  const Capture* find_capture(const void* hole);
  void add_capture(const Capture& capture);
  bool capture(const Capture& taken);
  bool is_repeat(AnyView first, Index first_binding, AnyView again);
  void bind(const Node* pattern, const void* name, const Node& term);
  [[nodiscard]] bool is_defining() const { return scope_ != 0 && scopes_[scope_ - 1].is_defining; }
  bool open_scope(const FieldType& record, const FieldGroup& group, const void* pattern, const void* term);
  void hide_definitions(AnyView value);
  Comparer& comparer();

  // Terms with wildcards: match.cpp.
  bool attempt_on_term(const Goal& goal);
  bool match_values(const FieldType& type, const void* a, const void* b);
  bool match_terms(const Node& pattern, const Node& term);
  bool match_groups(const FieldType& record, const void* a, const void* b);
  bool match_operands(const FieldType& type, Elements patterns, Elements terms);

  // Patterns: match_parts.cpp.
  bool attempt_on_part(const Goal& goal);
  bool start_part(const Pattern& part, const FieldType& type, const void* value);
  bool match_part(const Part& part, const FieldType& type, const void* value);
  bool match_node(const Part& part, const Node& node);
  bool match_record(const Part& part, const FieldType& record, const void* value);
  bool match_group(const Part& part, const FieldType& record, const FieldGroup& group, const void* value);
  bool match_elements(const Goal& goal);
  bool match_unordered(const Part& part, const FieldType& list, const void* value);
  bool may_all_be_placed(const Operands& group, const FieldType& type);
  bool capture_rest(const Part& rest, const Capture& taken);
  bool choose_order(Index goal, std::size_t first);
  bool choose_length(Index goal, std::size_t first);

  Captured& captured_;
  const Definitions* definitions_;
  int calls_left_ = 24;
  int unremembered_ = 16;  // So that a small term needs no tables.
  Index next_ = 0;
  Index binding_ = 0;
  Index scope_ = 0;
  Stack<Goal, 8> pushed_;  // By the goal being met, from left to right.
  Stack<Goal, 8> goals_;
  Stack<Choice, 4> choices_;
  Stack<Binding, 4> bindings_;
  Stack<Scope, 4> scopes_;
  Stack<Operands, 1> groups_;
  std::unique_ptr<Tables> tables_;
  Pulse pulse_;
};

[[gnu::always_inline]] inline bool Matcher::start(const Goal& goal) {
  if (!pushed_.empty() || calls_left_ == 0) return put_off(goal);
  --calls_left_;
  const bool holds = goal.op == Op::part ? match_part(view_as<Part>(goal.a), *goal.type, goal.b) : attempt(goal);
  ++calls_left_;
  return holds;
}

}  // namespace congru::detail
