// Runs a `Program`, by backtracking. An instruction that has another candidate saves a choice, with the sizes of what
// would have to be undone. A failure returns to the latest choice.
//
// Take `?a * ?b - ?a` against `x * y - y`. The product's first element is a choice. Its first candidate gives a = x,
// and the last capture fails. The captures are cut back, the second candidate gives a = y, and all holds.
#pragma once

#include <congru/core/interrupt.hpp>

#include "structure/equality/comparer.hpp"
#include "structure/matching/program.hpp"

namespace congru::detail {

class Matcher {
 public:
  /// It is told of each instruction that fails, with the value that this was given, if it reads one.
  using Listener = FunctionRef<void(std::uint32_t instruction, const void* value)>;

  Matcher(const Program& program, Captured& captured, const Listener* listener = nullptr);

  /// Finds ways to match until `accept(match)`, which may be null, holds.
  bool run(const Node& root, const Match* match = nullptr, const Accept* accept = nullptr);

 private:
  using Op = Instruction::Op;
  using Mode = Instruction::Mode;
  using Index = std::uint32_t;

  union Word {
    const void* address;
    std::size_t number;
  };
  struct Choice {
    Index instruction, candidate;
    Index captures, scattered, bound, operands, binding;
  };
  /// A variable of the term that is bound, inside others.
  struct Binding {
    Index outer;          // From 1. Zero is none.
    const Node* pattern;  // The variable that stands for it in a term with wildcards.
    const void* name;     // That, or the hole at its definition, or else null.
    const Node* term;
    std::size_t depth;
  };
  /// What most searches never need.
  struct Tables {
    Comparer comparer;
    std::vector<Index> bound;  // What `comparer` has bound.
    Comparer plain;            // Between parts of the term, with nothing bound.
  };

  [[nodiscard]] const void* value_for(const Instruction& instruction) const {
    return at(registers_[instruction.from].address, instruction.offset);
  }
  /// The one way from a node to a child.
  [[nodiscard]] const Node* child_for(const Instruction& instruction) const { return node_at(value_for(instruction)); }
  /// A hole's register has the index of its capture. A stale index leads to another hole's, or to none.
  const Capture* capture_in(Register hole_register, const void* hole) {
    const std::size_t index = registers_[hole_register].number;
    const bool is_current = index < captured_.captures.size() && captured_.captures[index].hole == hole;
    return is_current ? &captured_.captures[index] : nullptr;
  }
  void add_capture(Register hole_register, const Capture& capture) {
    registers_[hole_register].number = captured_.captures.size();
    captured_.captures.emplace(capture.hole, capture.type, capture.data, capture.binding, capture.count,
                               capture.first_scattered, capture.is);
  }
  Tables& tables() { return tables_ ? *tables_ : *(tables_ = std::make_unique<Tables>()); }

  // The search: matcher.cpp.
  bool search(Index end, const Match* match, const Accept* accept);
  bool step(const Instruction& instruction, Index candidate);
  void save_choice(Index candidate);
  Index backtrack();
  /// Whether the operand matches that element's own code, with no hole taken before it.
  bool matches_alone(const Instruction& element, const void* operand);
  bool match_node(const Instruction& instruction);
  bool match_other_box(const Instruction& instruction, const Node& box);
  bool match_literal(const Instruction& instruction);
  bool descend(const Instruction& instruction);
  const Node* stand_in(const Instruction& instruction, const Node& node);
  bool capture(const Instruction& instruction);
  bool capture_nothing(Register hole_register, const Pattern::Data& hole);
  bool capture_or_compare(const Instruction& instruction);

  // Lists: match_lists.cpp.
  bool open_list(const Instruction& instruction);
  bool cancel_ground_operands(const Instruction& list);
  bool may_all_be_placed(const Instruction& list);
  bool take_element(const Instruction& instruction, Index candidate);
  bool take_next(const Instruction& instruction, Index candidate);
  bool take_any(const Instruction& instruction, Index candidate);
  bool take_run(const Instruction& instruction, Index candidate);
  bool take_leftovers(const Instruction& end);
  bool skip(const Instruction& instruction, std::size_t taken);
  bool capture_rest(const Instruction& rest, const Capture& taken);

  // Variables: match_scopes.cpp.
  bool change_scope(const Instruction& instruction);
  bool define(const Instruction& instruction);
  bool declare_ahead(const Instruction& instruction);
  void bind(const Node* pattern, const void* name, const Node& term);
  void hide_definitions(AnyView value);
  bool is_repeat(const Capture& first, AnyView earlier, AnyView again);
  Comparer& comparer();

  const Program& program_;
  Captured& captured_;
  const Listener* listener_;
  Index next_ = 0;  // Instruction.
  Index binding_ = 0;
  Stack<Word> registers_;
  Stack<Choice, 8> choices_;
  Stack<const void*, 16> operands_;  // Of the unordered lists. Those that are taken come first in each.
  Stack<Binding, 4> bindings_;
  std::unique_ptr<Tables> tables_;
  Pulse pulse_;
};

/// As `find_match`.
bool run_program(const Program& program, const Node& node, Match& match, const Accept* accept,
                 const Matcher::Listener* listener);

}  // namespace congru::detail
