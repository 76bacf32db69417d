// A match that goes under a binder binds its variables, each by the name that the pattern has for it. Two places then
// agree if they use variables of the same names.
#include <algorithm>

#include "structure/matching/fitting.hpp"
#include "structure/matching/matcher.hpp"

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

/// The hole that a variable's definition goes to, if that is known before its list is matched.
const void* hole_at(const Pattern::Data& part, std::size_t index) {
  const auto is_single = [](const Pattern& one) {
    return one->is != Pattern::Is::rest && one->is != Pattern::Is::maybe;
  };
  const bool is_listed = part.is == Pattern::Is::parts && index < part.parts.size() &&
                         std::ranges::all_of(std::span(part.parts).first(index), is_single);
  const Pattern::Data* own = is_listed ? part.parts[index].get() : &part;
  if (own->is == Pattern::Is::both) own = own->parts[0].get();
  return own->is == Pattern::Is::hole && !own->type ? own : nullptr;
}

}  // namespace

bool Matcher::change_scope(const Instruction& instruction) {
  switch (instruction.mode) {
    case Mode::define:
      return define(instruction);
    case Mode::define_variable:
      bind(static_cast<const Node*>(instruction.subject), instruction.subject, *child_for(instruction));
      return true;
    case Mode::hide:
      hide_definitions({*instruction.type, value_for(instruction)});
      return true;
    case Mode::close:
      binding_ = static_cast<Index>(registers_[instruction.to].number);
      return true;
    default:
      registers_[instruction.to].number = binding_;
      return instruction.mode == Mode::open || declare_ahead(instruction);
  }
}

bool Matcher::define(const Instruction& instruction) {
  std::size_t index = 0;
  bool holds = true;
  each_child(*instruction.type, value_for(instruction), [&](Child child) {
    const void* hole = hole_at(view_as<Pattern::Data>(instruction.subject), index++);
    const Capture* first = std::ranges::find(captured_.captures, hole, &Capture::hole);
    if (first != captured_.captures.end()) {
      // Two binders with one hole must bind the same kind of variable.
      const auto& earlier = view_as<Node>(first->data);
      holds = holds && &type_of(earlier) == &type_of(*child.node) &&
              is_repeat(*first, fields_of(earlier), fields_of(*child.node));
    }
    bind(nullptr, hole, *child.node);
  });
  return holds;
}

bool Matcher::declare_ahead(const Instruction& instruction) {
  const FieldType& record = *instruction.type;
  const FieldGroup& group = record.groups[instruction.least];
  const Step scope = opening(record, group, value_for(instruction));
  const auto partners =
      instruction.is_in_term ? pair_by_place(opening(record, group, instruction.subject), scope) : Partners();
  for (const Step& definition : forward_definitions(scope)) {
    const Node& variable = definition.node();
    const Node* partner = partners.get(&variable).value_or(nullptr);
    if (partner && &type_of(*partner) != &type_of(variable)) return false;
    // Fields with wildcards are matched where the definition stands.
    if (partner && !summary_of(*partner).has_wildcard &&
        !comparer().equal(type_of(variable).fields, partner, &variable))
      return false;
    bind(partner, partner, variable);
  }
  return true;
}

void Matcher::bind(const Node* pattern, const void* name, const Node& term) {
  bindings_.push({binding_, pattern, name, &term, binding_ != 0 ? bindings_[binding_ - 1].depth + 1 : 1});
  binding_ = static_cast<Index>(bindings_.size());
  captured_.bound.push(&term);
  if (pattern) captured_.captures.push({pattern, nullptr, &term, binding_});
}

void Matcher::hide_definitions(AnyView value) {
  if (!value.type->holds_nodes || !summarize(*value.type, value.data).is_open) return;
  const Node* node = value.type->kind == Kind::ref ? node_at(value.data) : nullptr;
  for (const Step& definition : definitions_among(direct_steps(node ? fields_of(*node) : value)))
    bind(nullptr, nullptr, definition.node());
}

bool Matcher::is_repeat(const Capture& first, AnyView earlier, AnyView again) {
  if (is_leaf(earlier.type->kind) || !are_stored_alike(*earlier.type, *again.type)) return same_value(earlier, again);
  Comparer repeats;
  const auto bind_all = [&](Comparer::Side side, Index innermost) {
    Stack<const Binding*> outwards;
    for (Index i = innermost; i != 0; i = bindings_[i - 1].outer) outwards.push(&bindings_[i - 1]);
    // The pattern's own variables, unlike what a wildcard takes, also say which of the binders of one name they mean.
    Memo<const void*, std::uintptr_t> levels;
    for (; !outwards.empty(); outwards.pop()) {
      const Binding& binding = *outwards.back();
      const void* name = binding.name ? binding.name : &binding;
      const std::uintptr_t level = first.is == Capture::Is::shared ? levels[name]++ : 0;
      repeats.bind_one(side, *binding.term,
                       std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(name) ^ level << 48U));
    }
  };
  if (first.binding != binding_ && summarize(*again.type, again.data).newest_variable != 0) {
    bind_all(Comparer::Side::left, first.binding);
    bind_all(Comparer::Side::right, binding_);
  }
  return repeats.equal(*earlier.type, earlier.data, again.data);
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
