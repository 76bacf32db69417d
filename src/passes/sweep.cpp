#include "passes/sweep.hpp"

#include "structure/rewriting/carry.hpp"

namespace congru::detail {
namespace {

using Is = Pattern::Is;

std::size_t count_in(const Pattern& pattern, const Pattern& part) {
  std::size_t count = pattern.get() == part.get() ? 1 : 0;
  for (const Pattern& inner : pattern->parts) count += count_in(inner, part);
  return count;
}

bool is_rest(const Pattern& part) { return part->is == Is::rest; }
bool has_any_width(const Pattern& part) { return is_rest(part) || part->is == Is::maybe; }

/// Whether the two lists have the same rests at their ends, and no others.
bool edits_a_run(const Rule& rule, const Pattern& from, const Pattern& to) {
  if (from->is != Is::parts || to->is != Is::parts || from->parts.size() < 3 || to->parts.size() < 2) return false;
  const auto is_kept = [&](const Pattern& rest, const Pattern& again) {
    return is_rest(rest) && rest.get() == again.get() && count_in(rule.pattern, rest) == 1 &&
           count_in(rule.replacement, rest) == 1;
  };
  return is_kept(from->parts.front(), to->parts.front()) && is_kept(from->parts.back(), to->parts.back()) &&
         std::ranges::count_if(from->parts, has_any_width) == 2 && std::ranges::count_if(to->parts, has_any_width) == 2;
}

bool fits_rests(std::span<const Pattern> list, const Node* element) {
  const auto fits = [&](const Pattern& rest) {
    const NodeType* type = rest->parts[0]->node_type;
    return !type || is_a(type_of(*element), *type);
  };
  return element && fits(list.front()) && fits(list.back());
}

/// The variables that those elements define for the scope around them.
Stack<const Node*, 4> defined_by(std::span<const Ref<>> elements) {
  Stack<const Node*, 4> variables;
  for (const Ref<>& element : elements) {
    if (is_open(*element))
      each_definition(fields_of(*element), false, [&](const Step& step) { variables.push(step.child.node); });
  }
  return variables;
}

}  // namespace

std::optional<std::size_t> Sweep::edited_field(const Rule& rule, const Node& node) {
  const NodeType* type = &type_of(node);
  if (rule.replacement->is != Is::node || rule.replacement->node_type != type || rule.pattern->node_type != type ||
      rule.pattern->is != Is::node || rule.replacement->finish || !summary_of(node).is_sealed)
    return std::nullopt;
  std::optional<std::size_t> edited;
  for (std::size_t i = 0; i < type->fields.parts.size(); ++i) {
    const Field& field = type->fields.parts[i];
    const Pattern& from = rule.pattern->parts[i];
    const Pattern& to = rule.replacement->parts[i];
    const Pattern& taker = from->is == Is::both ? from->parts[0] : from;
    if (to.is_anything() ? field.is_carried || has_default(node, field) : to->is == Is::hole && to.get() == taker.get())
      continue;
    const bool is_ordered_list =
        field.type.kind == Kind::list && element_type(field.type).kind == Kind::ref && field.role == Role::counted;
    if (edited || !is_ordered_list || !edits_a_run(rule, from, to)) return std::nullopt;
    edited = i;
  }
  // A derived field follows from the whole list.
  const auto derived = std::span(rule.pattern->parts).subspan(type->fields.parts.size());
  return std::ranges::all_of(derived, &Pattern::is_anything) ? edited : std::nullopt;
}

Sweep::Sweep(const Rule& rule, const Node& node, std::size_t field, Engine& engine, ScopeGuard& guard,
             FunctionRef<void(std::size_t)> on_edit)
    : rule_(rule),
      node_(node),
      field_(type_of(node).fields.parts[field]),
      from_(rule.pattern->parts[field]->parts),
      to_(rule.replacement->parts[field]->parts),
      engine_(engine),
      guard_(guard),
      on_edit_(on_edit),
      window_(start_draft(type_of(node), &node)) {
  each_element(field_.type, at(&node, field_), [&](const void* element) { slots_.emplace_back(node_at(element)); });
}

void Sweep::set_list(Node& draft, std::initializer_list<Elements> runs) const {
  void* list = at(&draft, field_);
  field_.type.clear(list);
  for (const Elements run : runs) {
    for (const Ref<>& element : run)
      field_.type.append(list, [&](void* slot) { store_node(element_type(field_.type), slot, element); });
  }
}

Unsealed Sweep::with_list(std::initializer_list<Elements> runs) const {
  Unsealed draft = start_draft(type_of(node_), window_.get());
  set_list(*draft, runs);
  return draft;
}

void Sweep::replace_window(Elements edited) {
  for (const Ref<>& element : edited) engine_.note_read(LiveUses::Change::read_gained, *element);
  for (std::size_t i = 2; i < from_.size(); ++i) {
    engine_.note_read(LiveUses::Change::read_dropped, *slots_[gap_end_]);
    slots_[gap_end_++] = nullptr;
  }
  if (gap_end_ - gap_begin_ < edited.size()) {
    const std::size_t room = slots_.size() + edited.size();
    slots_.insert(slots_.begin() + static_cast<std::ptrdiff_t>(gap_end_), room, nullptr);
    gap_end_ += room;
  }
  gap_end_ -= edited.size();
  std::ranges::copy(edited, slots_.begin() + static_cast<std::ptrdiff_t>(gap_end_));
}

void Sweep::count_mentions(Elements elements, int change) {
  for (const Ref<>& element : elements)
    guard_.each_mentioned(*element, [&](const Node& variable) { mentions_[&variable] += change; });
}

bool Sweep::keeps_scopes(const Captured& match, Elements edited) {
  const Elements window = from_gap().first(from_.size() - 2);
  const Stack<const Node*, 4> defined = defined_by(window);
  const Stack<const Node*, 4> still_defined = defined_by(edited);
  if (!edited.empty() && (!match.bound.empty() || !still_defined.empty())) {
    const Ref<> old = seal_unchecked(with_list({window}));
    const Ref<> now = seal_unchecked(with_list({edited}));
    const auto is_new = [&](const Node* variable) {
      return std::ranges::count(still_defined, variable) > std::ranges::count(defined, variable);
    };
    const bool is_unclear = std::ranges::any_of(still_defined, is_new) || guard_.is_ambiguous(match, *old, *now);
    is_undecided_ |= is_unclear;
    if (is_unclear || guard_.escapes(*old, *now)) return false;
  }
  // An open node's definitions reach beyond it, so only the end of the pass can tell.
  if (is_open(node_)) return true;
  if (mentions_.size() == 0 && !defined.empty()) {
    count_mentions(before(), 1);
    count_mentions(from_gap(), 1);
    const Unsealed others = with_list({});
    each_child(*others, [&](Child child) { count_mentions(std::array{ref_to(*child.node)}, 1); });
  }
  const auto is_used_outside = [&](const Node* variable) {
    const auto mentions = [&](const Ref<>& element) { return guard_.mentions(*element, *variable); };
    if (std::ranges::count(still_defined, variable) != 0) return false;
    const int count = mentions_[variable];
    return count > std::ssize(window) || count > std::ranges::count_if(window, mentions);
  };
  return std::ranges::none_of(defined, is_used_outside);
}

bool Sweep::accepts(Match& match, std::vector<Ref<>>& edited) {
  const auto take = [&](const Pattern& rest, Elements run) {
    Capture& capture = *std::ranges::find(captured_by(match).captures.from(0), rest.get(), &Capture::hole);
    capture.data = run.data();
    capture.count = static_cast<std::uint32_t>(run.size());
  };
  take(from_.front(), before());
  take(from_.back(), from_gap().subspan(from_.size() - 2));
  if (!passes_guards(rule_, match)) return false;
  edited.clear();
  for (const Pattern& part : to_.subspan(1, to_.size() - 2))
    carry(node_, edited.emplace_back(as_step_of(rule_, [&] { return match.fill(part); })));
  const bool is_fitting =
      std::ranges::all_of(edited, [&](const Ref<>& element) { return fits_rests(from_, element.get()); });
  is_undecided_ |= !is_fitting;
  return is_fitting && keeps_scopes(captured_by(match), edited);
}

bool Sweep::try_window() {
  const std::size_t width = from_.size() - 2;
  if (from_gap().size() < width) return false;
  const auto may_fit = [](const Pattern& part, const Ref<>& element) { return may_match(part, *element); };
  if (!std::ranges::equal(from_.subspan(1, width), from_gap().first(width), may_fit)) return false;
  set_list(*window_, {from_gap().first(width)});

  Ref<> whole;
  const auto make_whole = [&]() -> const Node& {
    if (!whole) whole = edits_ == 0 ? ref_to(node_) : finish_draft(with_list({before(), from_gap()}), &node_);
    return *whole;
  };
  const FunctionRef<const Node&()> root(make_whole);
  Match match;
  captured_by(match).whole = &root;
  std::vector<Ref<>> edited;
  const auto accept = [&](const Match& /*found*/) {
    const bool is_accepted = accepts(match, edited);
    has_declined_ |= !is_accepted;
    return is_accepted;
  };
  if (!engine_.match(rule_.pattern, *window_, match, accept)) return false;

  if (mentions_.size() != 0) {
    count_mentions(from_gap().first(width), -1);
    count_mentions(edited, 1);
  }
  replace_window(edited);
  ++edits_;
  on_edit_(before().size() + from_gap().size());
  return true;
}

std::optional<Ref<>> Sweep::run() {
  if (!std::ranges::all_of(slots_, [&](const Ref<>& element) { return fits_rests(from_, element.get()); }))
    return std::nullopt;
  while (!from_gap().empty() && !is_undecided_) {
    if (!try_window()) {
      step_right();
      continue;
    }
    for (std::size_t i = 3; i < from_.size() && gap_begin_ != 0; ++i) step_left();
  }
  if (edits_ == 0) return is_undecided_ ? std::nullopt : std::optional(Ref<>());
  while (has_declined_ && gap_begin_ != 0 && !is_undecided_) {
    step_left();
    try_window();
  }
  return as_step_of(rule_, [&] { return finish_draft(with_list({before(), from_gap()}), nullptr); });
}

}  // namespace congru::detail
