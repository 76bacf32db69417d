#include "passes/attempt.hpp"

#include <congru/core/text.hpp>

#include "structure/rewriting/carry.hpp"

namespace congru::detail {

Ref<> as_step_of(const Rule& rule, FunctionRef<Ref<>()> build) {
  try {
    return build();
  } catch (const Error& error) {
    throw Error("rule " + quote(rule.name) + ": " + error.what());
  }
}

Ref<> replacement_for(const Rule& rule, const Match& match) {
  return as_step_of(rule, [&] {
    Ref<> built = rule.build ? rule.build(match) : match.fill(rule.replacement);
    if (built && roots_in(*built).size() != roots_in(*captured_by(match).root).size())
      fail("it needs one replacement for each of its roots");
    return built;
  });
}

Attempt attempt(const Rule& rule, const Match& match, ScopeGuard& scopes, const OnReplace* on_replace) {
  if (!passes_guards(rule, match)) return {nullptr, Refusal::guard};
  const Captured& captured = captured_by(match);
  const Node& node = *captured.root;
  Ref<> built = replacement_for(rule, match);
  if (!built) return {nullptr, Refusal::no_replacement};
  if (built.get() == &node) return {nullptr, Refusal::unchanged};
  if (captured.veto && captured.veto(match, captured.matched(), *built)) return {nullptr, Refusal::veto};
  // Both come before the scopes are checked, which holds on to the new nodes.
  if (on_replace) (*on_replace)(node, built);
  carry(node, built);
  if (!summary_of(node).is_sealed) return {std::move(built)};
  if (!rule.build && scopes.leaves_its_binder(captured, *built)) return {nullptr, Refusal::scope};
  if (scopes.is_ambiguous(captured, node, *built)) return {nullptr, Refusal::ambiguous};
  if (scopes.escapes(node, *built)) return {nullptr, Refusal::scope};
  return {std::move(built)};
}

}  // namespace congru::detail
