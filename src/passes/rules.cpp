// Checking a rule as it is added.
#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/passes/rules.hpp>

#include "passes/rule_index.hpp"
#include "structure/matching/fitting.hpp"

namespace congru {
namespace detail {
namespace {

void add_holes(const Pattern& pattern, Set<const void*>& holes) {
  if (pattern->is == Pattern::Is::hole || pattern->is == Pattern::Is::rest) return void(holes.insert(pattern.get()));
  for (const Pattern& part : pattern->parts) add_holes(part, holes);
}

bool has_literal(const Pattern& pattern) {
  return pattern->is == Pattern::Is::literal || pattern->is == Pattern::Is::node ||
         std::ranges::any_of(pattern->parts, has_literal);
}

void check_replacement(const Pattern& shape, const Set<const void*>& holes) {
  using Is = Pattern::Is;
  if (shape->is == Is::hole || shape->is == Is::rest) {
    if (!holes.contains(shape.get())) fail("its replacement has a hole that its pattern lacks");
    return;
  }
  const FieldType* record = shape->is == Is::node ? &shape->node_type->fields : shape->type;
  const bool is_list = shape->is == Is::parts && record->kind == Kind::list;
  if (shape->is == Is::through || shape->is == Is::both || (shape->is == Is::node && !shape->node_type->hooks.create) ||
      (is_list && std::ranges::any_of(shape->parts, &Pattern::is_anything)))
    throw Error(fmt::format("{} in its replacement stands for no one value", to_string(shape)));
  for (std::size_t i = 0; i < shape->parts.size(); ++i) {
    check_replacement(shape->parts[i], holes);
    const Role role = record && !is_list ? field_at(*record, i).role : Role::counted;
    if ((role == Role::binder || role == Role::definition) && has_literal(shape->parts[i]))
      fail("its replacement binds a variable of its own; make a new one in a callback");
  }
}

void check(const Rule& rule) {
  (void)fit(rule.pattern, field_type<Ref<>>());
  if (rule.build) {
    if (!rule.replacement.is_anything()) fail("it has both a replacement and a callback");
    return;
  }
  const Pattern replacement = fit(rule.replacement, field_type<Ref<>>());
  if (replacement.is_anything() || (replacement->is == Pattern::Is::literal && !node_at(replacement->literal.get())))
    fail("it has no replacement");
  Set<const void*> holes;
  add_holes(rule.pattern, holes);
  check_replacement(replacement, holes);
}

}  // namespace
}  // namespace detail

Rules& Rules::add(Rule rule) {
  try {
    if (std::ranges::count(rules_, rule.name, &Rule::name) != 0) detail::fail("another rule has that name");
    detail::check(rule);
  } catch (const Error& error) {
    throw Error(fmt::format("rule {}: {}", quote(rule.name), error.what()));
  }
  if (index_.use_count() != 1) {
    const auto own = std::make_shared<detail::RuleIndex>();
    for (std::uint32_t i = 0; i < rules_.size(); ++i) own->add(rules_[i].pattern, i);
    index_ = own;
  }
  rules_.push_back(std::move(rule));
  index_->add(rules_.back().pattern, static_cast<std::uint32_t>(rules_.size() - 1));
  return *this;
}

}  // namespace congru
