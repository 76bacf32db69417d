// A list has three registers: the address of its first element, its length, and zero if its order counts. If it does
// not, the third is 1 more than where its elements' addresses start in `operands_`.
#include <algorithm>

#include "structure/matching/fitting.hpp"
#include "structure/matching/matcher.hpp"

namespace congru::detail {
namespace {

const void* element_after(const void* first, std::size_t index, const Instruction& instruction) {
  return static_cast<const std::byte*>(first) + static_cast<std::ptrdiff_t>(index) * instruction.stride;
}

/// Calls `f` with the instruction for each element of a list, from that one on.
template <class F>
void each_member(const Program& program, std::uint32_t first, const F& f) {
  for (std::uint32_t i = first; program.code[i].mode != Instruction::Mode::end; i = program.code[i].target)
    f(program.code[i]);
}

/// Whether each member can have an operand of its own, among those that fit it. It looks for augmenting paths.
class Placement {
 public:
  Placement(std::vector<std::vector<std::size_t>> fitting, std::size_t operands)
      : fitting_(std::move(fitting)), holders_(operands, fitting_.size()) {}

  bool places_all() {
    for (std::size_t member = 0; member < fitting_.size(); ++member) {
      is_moving_.assign(fitting_.size(), false);
      if (!place(member)) return false;
    }
    return true;
  }

 private:
  bool place(std::size_t member) {
    is_moving_[member] = true;
    for (const std::size_t operand : fitting_[member]) {
      const std::size_t holder = holders_[operand];
      if (holder != fitting_.size() && (is_moving_[holder] || !place(holder))) continue;
      holders_[operand] = member;
      return true;
    }
    return false;
  }

