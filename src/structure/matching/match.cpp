// The goals of a term with wildcards. Parts without any go to a Comparer.
#include <algorithm>
#include <congru/structure/match.hpp>

#include "structure/matching/matcher.hpp"

namespace congru {
namespace detail {

bool Matcher::attempt_on_term(const Goal& goal) {
  const auto* a = static_cast<const Node*>(goal.a);
  const auto* b = static_cast<const Node*>(goal.b);
  switch (goal.op) {
    case Op::values:
      return match_values(*goal.type, goal.a, goal.b);
    case Op::pair: {
      const Field* pair = &goal.type->parts[goal.index];
      return match_operands(pair->type, {at(a, pair[0]), at(a, pair[1])}, {at(b, pair[0]), at(b, pair[1])});
    }
    case Op::multiset:
      return match_operands(element_type(*goal.type), elements_of(*goal.type, goal.a), elements_of(*goal.type, goal.b));
    case Op::matched:
      return tables().matched.insert(comparer().key(*a, *b)), true;
    case Op::definition:
      if (!is_defining()) return comparer().corresponds(*a, *b);
      return &type_of(*a) == &type_of(*b) && start({Op::values, &type_of(*a).fields, a, b}) &&
             start({Op::bind, nullptr, a, b});
    default:
      bind(a, a, *b);
      if (!find_capture(a)) add_capture({a, nullptr, b, binding_});
      return true;
  }
}

bool Matcher::match_values(const FieldType& type, const void* a, const void* b) {
  if (type.kind == Kind::ref)
    return node_at(a) && node_at(b) ? match_terms(*node_at(a), *node_at(b)) : node_at(a) == node_at(b);
  if (is_leaf(type.kind)) return same_leaf(type, a, b);
  const Summary summary = type.holds_nodes ? summarize(type, a) : Summary();
  if (!summary.has_wildcard && !(summary.is_open && is_defining())) return comparer().equal(type, a, b);
  if (type.kind == Kind::record) return match_groups(type, a, b);
  if (type.count(a) != type.count(b)) return false;
  if (type.kind == Kind::choice) return start({Op::values, held_by(type, a).type, type.data(a), type.data(b)});
  if (type.kind == Kind::unordered) return start({Op::multiset, &type, a, b});
  bool holds = true;
  for (std::size_t i = 0; holds && i < type.count(a); ++i)
    holds =
        start({Op::values, &element_type(type), element_at(type, type.data(a), i), element_at(type, type.data(b), i)});
  return holds;
}

bool Matcher::match_terms(const Node& pattern, const Node& term) {
  const NodeType& type = type_of(pattern);
  const bool defines = is_open(pattern) && is_defining();
  if (type.identity == Identity::wildcard) {
    if ((type.hooks.matches && !type.hooks.matches(pattern, term)) || !capture({&pattern, nullptr, &term, binding_}))
      return false;
    if (is_open(term)) hide_definitions(fields_of(term));
    return true;
  }
  if (is_variable(pattern)) return binding_ == 0 ? &pattern == &term : comparer().corresponds(pattern, term);
  if (!defines && (!summary_of(pattern).has_wildcard || has_identity(type))) {
    if (summary_of(pattern).blind_hash != summary_of(term).blind_hash) return false;
    return binding_ == 0 ? Comparer().equal(pattern, term) : comparer().equal(pattern, term);
  }
  if (&type != &type_of(term) && type.identity != Identity::box) return false;
  const auto [x, y] =
      &type == &type_of(term) ? std::pair(&pattern, &term) : tables().comparer.of_one_type(pattern, term);
  if (!x || (has_identity(type) && x != y)) return false;
  // Its wildcards are all bound the first time, so to match the pair again could only agree.
  const bool is_remembered = !defines && unremembered_ == 0;
  if (unremembered_ != 0) --unremembered_;
  if (is_remembered && tables().matched.contains(comparer().key(*x, *y))) return true;
  return match_groups(type_of(*x).fields, x, y) && (!is_remembered || start({Op::matched, nullptr, x, y}));
}

bool Matcher::match_groups(const FieldType& record, const void* a, const void* b) {
  const auto match_group = [&](const FieldGroup& group) {
    const FieldType& type = record.parts[group.part].type;
    const void* x = at(a, group.offset);
    const void* y = at(b, group.offset);
    switch (group.is) {
      case FieldGroup::Is::field:
        return start({Op::values, &type, x, y});
      case FieldGroup::Is::multiset:
        return start({Op::multiset, &type, x, y});
      case FieldGroup::Is::ignored:
        return true;
      case FieldGroup::Is::pair:
        return start({Op::pair, &record, a, b, 0, group.part});
      case FieldGroup::Is::definition:
        return std::ranges::equal(handles_of(type, x), handles_of(type, y), [&](const void* pattern, const void* term) {
          return start({Op::definition, nullptr, node_at(pattern), node_at(term)});
        });
      default:
        return group.is == FieldGroup::Is::open_scope ? open_scope(record, group, a, b) : start({Op::close_scope});
    }
  };
  return std::ranges::all_of(groups_of(record, b), match_group);
}

bool Matcher::match_operands(const FieldType& type, Elements patterns, Elements terms) {
  if (patterns.size() != terms.size()) return false;
  // An operand without wildcards may take any equal partner, and never needs another.
  const auto open =
      std::ranges::stable_partition(patterns, [&](const void* p) { return !summarize(type, p).has_wildcard; });
  Elements ground(patterns.begin(), open.begin());
  if (!ground.empty()) comparer().cancel_equal(type, ground, terms);
  if (!ground.empty()) return false;
  groups_.push({false, {open.begin(), open.end()}, std::move(terms), std::vector<bool>(open.size())});
  for (Index i = 0; i < open.size(); ++i)
    put_off({Op::member, &type, nullptr, nullptr, static_cast<Index>(groups_.size()), i});
  return true;
}

}  // namespace detail

std::optional<Captures> detail::match(const Node& pattern, const Node& term) {
  Captured captured;
  if (!Matcher(captured, nullptr).run(pattern, term)) return std::nullopt;
  std::optional<Captures> found(std::in_place);
  for (const Capture& capture : captured.captures)
    found->nodes.set(ref_to(view_as<Node>(capture.hole)), ref_to(view_as<Node>(capture.data)));
  return found;
}

}  // namespace congru
