// The matcher reports each instruction that fails. The way that came furthest is the one with the most holes taken,
// and then with the most instructions behind it.
#include "structure/matching/mismatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/print.hpp>

#include "structure/matching/fitting.hpp"
#include "structure/matching/matcher.hpp"

namespace congru::detail {
namespace {

using Is = Pattern::Is;
using Op = Instruction::Op;
using Mode = Instruction::Mode;

constexpr std::size_t longest_text = 120;

/// Many IRs have one node for all operations, with a first field that says which: a name, or a node of another family.
bool is_of_its_kind(const Pattern& pattern, const Node& node) {
  const auto fits = [&](const Pattern& part) { return is_of_its_kind(part, node); };
  if (pattern->is == Is::either) return std::ranges::any_of(pattern->parts, fits);
  if (pattern->is == Is::both || pattern->is == Is::only_use) return std::ranges::all_of(pattern->parts, fits);
  if (pattern->is == Is::hole) return fits_hole(*pattern.get(), &node);
  if (pattern->is == Is::literal)
    return pattern->literal && node_at(pattern->literal.get()) &&
           &type_of(*node_at(pattern->literal.get())) == &type_of(node);
  if (!may_match(pattern, node)) return false;
  const FieldType& fields = type_of(node).fields;
  if (pattern->is != Is::node || pattern->parts.empty() || !fields.holds_nodes) return true;
  const Field& field = fields.parts[0];
  const bool is_label =
      is_leaf(field.type.kind) || (field.type.kind == Kind::ref && !accepts(field.type, type_of(node)));
  if (!is_label || !holes_of(pattern->parts[0], Holes::all).empty()) return true;
  Pattern::Data head{
      .is = Is::node, .node_type = pattern->node_type, .parts = std::vector<Pattern>(pattern->parts.size())};
  head.parts[0] = pattern->parts[0];
  Match match;
  return find_match(Pattern(std::move(head)), node, match, nullptr);
}

/// How many instructions lead to each. An alternative starts where the one before it did.
std::vector<std::size_t> distances_in(const Program& program) {
  std::vector<std::size_t> distances(program.code.size() + 1);
  for (std::size_t i = 0; i < program.code.size(); ++i) {
    const Instruction& one = program.code[i];
    const auto reach = [&](std::size_t next, std::size_t steps) {
      distances[next] = std::max(distances[next], distances[i] + steps);
    };
    if (one.op == Op::fork || one.op == Op::jump) reach(one.target, 0);
    if (one.op != Op::jump) reach(i + 1, one.op == Op::fork ? 0 : 1);
  }
  return distances;
}

std::string reason_for(const Instruction& instruction, const Program::Source& source, const void* value, bool is_repeat,
                       Surroundings& surroundings) {
  const std::string place = source.path.empty() ? "at the root" : "at " + source.path;
  const std::string wanted = source.part ? to_string(Pattern(*source.part)) : "something else";
  if (instruction.mode == Mode::only_use && node_at(value))
    return fmt::format("{}: wanted one use, but found {}", place, surroundings.uses(*node_at(value)));
  if (!value || !instruction.type) return fmt::format("{}: wanted {}, but found no such element", place, wanted);
  const std::string found = to_string(AnyView(*instruction.type, value), longest_text);
  if (is_repeat) return fmt::format("{}: wanted what the same hole took before, but found {}", place, found);
  return fmt::format("{}: wanted {}, but found {}", place, wanted, found);
}

}  // namespace

std::optional<std::string> first_mismatch(const Pattern& pattern, const Node& node, Surroundings& surroundings,
                                          Accept accept) {
  if (!is_of_its_kind(pattern, node)) return std::nullopt;
  Program program;
  compile(pattern, program, Sources::yes);
  Match match;
  Captured& captured = captured_by(match);
  captured.surroundings = &surroundings;
  const std::vector<std::size_t> distances = distances_in(program);
  std::optional<std::pair<std::size_t, std::size_t>> furthest;
  std::optional<std::string> reason;
  const auto note = [&](std::uint32_t index, const void* value) {
    const std::pair progress(captured.captures.size(), distances[index]);
    const Instruction& instruction = program.code[index];
    if ((furthest && progress <= *furthest) || instruction.mode == Mode::no_entry) return;
    furthest = progress;
    const bool is_repeat = instruction.op == Op::capture &&
                           std::ranges::count(captured.captures, instruction.subject, &Capture::hole) != 0;
    reason = reason_for(instruction, program.sources[index], value, is_repeat, surroundings);
  };
  const Matcher::Listener listener(note);
  run_program(program, node, match, &accept, &listener);
  return reason;
}

}  // namespace congru::detail
