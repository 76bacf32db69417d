// The goals of a `Pattern`.
#include <algorithm>

#include "structure/matching/fitting.hpp"
#include "structure/matching/matcher.hpp"

namespace congru::detail {
namespace {

bool is_rest(const Pattern& part) { return part->is == Pattern::Is::rest; }

bool fits_hole(const Pattern::Data& hole, const Node* node) {
  return node && type_of(*node).identity != Identity::box && (!hole.node_type || is_a(type_of(*node), *hole.node_type));
}

/// The hole that a variable's definition goes to, if that is known before its list is matched.
const void* hole_at(const Pattern& part, std::size_t index) {
  const bool is_listed = part->is == Pattern::Is::parts && index < part->parts.size() &&
                         std::ranges::none_of(std::span(part->parts).first(index), is_rest);
  const Pattern* own = is_listed ? &part->parts[index] : &part;
  if ((*own)->is == Pattern::Is::both) own = (*own)->parts.data();
  return (*own)->is == Pattern::Is::hole && !(*own)->type ? own->get() : nullptr;
}

/// Follows variables to what they are assigned. In a recursive scope they may go round, and then stand for themselves.
const Node& meaning_of(const Node& node, const Definitions& definitions) {
  Seen<const Node*> passed;
  const Node* meant = &node;
  while (const Node* next = is_variable(*meant) ? definitions(*meant) : nullptr) {
    if (is_variable(*next) && !passed.insert(next)) return node;
    meant = next;
  }
  return *meant;
}

}  // namespace

bool Matcher::attempt_on_part(const Goal& goal) {
  const auto* part = static_cast<const Part*>(goal.a);
  const auto* node = static_cast<const Node*>(goal.b);
  switch (goal.op) {
    case Op::part:
      return match_part(*part, *goal.type, goal.b);
    case Op::node:
      return match_node(*part, *node);
    case Op::elements:
      return match_elements(goal);
    case Op::unordered:
      return match_unordered(*part, *goal.type, goal.b);
    case Op::leftover: {
      const Operands& group = groups_[goal.group - 1];
      const auto first = static_cast<Index>(captured_.scattered.size());
      for (std::size_t i = 0; i < group.terms.size(); ++i) {
        if (!group.taken[i]) captured_.scattered.push(group.terms[i]);
      }
      return capture_rest(
          *part, {part, goal.type, nullptr, binding_, static_cast<Index>(captured_.scattered.size()) - first, first});
    }
    case Op::bind_to_hole: {
      if (!is_defining()) return true;
      // Two binders with one hole must bind the same kind of variable.
      const Capture* first = part ? find_capture(part) : nullptr;
      const auto* earlier = first ? static_cast<const Node*>(first->data) : nullptr;
      if (first &&
          (&type_of(*earlier) != &type_of(*node) || !is_repeat(fields_of(*earlier), first->binding, fields_of(*node))))
        return false;
      return bind(nullptr, part, *node), true;
    }
    default:
      return attempt_on_term(goal);
  }
}

[[gnu::always_inline]] inline bool Matcher::start_part(const Pattern& part, const FieldType& type, const void* value) {
  if (!part.is_anything()) return start({Op::part, &type, part.get(), value});
  const bool may_define = type.holds_nodes && (scope_ != 0 || !pushed_.empty());
  return !may_define || start({Op::hide, &type, nullptr, value});
}

bool Matcher::match_part(const Part& part, const FieldType& type, const void* value) {
  if (type.kind == Kind::ref && node_at(value)) return match_node(part, *node_at(value));
  switch (part.is) {
    case Pattern::Is::anything:
      return hide_definitions({type, value}), true;
    case Pattern::Is::literal:
      if (is_scalar(type.kind)) return scalar_bits(type, value) == scalar_bits(type, part.literal.get());
      if (is_text(type.kind)) return text_of(type, value) == text_of(*part.type, part.literal.get());
      return match_values(type, part.literal.get(), value);
    case Pattern::Is::hole:
      return part.type && capture({&part, &type, value, binding_}) && (hide_definitions({type, value}), true);
    case Pattern::Is::parts:
      return type.kind == Kind::record ? match_record(part, type, value)
                                       : match_elements({Op::elements, &type, &part, value});
    case Pattern::Is::alternative:
      return type.count(value) == part.index &&
             start_part(part.parts[0], type.parts[part.index].type, type.data(value));
    case Pattern::Is::both:
      if (part.parts[0]->is != Pattern::Is::hole)
        return start_part(part.parts[0], type, value) && start_part(part.parts[1], type, value);
      return part.parts[0]->type && capture({part.parts[0].get(), &type, value, binding_}) &&
             start_part(part.parts[1], type, value);
    default:
      return false;
  }
}

bool Matcher::match_node(const Part& part, const Node& node) {
  switch (part.is) {
    case Pattern::Is::node:
      if (&type_of(node) == part.node_type) {
        if (part.finish) {
          add_capture({&Captured::for_finish, nullptr, &node, binding_});
          captured_.veto = part.veto;
        }
        return match_record(part, part.node_type->fields, &node);
      }
      if (part.node_type->hooks.create || !is_a(type_of(node), *part.node_type)) return false;
      break;
    case Pattern::Is::hole:
      if (!fits_hole(part, &node) || !capture({&part, nullptr, &node, binding_})) return false;
      break;
    case Pattern::Is::literal:
      return node_at(part.literal.get()) && match_terms(*node_at(part.literal.get()), node);
    case Pattern::Is::both:
      if (part.parts[0]->is != Pattern::Is::hole) {
        return start({Op::node, nullptr, part.parts[0].get(), &node}) &&
               start({Op::node, nullptr, part.parts[1].get(), &node});
      }
      return fits_hole(*part.parts[0].get(), &node) && capture({part.parts[0].get(), nullptr, &node, binding_}) &&
             match_node(*part.parts[1].get(), node);
    case Pattern::Is::through: {
      // Inside a binder of the match, a definition from outside might mean something else.
      const Node& meant = definitions_ && binding_ == 0 ? meaning_of(node, *definitions_) : node;
      return start({Op::node, nullptr, part.parts[0].get(), &meant});
    }
    default:
      break;
  }
  if (is_open(node)) hide_definitions(fields_of(node));
  return true;
}

bool Matcher::match_record(const Part& part, const FieldType& record, const void* value) {
  for (std::size_t i = record.parts.size(); i < part.parts.size(); ++i) {
    const Field& derived = field_at(record, i);
    if (!part.parts[i].is_anything() && !start_part(part.parts[i], derived.type, at(value, derived))) return false;
  }
  for (const FieldGroup& group : groups_of(record, value)) {
    const bool holds = group.is == FieldGroup::Is::field
                           ? start_part(part.parts[group.part], record.parts[group.part].type, at(value, group.offset))
                           : match_group(part, record, group, value);
    if (!holds) return false;
  }
  return true;
}

bool Matcher::match_group(const Part& part, const FieldType& record, const FieldGroup& group, const void* value) {
  const Pattern& own = part.parts[group.part];
  const FieldType& type = record.parts[group.part].type;
  const void* field = at(value, group.offset);
  switch (group.is) {
    case FieldGroup::Is::open_scope:
      return open_scope(record, group, nullptr, value);
    case FieldGroup::Is::close_scope:
      return start({Op::close_scope});
    case FieldGroup::Is::pair:
      if (own.is_anything() && part.parts[group.part + 1].is_anything()) return true;
      return put_off({Op::order, &record, &part, value, 0, group.part});
    case FieldGroup::Is::multiset:
      return start({Op::unordered, &type, own.get(), field});
    case FieldGroup::Is::definition: {
      // The variables are bound first, and then matched as if they were uses.
      std::size_t index = 0;
      bool holds = true;
      each_child(type, field, [&](Child child) {
        holds = holds && start({Op::bind_to_hole, nullptr, hole_at(own, index++), child.node});
      });
      return holds && (own.is_anything() || start_part(own, type, field));
    }
    default:
      return own.is_anything() || start_part(own, type, field);
  }
}

bool Matcher::choose_order(Index goal, std::size_t first) {
  const Goal order = goals_[goal - 1];
  const Field* pair = &order.type->parts[order.index];
  const Pattern* parts = &view_as<Part>(order.a).parts[order.index];
  const void* values[] = {at(order.b, pair[0]), at(order.b, pair[1])};
  if (first == 0 && (pair->type.kind != Kind::ref || node_at(values[0]) != node_at(values[1]))) save_choice(goal, 0);
  return start_part(parts[0], pair->type, values[first]) && start_part(parts[1], pair->type, values[1 - first]);
}

/// From the part at `index`, and the element at `position`.
bool Matcher::match_elements(const Goal& goal) {
  const std::span<const Pattern> parts = view_as<Part>(goal.a).parts;
  const FieldType& list = *goal.type;
  const auto count = static_cast<Index>(list.count(goal.b));
  const auto rests = static_cast<std::size_t>(std::ranges::count_if(parts.subspan(goal.index), is_rest));
  const std::size_t singles = parts.size() - goal.index - rests;
  if (rests == 0 ? count - goal.position != singles : count - goal.position < singles) return false;
  for (Index index = goal.index, position = goal.position; index < parts.size(); ++index, ++position) {
    if (is_rest(parts[index])) return put_off({Op::rest, &list, goal.a, goal.b, position, index, position});
    if (!start_part(parts[index], element_type(list), element_at(list, list.data(goal.b), position))) return false;
  }
  return true;
}

/// A rest either ends at `position`, or takes that element too.
bool Matcher::choose_length(Index goal, std::size_t first) {
  Goal rest = goals_[goal - 1];
  const std::span<const Pattern> later = std::span(view_as<Part>(rest.a).parts).subspan(rest.index + 1);
  const FieldType& list = *rest.type;
  const auto element = [&](std::size_t position) { return element_at(list, list.data(rest.b), position); };
  const std::size_t last_end = list.count(rest.b) - static_cast<std::size_t>(std::ranges::count(later, false, is_rest));
  if (first != 0) {
    hide_definitions({element_type(list), element(rest.position++)});
    return put_off(rest);
  }
  for (const bool is_last = std::ranges::none_of(later, is_rest); is_last && rest.position < last_end; ++rest.position)
    hide_definitions({element_type(list), element(rest.position)});
  if (rest.position < last_end) save_choice(goal, 0);
  const Part& part = *later.data()[-1].get();
  return capture_rest(part, {&part, &element_type(list), element(rest.group), binding_, rest.position - rest.group}) &&
         start({Op::elements, &list, rest.a, rest.b, 0, rest.index + 1, rest.position});
}

bool Matcher::capture_rest(const Part& rest, const Capture& taken) {
  const Part& hole = *rest.parts[0].get();
  for (std::size_t i = 0; hole.node_type && i < taken.count; ++i) {
    if (!fits_hole(hole, node_at(captured_.element(taken, i).data))) return false;
  }
  const Capture* first = find_capture(&rest);
  if (!first) return add_capture(taken), true;
  if (first->count != taken.count) return false;
  std::vector<AnyView> unpaired;
  for (std::size_t i = taken.count; i-- != 0;) unpaired.push_back(captured_.element(taken, i));
  for (std::size_t i = 0; i < first->count; ++i) {
    // Commutative operands may come in any order.
    const auto end = taken.data ? unpaired.rbegin() + 1 : unpaired.rend();
    const auto partner = std::find_if(unpaired.rbegin(), end, [&](AnyView again) {
      return is_repeat(captured_.element(*first, i), first->binding, again);
    });
    if (partner == end) return false;
    *partner = unpaired.back();
    unpaired.pop_back();
  }
  return true;
}

/// False proves that no order matches: even with their holes unrelated, the members cannot each have an operand.
bool Matcher::may_all_be_placed(const Operands& group, const FieldType& type) {
  const std::size_t members = group.patterns.size();
  std::vector<std::vector<std::size_t>> fitting(members);
  for (std::size_t member = 0; member < members; ++member) {
    // With an operand for each member to choose from, it cannot be left without.
    for (std::size_t i = 0; i < group.terms.size() && fitting[member].size() < members; ++i) {
      Captured unused;
      Matcher alone(unused, definitions_);
      if (alone.search(alone.match_part(view_as<Part>(group.patterns[member]), type, group.terms[i]), nullptr))
        fitting[member].push_back(i);
    }
  }
  // Augmenting paths, each no longer than the pattern.
  std::vector<std::size_t> holder(group.terms.size(), members);
  std::vector<bool> is_moving;
  const auto place = [&](const auto& self, std::size_t member) -> bool {
    is_moving[member] = true;
    return std::ranges::any_of(fitting[member], [&](std::size_t i) {
      return (holder[i] == members || (!is_moving[holder[i]] && self(self, holder[i]))) && (holder[i] = member, true);
    });
  };
  for (std::size_t member = 0; member < members; ++member) {
    is_moving.assign(members, false);
    if (!place(place, member)) return false;
  }
  return true;
}

bool Matcher::match_unordered(const Part& part, const FieldType& list, const void* value) {
  if (part.is == Pattern::Is::both)
    return start({Op::unordered, &list, part.parts[0].get(), value}) &&
           start({Op::unordered, &list, part.parts[1].get(), value});
  if (part.is != Pattern::Is::parts) return match_part(part, list, value);
  const auto rest = std::ranges::find_if(part.parts, is_rest);
  const std::size_t count = list.count(value);
  if (rest == part.parts.end() ? count != part.parts.size() : count + 1 < part.parts.size()) return false;
  groups_.push({true, {}, elements_of(list, value), std::vector<bool>(count)});
  const auto group = static_cast<Index>(groups_.size());
  for (const Pattern& member : part.parts) {
    Elements& members = groups_.back().patterns;
    if (is_rest(member)) continue;
    put_off({Op::member, &element_type(list), nullptr, nullptr, group, static_cast<Index>(members.size())});
    members.push_back(member.get());
  }
  // Under a binder, a member may match only with what the rest of the pattern has bound.
  if (groups_.back().patterns.size() > 3 && binding_ == 0 && !may_all_be_placed(groups_.back(), element_type(list)))
    return false;
  return rest == part.parts.end() || put_off({Op::leftover, &element_type(list), rest->get(), nullptr, group});
}

bool find_match(const Pattern& pattern, const Node& node, Match& match, const FunctionRef<bool(const Match&)>* accept,
                const Definitions* definitions) {
  if (pattern->is != Pattern::Is::node) (void)fit(pattern, field_type<Ref<>>());
  captured_by(match).root = &node;
  const auto call = [&] { return (*accept)(match); };
  const Matcher::Accept guard(call);
  return Matcher(captured_by(match), definitions).run(*pattern.get(), node, accept ? &guard : nullptr);
}

std::optional<Match> held_match(const Pattern& pattern, const Node& node,
                                const FunctionRef<bool(const Match&)>* accept) {
  std::optional<Match> found(std::in_place);
  find_match(pattern, node, *found, accept, nullptr) ? void(captured_by(*found).held = ref_to(node)) : found.reset();
  return found;
}

}  // namespace congru::detail
