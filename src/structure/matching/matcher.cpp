#include "structure/matching/matcher.hpp"

#include "structure/matching/fitting.hpp"

namespace congru::detail {
namespace {

/// For two fields that one hole has taken, though C++ stores them in different ways.
bool same_value(AnyView a, AnyView b) {
  const reflect::View x(a), y(b);
  if (x.kind() == Kind::floating) return Equal{}(x.as<double>(), y.as<double>());
  if (is_scalar(x.kind())) {
    const auto widened = [](AnyView v) {
      return v.type->kind == Kind::signed_integer ? __int128_t{signed_value(*v.type, v.data)}
                                                  : scalar_bits(*v.type, v.data);
    };
    return widened(a) == widened(b);
  }
  if (is_text(x.kind())) return text_of(*a.type, a.data) == text_of(*b.type, b.data);
  if (are_stored_alike(*a.type, *b.type)) return structural_equal(a, b, {});
  const auto same_part = [](const reflect::View& p, const reflect::View& q) { return same_value(p.any(), q.any()); };
  return (x.kind() != Kind::choice || a.type->count(a.data) == b.type->count(b.data)) &&
         std::ranges::equal(x.parts(), y.parts(), same_part);
}

using Partners = Map<const Node*, const Node*>;

/// For the variables that a scope of the term defines, those that the pattern defines at the same places. A variable
/// has none if a wildcard stands for its definition.
Partners pair_by_place(const Step& pattern_scope, const Step& term_scope) {
  Partners partners;
  Seen<std::pair<const Node*, const Node*>> entered;
  for (std::vector pending{std::pair(direct_steps(pattern_scope), direct_steps(term_scope))}; !pending.empty();) {
    const auto [pattern, term] = std::move(pending.back());
    pending.pop_back();
    for (std::size_t i = 0; i < std::min(pattern.size(), term.size()); ++i) {
      const Node& a = pattern[i].node();
      const Node& b = term[i].node();
      if (pattern[i].is == Step::Is::definition) partners.set(&b, &a);
      if (is_open(a) && entered.insert({&a, &b}))
        pending.emplace_back(direct_steps(fields_of(a)), direct_steps(fields_of(b)));
    }
  }
  return partners;
}

/// The first captures are found by a scan, so that a small pattern needs no table.
constexpr std::size_t scanned_captures = 16;

}  // namespace

bool Matcher::search(bool holds, const Accept* accept) {
  while (holds || backtrack()) {
    for (; !pushed_.empty(); pushed_.pop()) {
      pushed_.back().next = next_;
      goals_.push(pushed_.back());
      next_ = static_cast<Index>(goals_.size());
    }
    if (next_ == 0) {
      if (!accept || (*accept)()) return true;
      holds = false;
      continue;
    }
    const Goal goal = goals_[next_ - 1];
    const Index index = std::exchange(next_, goal.next);
    const bool is_choice = goal.op == Op::member || goal.op == Op::order || goal.op == Op::rest;
    holds = is_choice ? choose(index, 0) : attempt(goal);
  }
  return false;
}

bool Matcher::attempt(const Goal& goal) {
  switch (goal.op) {
    case Op::hide:
      return hide_definitions({*goal.type, goal.b}), true;
    case Op::open_scope:
      scopes_.push({scope_, binding_});
      scope_ = static_cast<Index>(scopes_.size());
      return true;
    case Op::end_definitions:
      scopes_.push({scopes_[scope_ - 1].outer, scopes_[scope_ - 1].binding_before, false});
      scope_ = static_cast<Index>(scopes_.size());
      return true;
    case Op::close_scope:
      binding_ = scopes_[scope_ - 1].binding_before;
      scope_ = scopes_[scope_ - 1].outer;
      return true;
    default:
      return attempt_on_part(goal);
  }
}

bool Matcher::choose(Index goal, std::size_t first) {
  const Op op = goals_[goal - 1].op;
  return op == Op::order  ? choose_order(goal, first)
         : op == Op::rest ? choose_length(goal, first)
                          : choose_member(goal, first);
}

void Matcher::save_choice(Index goal, std::size_t candidate) {
  choices_.push({goal, candidate, captured_.captures.size(), captured_.scattered.size(), captured_.bound.size(),
                 tables_ ? tables_->matched.size() : 0, goals_.size(), groups_.size(), binding_, scope_});
}

bool Matcher::choose_member(Index goal, std::size_t first) {
  const Goal member = goals_[goal - 1];
  Operands& group = groups_[member.group - 1];
  if (first != 0) group.taken[first - 1] = false;
  // A candidate that is as the one which just failed would fail too. A guard may tell equal nodes apart.
  const auto is_as_before = [&](const void* candidate) {
    if (!group.are_parts) return tables().plain.equal(*member.type, group.terms[first - 1], candidate);
    return member.type->kind == Kind::ref && node_at(group.terms[first - 1]) == node_at(candidate);
  };
  for (std::size_t i = first; i < group.terms.size(); ++i) {
    if (group.taken[i] || (first != 0 && is_as_before(group.terms[i]))) continue;
    group.taken[i] = true;
    save_choice(goal, i);
    return start({group.are_parts ? Op::part : Op::values, member.type, group.patterns[member.index], group.terms[i]});
  }
  return false;
}

bool Matcher::backtrack() {
  while (!choices_.empty()) {
    pulse_.step();
    const Choice choice = choices_.back();
    choices_.pop();
    pushed_.cut_to(0);
    for (Stack<Capture, 8>& captures = captured_.captures; captures.size() > choice.captures; captures.pop()) {
      if (captures.size() > scanned_captures) tables_->later_captures.erase(captures.back().hole);
    }
    while (tables_ && tables_->matched.size() > choice.matched) {
      const Comparer::Key last = *std::prev(tables_->matched.end());
      tables_->matched.erase(last);
    }
    captured_.scattered.cut_to(choice.scattered);
    captured_.bound.cut_to(choice.bound);
    goals_.cut_to(choice.goals);
    groups_.cut_to(choice.groups);
    next_ = goals_[choice.goal - 1].next;
    binding_ = choice.binding;
    scope_ = choice.scope;
    if (choose(choice.goal, choice.candidate + 1)) return true;
  }
  return false;
}

const Capture* Matcher::find_capture(const void* hole) {
  const Stack<Capture, 8>& captures = captured_.captures;
  for (std::size_t i = 0; i < std::min(captures.size(), scanned_captures); ++i) {
    if (captures[i].hole == hole) return &captures[i];
  }
  const std::size_t* later = tables_ ? tables_->later_captures.lookup(hole) : nullptr;
  return later ? &captures[*later] : nullptr;
}

void Matcher::add_capture(const Capture& capture) {
  if (captured_.captures.size() >= scanned_captures) tables().later_captures[capture.hole] = captured_.captures.size();
  captured_.captures.push(capture);
}

bool Matcher::capture(const Capture& taken) {
  const Capture* first = find_capture(taken.hole);
  if (!first) return add_capture(taken), true;
  if (first->data == taken.data && first->binding == binding_) return true;
  if (taken.type) return is_repeat({*first->type, first->data}, first->binding, {*taken.type, taken.data});
  const FieldType& handle = field_type<Ref<>>();
  return summary_of(view_as<Node>(first->data)).blind_hash == summary_of(view_as<Node>(taken.data)).blind_hash &&
         is_repeat({handle, &first->data}, first->binding, {handle, &taken.data});
}

bool Matcher::is_repeat(AnyView first, Index first_binding, AnyView again) {
  if (is_leaf(first.type->kind) || !are_stored_alike(*first.type, *again.type)) return same_value(first, again);
  // A bound variable of the term is known by what stands for it in the pattern.
  Comparer repeats;
  if (first_binding != binding_ && summarize(*again.type, again.data).newest_variable != 0) {
    for (const auto& [side, innermost] : {std::pair(Side::left, first_binding), {Side::right, binding_}}) {
      Stack<const Binding*> outwards;
      for (Index i = innermost; i != 0; i = bindings_[i - 1].outer) outwards.push(&bindings_[i - 1]);
      for (; !outwards.empty(); outwards.pop())
        repeats.bind_one(side, *outwards.back()->term, outwards.back()->name ? outwards.back()->name : outwards.back());
    }
  }
  return repeats.equal(*first.type, first.data, again.data);
}

void Matcher::bind(const Node* pattern, const void* name, const Node& term) {
  bindings_.push({binding_, pattern, name, &term, binding_ != 0 ? bindings_[binding_ - 1].depth + 1 : 1});
  binding_ = static_cast<Index>(bindings_.size());
  captured_.bound.push(&term);
}

/// `pattern` is the record in a term with wildcards, or null for a `Pattern`, which has no variables of its own.
bool Matcher::open_scope(const FieldType& record, const FieldGroup& group, const void* pattern, const void* term) {
  start({Op::open_scope});
  if (!group.is_recursive) return true;
  const Step scope = opening(record, group, term);
  const auto partners = pattern ? pair_by_place(opening(record, group, pattern), scope) : Partners();
  const auto define = [&](const Step& definition) {
    const Node* partner = partners.get(&definition.node()).value_or(nullptr);
    return start({partner ? Op::definition : Op::bind_to_hole, nullptr, partner, &definition.node()});
  };
  return std::ranges::all_of(forward_definitions(scope), define) && start({Op::end_definitions});
}

/// What is taken whole may define variables. They hide those of the same name, and no pattern can name them.
void Matcher::hide_definitions(AnyView value) {
  if (!is_defining() || !value.type->holds_nodes || !summarize(*value.type, value.data).is_open) return;
  for (const Step& definition : definitions_among(direct_steps(value))) bind(nullptr, nullptr, definition.node());
}

/// With its bindings brought to `binding_`.
Comparer& Matcher::comparer() {
  Comparer& comparer = tables().comparer;
  std::vector<Index>& bound = tables().bound;
  const auto depth = [&](Index binding) { return binding != 0 ? bindings_[binding - 1].depth : 0; };
  Stack<Index> missing;
  Index common = binding_;
  for (; common != 0 && (depth(common) > bound.size() || bound[depth(common) - 1] != common);
       common = bindings_[common - 1].outer)
    missing.push(common);
  bound.resize(depth(common));
  comparer.restore(bound.size());
  for (; !missing.empty(); missing.pop()) {
    const Binding& binding = bindings_[missing.back() - 1];
    binding.pattern ? comparer.bind(*binding.pattern, *binding.term) : comparer.define(nullptr, binding.term);
    bound.push_back(missing.back());
  }
  return comparer;
}

}  // namespace congru::detail
