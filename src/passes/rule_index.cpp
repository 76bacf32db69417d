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

void read_next(std::vector<Row>& rows, std::size_t own) {
  Row& row = rows[own];
  auto [part, type, place, offset] = row.pending[row.next++];
  if (part->is == Pattern::Is::both) part = part->parts[1].get();
  const bool has_room = row.places < RuleIndex::most_places;
  const auto is_rest = [](const Pattern& element) { return element->is == Pattern::Is::rest; };
  if (part->is == Pattern::Is::literal && (is_scalar(type->kind) || is_text(type->kind))) {
    row.answers.push_back({{Reads::leaf, place, offset, type}, leaf_hash(*part->type, part->literal.get())});
  } else if (part->is == Pattern::Is::node && part->node_type->hooks.create && has_room) {
    row.answers.push_back({{Reads::type, place, offset, nullptr}, std::bit_cast<std::uint64_t>(part->node_type)});
    add_fields(*part, part->node_type->fields, row.places++, rows, own);
  } else if (part->is == Pattern::Is::parts && type->kind == Kind::list && has_room &&
             std::ranges::none_of(part->parts, is_rest)) {
    row.answers.push_back({{Reads::length, place, offset, type}, part->parts.size()});
    for (std::size_t i = 0; i < part->parts.size(); ++i)
      row.pending.push_back({part->parts[i].get(), &element_type(*type), row.places, i * element_type(*type).size});
    ++row.places;
  }
}

}  // namespace

void RuleIndex::add(const Pattern& pattern, std::uint32_t rule) {
  std::vector<Row> rows{{.pending = {{pattern.get(), &field_type<Ref<>>(), 0, 0}}}};
  for (std::size_t own = 0; own < rows.size(); ++own) {
    while (rows[own].next < rows[own].pending.size() && rows[own].answers.size() < most_probes) read_next(rows, own);
    std::size_t state = 0;
    for (const auto& [probe, answer] : rows[own].answers) {
      std::vector<Branch>& branches = states_[state].branches;
      auto branch = std::ranges::find(branches, probe, &Branch::probe);
      if (branch == branches.end()) branch = branches.insert(branch, {probe, {}});
      state = branch->next.get_or_set(answer, static_cast<std::uint32_t>(states_.size()));
      if (state == states_.size()) states_.emplace_back();
    }
    states_[state].rules.push_back(rule);
  }
}

void RuleIndex::find(const Node& node, Candidates& found) const {
  const Node* root = &node;
  const void* places[most_places + 1];
  places[0] = static_cast<const void*>(&root);
  find(states_[0], places, 1, found);
}

void RuleIndex::find(const State& state, const void** places, std::size_t count, Candidates& found) const {
  for (const std::uint32_t rule : state.rules) found.push(rule);
  for (const auto& [probe, next] : state.branches) {
    const void* value = at(places[probe.place], probe.offset);
    std::uint64_t answer = 0;
    if (probe.reads == Reads::type) {
      const Node* node = node_at(value);
      if (!node) continue;
      answer = std::bit_cast<std::uint64_t>(&type_of(*node));
      places[count] = node;
    } else if (probe.reads == Reads::length) {
      answer = probe.type->count(value);
      places[count] = probe.type->data(value);
    } else {
      answer = leaf_hash(*probe.type, value);
    }
    const bool is_new_place = probe.reads == Reads::type || probe.reads == Reads::length;
    if (const std::uint32_t* child = next.lookup(answer))
      find(states_[*child], places, count + (is_new_place ? 1 : 0), found);
  }
}

}  // namespace congru::detail
