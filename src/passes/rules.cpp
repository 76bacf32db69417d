// Checking a rule as it is added.
#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/passes/rules.hpp>

#include "passes/joint/joint_rules.hpp"
#include "structure/matching/fitting.hpp"
#include "structure/matching/program.hpp"

namespace congru {
namespace detail {
namespace {

using HoleSet = Set<const Pattern::Data*>;

bool has_literal(const Pattern& pattern) {
  return pattern->is == Pattern::Is::literal || pattern->is == Pattern::Is::node ||
         std::ranges::any_of(pattern->parts, has_literal);
}

/// The holes of a rule's pattern.
struct Taken {
  HoleSet sometimes, always;
};

/// A plain hole that took nothing makes the rule decline, but a node that is missing would make a wrong term.
void check_replacement(const Pattern& shape, const Taken& holes, bool may_be_absent = false) {
  using Is = Pattern::Is;
  if (holes.always.contains(shape.get())) return;
  if (shape->is == Is::hole || shape->is == Is::rest) {
    if (!holes.sometimes.contains(shape.get())) fail("its replacement has a hole that its pattern lacks");
    if (shape->is == Is::hole && !shape->type && !may_be_absent)
      fail("its replacement has a hole that may take nothing; put that part in maybe(...)");
    return;
  }
  if (shape->is == Is::maybe) return check_replacement(shape->parts[0], holes, true);
  if (shape->is == Is::view) return check_replacement(shape->parts[0], holes, may_be_absent);
  const FieldType* record = shape->is == Is::node    ? &shape->node_type->fields
                            : shape->is == Is::parts ? shape->type
                                                     : nullptr;
  const bool is_list = shape->is == Is::parts && record->kind == Kind::list;
  const bool only_tests = shape->is == Is::through || shape->is == Is::both || shape->is == Is::only_use ||
                          (shape->is == Is::either && !shape->type);
  if (only_tests || (shape->is == Is::node && !shape->node_type->hooks.create) ||
      (is_list && std::ranges::any_of(shape->parts, &Pattern::is_anything)))
    throw Error(fmt::format("{} in its replacement stands for no one value", to_string(shape)));
  for (std::size_t i = 0; i < shape->parts.size(); ++i) {
    check_replacement(shape->parts[i], holes, may_be_absent);
    const Role role = record && !is_list ? field_at(*record, i).role : Role::counted;
    if ((role == Role::binder || role == Role::definition) && has_literal(shape->parts[i]))
      fail("its replacement binds a variable of its own; make a new one in a callback");
  }
}

void check_condition(const Pattern& condition, const Taken& holes) {
  if (condition.is_anything()) return;
  if (!condition->type || condition->type->kind != Kind::boolean || condition->is == Pattern::Is::literal)
    throw Error(fmt::format("its guard, {}, is no condition on its holes", to_string(condition)));
  for (const Pattern::Data* hole : holes_of(condition, Holes::all)) {
    if (!holes.sometimes.contains(hole)) fail("its guard has a hole that its pattern lacks");
  }
}

void check(const Rule& rule) {
  if (!rule.pattern.is_anything()) (void)program_of(rule.pattern);
  const Taken holes{holes_of(rule.pattern, Holes::all), holes_of(rule.pattern, Holes::always_taken)};
  check_condition(rule.condition, holes);
  if (!roots_of(rule.pattern).empty()) (void)links_for(roots_of(rule.pattern));
  if (rule.build) {
    if (!rule.replacement.is_anything()) fail("it has both a replacement and a callback");
    return;
  }
  const Pattern replacement = fit(rule.replacement, field_type<Ref<>>());
  if (replacement.is_anything() || (replacement->is == Pattern::Is::literal && !node_at(replacement->literal.get())))
    fail("it has no replacement");
  if (roots_of(rule.pattern).size() != roots_of(replacement).size())
    fail("it needs one replacement for each of its roots");
  check_replacement(replacement, holes);
}

}  // namespace
}  // namespace detail

Pattern roots(const std::vector<Pattern>& each) {
  if (each.empty()) detail::fail("a rule needs a root");
  if (each.size() == 1) return each[0];
  return pattern<detail::Box<Array<Ref<>>>>(Pattern(Pattern::Data{.is = Pattern::Is::parts, .parts = each}));
}

Rules& Rules::add(String name, Pattern pattern, Pattern replacement, Guard guard) {
  return add({std::move(name), std::move(pattern), std::move(replacement), nullptr, std::move(guard.function),
              std::move(guard.condition)});
}

Rules& Rules::add(Rule rule) {
  try {
    if (std::ranges::count(rules_, rule.name, &Rule::name) != 0) detail::fail("another rule has that name");
    detail::check(rule);
  } catch (const Error& error) {
    throw Error(fmt::format("rule {}: {}", quote(rule.name), error.what()));
  }
  if (indexes_.use_count() != 1) {
    const auto own = std::make_shared<detail::RuleIndexes>();
    for (std::uint32_t i = 0; i < rules_.size(); ++i) own->add(rules_[i].pattern, i);
    indexes_ = own;
  }
  rules_.push_back(std::move(rule));
  indexes_->add(rules_.back().pattern, static_cast<std::uint32_t>(rules_.size() - 1));
  return *this;
}

}  // namespace congru
