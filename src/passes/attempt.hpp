// From a match to a replacement, or to the reason why the rule declines.
#pragma once

#include <congru/passes/rules.hpp>

#include "passes/scope_guard.hpp"

namespace congru::detail {

enum class Refusal : std::uint8_t { none, guard, no_replacement, unchanged, veto, scope, ambiguous, cycle };

struct Attempt {
  Ref<> replacement;  ///< Null if it is refused.
  Refusal refusal = Refusal::none;
};

inline bool passes_guards(const Rule& rule, const Match& match) {
  return (rule.condition.is_anything() || match.holds(rule.condition)) && (!rule.guard || rule.guard(match));
}

/// What `build` returns. If that fails, the error names the rule.
Ref<> as_step_of(const Rule& rule, FunctionRef<Ref<>()> build);

/// Null if the rule's callback or its arithmetic declines.
Ref<> replacement_for(const Rule& rule, const Match& match);

/// For a rule with one root. `on_replace` may be null.
Attempt attempt(const Rule& rule, const Match& match, ScopeGuard& scopes, const OnReplace* on_replace);

}  // namespace congru::detail
