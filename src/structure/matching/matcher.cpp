#include "structure/matching/matcher.hpp"

#include <congru/core/value.hpp>
#include <congru/structure/match.hpp>

#include "core/unsealed.hpp"
#include "structure/matching/fitting.hpp"

namespace congru::detail {
namespace {

/// Follows variables to what they are assigned. In a recursive scope they may go round, and then stand for themselves.
const Node& meaning_of(const Node& node, Surroundings& surroundings) {
  Seen<const Node*> passed;
  const Node* meant = &node;
  while (const Node* next = is_variable(*meant) ? surroundings.definition(*meant) : nullptr) {
    if (is_variable(*next) && !passed.insert(next)) return node;
    meant = next;
  }
  return *meant;
}

/// Null if the map has no such key.
const void* entry_with(const Pattern::Data& key, const FieldType& map, const void* value) {
  const Field& field = element_type(map).parts[0];
  const void* found = nullptr;
  each_element(map, value, [&](const void* entry) {
    const void* own = at(entry, field);
    if (is_leaf(field.type.kind) ? same_leaf(field.type, own, key.literal.get())
                                 : structural_equal({field.type, own}, {field.type, key.literal.get()}, {}))
      found = entry;
  });
  return found;
}

}  // namespace

// Without the forced inlines, a match of three nodes takes twice as long.
[[gnu::always_inline]] inline Matcher::Matcher(const Program& program, Captured& captured, const Listener* listener)
    : program_(program), captured_(captured), listener_(listener) {
  constexpr std::size_t usual = 16;  // A fixed number is cleared without a loop.
  registers_.push_zeros(usual);
  if (program.registers > usual) registers_.push_zeros(program.registers - usual);
}

[[gnu::always_inline]] inline bool Matcher::match_node(const Instruction& instruction) {
  const Node* node = child_for(instruction);
  registers_[instruction.to].address = node;
  if (!node) return false;
  const auto& wanted = view_as<NodeType>(instruction.subject);
  if (&type_of(*node) == &wanted) return true;
  if (instruction.mode == Mode::derived) return is_a(type_of(*node), wanted);
  return wanted.identity == Identity::box && match_other_box(instruction, *node);
}

/// Containers of one layout are the same, whatever their C++ types.
bool Matcher::match_other_box(const Instruction& instruction, const Node& box) {
  const auto& wanted = view_as<NodeType>(instruction.subject);
  if (type_of(box).identity != Identity::box) return false;
  Unsealed copy = start_draft(wanted, nullptr);
  if (!read_box(box, wanted, at(copy.get(), wanted.fields.parts[0]))) return false;
  registers_[instruction.to].address = captured_.made.emplace_back(seal_unchecked(std::move(copy))).get();
  return true;
}

[[gnu::always_inline]] inline bool Matcher::match_literal(const Instruction& instruction) {
  const FieldType& type = *instruction.type;
  if (is_leaf(type.kind)) return same_leaf(type, instruction.subject, value_for(instruction));
  if (type.kind != Kind::ref) return comparer().equal(type, instruction.subject, value_for(instruction));
  const Node* literal = node_at(instruction.subject);
  const Node* node = child_for(instruction);
  if (!literal || !node || (literal == node && binding_ == 0)) return literal == node;
  // A variable's own fields may hold wildcards, and were matched at its definition.
  if (is_variable(*literal)) return binding_ != 0 && comparer().corresponds(*literal, *node);
  if (summary_of(*literal).blind_hash != summary_of(*node).blind_hash) return false;
  return binding_ == 0 ? structural_equal(ref_to(*literal), ref_to(*node)) : comparer().equal(*literal, *node);
}

/// Most holes are for a node, and stand once.
[[gnu::always_inline]] inline bool Matcher::capture(const Instruction& instruction) {
  if (instruction.mode != Mode::first) return capture_or_compare(instruction);
  const Node* node = child_for(instruction);
  if (!fits_hole(view_as<Pattern::Data>(instruction.subject), node)) return false;
  registers_[instruction.to].number = captured_.captures.size();
  captured_.captures.emplace(instruction.subject, nullptr, node, binding_);
  return true;
}

/// Returns false if the hole has taken something.
bool Matcher::capture_nothing(Register hole_register, const Pattern::Data& hole) {
  const Capture* first = capture_in(hole_register, &hole);
  if (!first) add_capture(hole_register, {&hole, hole.type, nullptr, 0, 0, 0, Capture::Is::nothing});
  return !first || first->is == Capture::Is::nothing;
}

bool Matcher::capture_or_compare(const Instruction& instruction) {
  if (instruction.mode == Mode::absent)
    return value_for(instruction) || capture_nothing(instruction.to, view_as<Pattern::Data>(instruction.subject));
  const bool takes_node = instruction.type->kind == Kind::ref;
  Capture taken{instruction.subject, takes_node ? nullptr : instruction.type,
                takes_node ? child_for(instruction) : value_for(instruction), binding_};
  const auto* node = static_cast<const Node*>(taken.data);
  if (!taken.data) return false;
  if (instruction.mode == Mode::plain) {
    if (takes_node && !fits_hole(view_as<Pattern::Data>(taken.hole), node)) return false;
  } else if (instruction.mode == Mode::shared) {
    taken.hole = &registers_[instruction.to];
    taken.is = Capture::Is::shared;
  } else if (instruction.mode == Mode::finished) {
    taken.is = Capture::Is::finished;
    captured_.veto = view_as<Pattern::Data>(taken.hole).veto;
    if (instruction.to == Program::zero) {
      captured_.captures.push(taken);
      return true;
    }
  }
  const Capture* first = capture_in(instruction.to, taken.hole);
  if (!first) {
    add_capture(instruction.to, taken);
    return true;
  }
  if (first->is == Capture::Is::nothing) return false;
  if (first->data == taken.data && first->binding == binding_) return true;
  if (!takes_node) return is_repeat(*first, {*first->type, first->data}, {*taken.type, taken.data});
  return summary_of(view_as<Node>(first->data)).blind_hash == summary_of(*node).blind_hash &&
         is_repeat(*first, {field_type<Ref<>>(), &first->data}, {field_type<Ref<>>(), value_for(instruction)});
}

/// The node that the rest of the pattern is to see in place of this one. Null if the match fails.
const Node* Matcher::stand_in(const Instruction& instruction, const Node& node) {
  const auto* literal = static_cast<const Node*>(instruction.subject);
  switch (instruction.mode) {
    case Mode::through:
      // Inside a binder of the match, a definition from outside might mean something else.
      return captured_.surroundings && binding_ == 0 ? &meaning_of(node, *captured_.surroundings) : &node;
    case Mode::only_use:
      return captured_.place().uses(node) == 1 ? &node : nullptr;
    case Mode::view:
      return captured_.made.emplace_back(view_as<Pattern::Data>(instruction.subject).view(node)).get();
    case Mode::wildcard_test:
      return type_of(*literal).hooks.matches(*literal, node) ? &node : nullptr;
    default:
      return &node == literal ? &node : nullptr;
  }
}

bool Matcher::descend(const Instruction& instruction) {
  const FieldType& type = *instruction.type;
  const void* value = value_for(instruction);
  const void*& inner = registers_[instruction.to].address;
  if (instruction.mode == Mode::alternative) {
    inner = type.data(value);
    return type.count(value) == instruction.least;
  }
  if (instruction.mode == Mode::entry || instruction.mode == Mode::no_entry) {
    inner = entry_with(view_as<Pattern::Data>(instruction.subject), type, value);
    return (inner != nullptr) == (instruction.mode == Mode::entry);
  }
  // The next register serves as a handle.
  const void*& handle = registers_[instruction.to + 1].address;
  inner = static_cast<const void*>(&handle);
  handle = child_for(instruction) ? stand_in(instruction, *child_for(instruction)) : nullptr;
  return handle != nullptr;
}

[[gnu::always_inline]] inline bool Matcher::step(const Instruction& instruction, Index candidate) {
  if (instruction.op == Op::node) return match_node(instruction);
  if (instruction.op == Op::capture) return capture(instruction);
  if (instruction.op == Op::equal) return match_literal(instruction);
  switch (instruction.op) {
    case Op::descend:
      return descend(instruction);
    case Op::list:
      return open_list(instruction);
    case Op::element:
      return take_element(instruction, candidate);
    case Op::scope:
      return change_scope(instruction);
    default:
      instruction.op == Op::fork&& candidate == 0 ? save_choice(1) : void(next_ = instruction.target);
      return true;
  }
}

/// For the instruction that is running.
void Matcher::save_choice(Index candidate) {
  const auto size = [](const auto& stack) { return static_cast<Index>(stack.size()); };
  choices_.emplace(next_ - 1, candidate, size(captured_.captures), size(captured_.scattered), size(captured_.bound),
                   size(operands_), binding_);
}

/// Returns the candidate to try next.
Matcher::Index Matcher::backtrack() {
  pulse_.step();
  const Choice choice = choices_.back();
  choices_.pop();
  captured_.captures.cut_to(choice.captures);
  captured_.scattered.cut_to(choice.scattered);
  captured_.bound.cut_to(choice.bound);
  operands_.cut_to(choice.operands);
  binding_ = choice.binding;
  next_ = choice.instruction;
  return choice.candidate;
}

bool Matcher::search(Index end, const Match* match, const Accept* accept) {
  const Instruction* code = program_.code.begin();
  for (Index candidate = 0;; candidate = backtrack()) {
    bool holds = true;
    while (holds && next_ != end) holds = step(code[next_++], std::exchange(candidate, 0));
    if (holds) {
      for (const auto& [hole, hole_register] : program_.optional_holes) capture_nothing(hole_register, *hole);
      if (!accept || (*accept)(*match)) return true;
    } else if (listener_) {
      (*listener_)(next_ - 1, code[next_ - 1].op == Op::element ? nullptr : value_for(code[next_ - 1]));
    }
    if (choices_.empty()) return false;
  }
}

[[gnu::always_inline]] inline bool Matcher::run(const Node& root, const Match* match, const Accept* accept) {
  captured_.root = &root;
  registers_[Program::root].address = static_cast<const void*>(&captured_.root);
  return search(static_cast<Index>(program_.code.size()), match, accept);
}

bool run_program(const Program& program, const Node& node, Match& match, const Accept* accept,
                 const Matcher::Listener* listener) {
  return Matcher(program, captured_by(match), listener).run(node, &match, accept);
}

bool find_match(const Pattern& pattern, const Node& node, Match& match, const Accept* accept) {
  return Matcher(program_of(pattern), captured_by(match)).run(node, &match, accept);
}

std::optional<Match> held_match(const Pattern& pattern, const Node& node, const Accept* accept) {
  std::optional<Match> found(std::in_place);
  if (Matcher(program_of(pattern), captured_by(*found)).run(node, &*found, accept)) {
    captured_by(*found).held = ref_to(node);
  } else {
    found.reset();
  }
  return found;
}

bool Matcher::matches_alone(const Instruction& element, const void* operand) {
  Captured unused;
  unused.surroundings = captured_.surroundings;
  Matcher alone(program_, unused);
  alone.registers_[element.to].address = operand;
  alone.next_ = static_cast<Index>(&element - program_.code.begin()) + 1;
  return alone.search(element.target, nullptr, nullptr);
}

std::optional<Captures> match(const Node& pattern, const Node& term) {
  const Node* const handle = &pattern;
  Program program;
  compile(handle, program);
  Captured captured;
  if (!Matcher(program, captured).run(term)) return std::nullopt;
  std::optional<Captures> found(std::in_place);
  for (const Capture& capture : captured.captures) {
    if (capture.is == Capture::Is::taken)
      (void)found->nodes.get_or_set(ref_to(view_as<Node>(capture.hole)), ref_to(view_as<Node>(capture.data)));
  }
  return found;
}

}  // namespace congru::detail
