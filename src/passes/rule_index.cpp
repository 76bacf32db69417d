#include "passes/rule_index.hpp"

#include <algorithm>

namespace congru::detail {
namespace {

using Probe = RuleIndex::Probe;
using Reads = Probe::Reads;

constexpr std::size_t most_orders = 16;
constexpr std::size_t most_probes = 32;

/// One order of a pattern's commutative operands, as far as it has been read.
struct Row {
  struct Pending {
    const Pattern::Data* part;
    const FieldType* type;
    std::uint32_t place;
    std::size_t offset;
  };

  std::vector<std::pair<Probe, std::uint64_t>> answers;
  std::vector<Pending> pending;  // Breadth first, so that a node's own fields come before its children's.
  std::size_t next = 0;
  std::uint32_t places = 1;
};

void add_fields(const Pattern::Data& part, const FieldType& record, std::uint32_t place, std::vector<Row>& rows,
                std::size_t own) {
  std::vector<std::size_t> pairs;
  for (const bool holds_nodes : {false, true}) {
    for (std::size_t i = 0; i < record.parts.size(); ++i) {
      const Field& field = record.parts[i];
      const bool is_paired = field.role == Role::pair || field.role == Role::paired;
      // One pair of a node is tried both ways. The other commutative fields are left to the Matcher.
      if (field.type.holds_nodes != holds_nodes || field.role == Role::multiset) continue;
      if (is_paired && (rows.size() == most_orders || pairs.size() == 2)) continue;
      if (is_paired) pairs.push_back(rows[own].pending.size());
      rows[own].pending.push_back({part.parts[i].get(), &field.type, place, field.offset});
    }
  }
  if (pairs.empty()) return;
  Row swapped = rows[own];
  std::swap(swapped.pending[pairs[0]].part, swapped.pending[pairs[1]].part);
  rows.push_back(std::move(swapped));
}

/// The row has just come to that `either`. Each alternative gets a row, if there is room for all.
void add_alternatives(const Pattern::Data& either, std::vector<Row>& rows, std::size_t own) {
  if (rows.size() + either.parts.size() > most_orders + 1) return;
  const std::size_t index = --rows[own].next;
  for (const Pattern& alternative : std::span(either.parts).subspan(1)) {
    Row other = rows[own];
    other.pending[index].part = alternative.get();
    rows.push_back(std::move(other));
  }
  rows[own].pending[index].part = either.parts[0].get();
}

void read_next(std::vector<Row>& rows, std::size_t own) {
  Row& row = rows[own];
  auto [part, type, place, offset] = row.pending[row.next++];
  while (part->is == Pattern::Is::both || part->is == Pattern::Is::only_use) {
    // The first side of a `both` is the hole, if it has one.
    part = part->parts.back().get();
  }
  if (part->is == Pattern::Is::either) return add_alternatives(*part, rows, own);
  const bool has_room = row.places < RuleIndex::most_places;
  const auto has_any_width = [](const Pattern& element) {
    return element->is == Pattern::Is::rest || element->is == Pattern::Is::maybe;
  };
  if (part->is == Pattern::Is::literal && (is_scalar(type->kind) || is_text(type->kind))) {
    row.answers.push_back({{Reads::leaf, place, offset, type}, leaf_hash(*part->type, part->literal.get())});
  } else if (part->is == Pattern::Is::node && part->node_type->hooks.create && has_room) {
    row.answers.push_back({{Reads::type, place, offset, nullptr}, std::bit_cast<std::uint64_t>(part->node_type)});
    add_fields(*part, part->node_type->fields, row.places++, rows, own);
  } else if (part->is == Pattern::Is::parts && type->kind == Kind::list && has_room &&
             std::ranges::none_of(part->parts, has_any_width)) {
    row.answers.push_back({{Reads::length, place, offset, type}, part->parts.size()});
    for (std::size_t i = 0; i < part->parts.size(); ++i)
      row.pending.push_back({part->parts[i].get(), &element_type(*type), row.places, i * element_type(*type).size});
    ++row.places;
  }
}

/// Never zero. Only a leaf's answers can share one, and that only adds a candidate.
std::uint64_t key_for(std::uint64_t answer) { return answer << 1U | 1U; }

}  // namespace

[[gnu::always_inline]] inline RuleIndex::State* RuleIndex::Branch::next(std::uint64_t answer) const {
  if (answer == first_answer) return first;
  State* const* other = others ? others->lookup(key_for(answer)) : nullptr;
  return other ? *other : nullptr;
}

void RuleIndex::add(const Pattern& pattern, std::uint32_t rule) {
  std::vector<Row> rows{{.pending = {{pattern.get(), &field_type<Ref<>>(), 0, 0}}}};
  for (std::size_t own = 0; own < rows.size(); ++own) {
    while (rows[own].next < rows[own].pending.size() && rows[own].answers.size() < most_probes) read_next(rows, own);
    // The first probe is of the root's type.
    const auto* root =
        rows[own].answers.empty() ? nullptr : std::bit_cast<const NodeType*>(rows[own].answers[0].second);
    takes_variables_ |= !root || root->identity == Identity::variable;
    types_ |= !root ? all_types : root->identity == Identity::variable ? 0 : root->bit;
    State* state = &root_;
    for (const auto& [probe, answer] : rows[own].answers) {
      auto branch = std::ranges::find(state->branches, probe, &Branch::probe);
      if (branch == state->branches.end())
        branch = state->branches.insert(branch, {probe, answer, &states_.emplace_back()});
      state = branch->next(answer);
      if (state) continue;
      if (!branch->others) branch->others = &tables_.emplace_back();
      branch->others->reserve(4 * branch->others->size());  // Most lookups miss, and a free slot tells that soonest.
      state = (*branch->others)[key_for(answer)] = &states_.emplace_back();
    }
    state->rules.push_back(rule);
  }
}

void RuleIndex::find(const State& start, const void** places, std::size_t count, Candidates& found) const {
  // The last branch of a state is followed by this loop, and the others by calls.
  for (const State* state = &start; state;) {
    for (const std::uint32_t rule : state->rules) found.push(rule);
    const std::span<const Branch> branches = std::exchange(state, nullptr)->branches;
    for (const Branch& branch : branches) {
      const Probe& probe = branch.probe;
      const void* value = at(places[probe.place], probe.offset);
      const State* next = nullptr;
      if (probe.reads == Reads::type) {
        places[count] = node_at(value);
        if (places[count]) next = branch.next(std::bit_cast<std::uint64_t>(&type_of(*node_at(value))));
      } else if (probe.reads == Reads::length) {
        const Contents list = probe.type->contents(value);
        places[count] = list.data;
        next = branch.next(list.count);
      } else {
        next = branch.next(leaf_hash(*probe.type, value));
      }
      if (!next) continue;
      const std::size_t reached = count + (probe.reads == Reads::leaf ? 0 : 1);
      &branch == &branches.back() ? void((state = next, count = reached)) : find(*next, places, reached, found);
    }
  }
}

}  // namespace congru::detail