  std::vector<std::vector<std::size_t>> fitting_;
  std::vector<std::size_t> holders_;
  std::vector<bool> is_moving_;
};

}  // namespace

bool Matcher::open_list(const Instruction& instruction) {
  const FieldType* type = instruction.type;
  const void* value = value_for(instruction);
  const std::size_t count = type ? type->count(value) : 2;
  if (type && (count < instruction.least || count > instruction.most)) return false;
  const bool is_unordered =
      instruction.mode == Mode::unordered_if_commuting
          ? view_as<FieldType>(instruction.subject).commutes(view_as<Node>(registers_[instruction.from].address))
          : instruction.mode == Mode::unordered;
  Word* list = &registers_[instruction.to];
  list[0].address = type && type->kind == Kind::list ? type->data(value) : value;
  list[1].number = count;
  list[2].number = is_unordered ? operands_.size() + 1 : 0;
  if (!is_unordered) return true;
  if (!type) {
    operands_.push(value);
    operands_.push(element_after(value, 1, instruction));
    return true;
  }
  each_element(*type, value, [&](const void* element) { operands_.push(element); });
  if (instruction.is_in_term) return cancel_ground_operands(instruction);
  // Under a binder, a member may match only with what the rest of the pattern has bound.
  return instruction.least <= 3 || binding_ != 0 || may_all_be_placed(instruction);
}

/// A member without wildcards may take any equal operand, and never needs another.
bool Matcher::cancel_ground_operands(const Instruction& list) {
  Comparer::Elements ground;
  each_member(program_, next_, [&](const Instruction& member) {
    if (member.mode == Mode::ground) ground.push_back(member.subject);
  });
  if (ground.empty()) return true;
  const std::size_t first = registers_[list.to + 2].number - 1;
  Comparer::Elements operands(operands_.begin() + first, operands_.end());
  comparer().cancel_equal(element_type(*list.type), ground, operands);
  operands_.cut_to(first);
  for (const void* operand : operands) operands_.push(operand);
  registers_[list.to + 1].number = operands.size();
  return ground.empty();
}

/// False proves that no order matches: even with their holes unrelated, the members cannot each have an operand.
bool Matcher::may_all_be_placed(const Instruction& list) {
  const std::span<const void*> operands = operands_.from(registers_[list.to + 2].number - 1);
  std::vector<std::vector<std::size_t>> fitting;
  each_member(program_, next_, [&](const Instruction& member) {
    if (member.mode != Mode::plain) return;
    std::vector<std::size_t>& own = fitting.emplace_back();
    // With an operand for each member to choose from, it cannot be left without.
    for (std::size_t i = 0; i < operands.size() && own.size() < list.least; ++i) {
      if (matches_alone(member, operands[i])) own.push_back(i);
    }
  });
  return Placement(std::move(fitting), operands.size()).places_all();
}

bool Matcher::take_element(const Instruction& instruction, Index candidate) {
  const std::size_t taken = registers_[instruction.previous].number;
  const bool is_unordered = registers_[instruction.from + 2].number != 0;
  switch (instruction.mode) {
    case Mode::end:
      return is_unordered ? take_leftovers(instruction) : taken == registers_[instruction.from + 1].number;
    case Mode::rest:
      return is_unordered ? skip(instruction, taken) : take_run(instruction, candidate);
    case Mode::ground:
      return is_unordered ? skip(instruction, taken) : take_next(instruction, candidate);
    default:
      return is_unordered ? take_any(instruction, candidate) : take_next(instruction, candidate);
  }
}

bool Matcher::skip(const Instruction& instruction, std::size_t taken) {
  registers_[instruction.to].address = nullptr;
  registers_[instruction.to + 1].number = taken;
  next_ = instruction.target;
  return true;
}

bool Matcher::take_next(const Instruction& instruction, Index candidate) {
  const std::size_t taken = registers_[instruction.previous].number;
  const bool is_optional = instruction.mode == Mode::optional;
  if (taken == registers_[instruction.from + 1].number || candidate != 0) {
    if (!is_optional) return false;
    // As with default arguments, those that follow an absent one are absent too.
    skip(instruction, taken);
    while (program_.code[next_].mode == Mode::optional) skip(program_.code[next_], taken);
    return true;
  }
  const void* element = element_after(registers_[instruction.from].address, taken, instruction);
  if (is_optional && instruction.type->kind == Kind::ref && !node_at(element)) return skip(instruction, taken + 1);
  if (is_optional) save_choice(1);
  registers_[instruction.to].address = element;
  registers_[instruction.to + 1].number = taken + 1;
  return true;
}

/// The candidate is moved to the front of the operands that are left, and the others keep their order.
bool Matcher::take_any(const Instruction& instruction, Index candidate) {
  const std::size_t taken = registers_[instruction.previous].number;
  const std::span<const void*> left = operands_.from(registers_[instruction.from + 2].number - 1)
                                          .first(registers_[instruction.from + 1].number)
                                          .subspan(taken);
  const bool is_optional = instruction.mode == Mode::optional;
  // A candidate that is as the one which just failed would fail too. A guard may tell equal nodes apart.
  const auto are_alike = [&](const void* a, const void* b) {
    if (instruction.is_in_term) return tables().plain.equal(*instruction.type, a, b);
    return instruction.type->kind == Kind::ref && node_at(a) == node_at(b);
  };
  for (; candidate < left.size(); ++candidate) {
    std::swap(left[0], left[candidate]);
    if (candidate != 0 && are_alike(left[0], left[candidate])) continue;
    if (left.size() > 1 || is_optional) save_choice(candidate + 1);
    registers_[instruction.to].address = left[0];
    registers_[instruction.to + 1].number = taken + 1;
    return true;
  }
  if (!left.empty()) std::ranges::rotate(left, left.begin() + 1);
  return is_optional && skip(instruction, taken);
}

/// The candidate is the length of the run.
bool Matcher::take_run(const Instruction& instruction, Index candidate) {
  const std::size_t taken = registers_[instruction.previous].number;
  const std::size_t left = registers_[instruction.from + 1].number - taken;
  if (left < instruction.least) return false;
  const std::size_t shortest = left - std::min<std::size_t>(left, instruction.most);
  const auto length = static_cast<Index>(std::max<std::size_t>(candidate, shortest));
  const void* first = element_after(registers_[instruction.from].address, taken, instruction);
  for (std::size_t i = candidate == 0 ? 0 : candidate - 1; instruction.is_defining && i < length; ++i)
    hide_definitions({*instruction.type, element_after(first, i, instruction)});
  if (length < left - instruction.least) save_choice(length + 1);
  registers_[instruction.to + 1].number = taken + length;
  return capture_rest(instruction, {instruction.subject, instruction.type, first, binding_, length});
}

/// The first rest takes them all.
bool Matcher::take_leftovers(const Instruction& end) {
  std::span<const void*> left = operands_.from(registers_[end.from + 2].number - 1)
                                    .first(registers_[end.from + 1].number)
                                    .subspan(registers_[end.previous].number);
  bool holds = true;
  each_member(program_, end.target, [&](const Instruction& member) {
    if (member.mode != Mode::rest || !holds) return;
    const auto first = static_cast<Index>(captured_.scattered.size());
    const auto count = static_cast<Index>(left.size());
    for (const void* operand : std::exchange(left, {})) captured_.scattered.push(operand);
    holds = capture_rest(member, {member.subject, member.type, nullptr, binding_, count, first});
  });
  return holds && left.empty();
}

bool Matcher::capture_rest(const Instruction& rest, const Capture& taken) {
  const Pattern::Data& hole = *view_as<Pattern::Data>(rest.subject).parts[0].get();
  for (std::size_t i = 0; hole.node_type && i < taken.count; ++i) {
    if (!fits_hole(hole, node_at(captured_.element(taken, i).data))) return false;
  }
  const Capture* first = capture_in(rest.hole, rest.subject);
  if (!first) {
    add_capture(rest.hole, taken);
    return true;
  }
  if (first->count != taken.count) return false;
  // Commutative operands may come in any order.
  const bool is_ordered = first->data != nullptr && taken.data != nullptr;
  std::vector<AnyView> unpaired;
  for (std::size_t i = taken.count; i-- != 0;) unpaired.push_back(captured_.element(taken, i));
  for (std::size_t i = 0; i < first->count; ++i) {
    const auto end = is_ordered ? unpaired.rbegin() + 1 : unpaired.rend();
    const auto partner = std::find_if(
        unpaired.rbegin(), end, [&](AnyView again) { return is_repeat(*first, captured_.element(*first, i), again); });
    if (partner == end) return false;
    *partner = unpaired.back();
    unpaired.pop_back();
  }
  return true;
}

}  // namespace congru::detail
