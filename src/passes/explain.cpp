#include <congru/passes/rules.hpp>

#include "passes/engine.hpp"
#include "passes/joint/round.hpp"
#include "structure/matching/mismatch.hpp"

namespace congru {
namespace detail {
namespace {

std::string_view words_for(Refusal refusal) {
  constexpr std::string_view words[] = {
      "it fires",
      "it matches, but its guard does not hold",
      "it matches, but its callback declines, or its arithmetic has no result",
      "it matches, but its replacement is the node itself",
      "it matches, but would move work to a place that runs more often",
      "it matches, but would take a variable out of its scope",
      "it matches, once variables that hide each other have been renamed",
      "it matches, but would make a cycle",
  };
  return words[static_cast<std::size_t>(refusal)];
}

/// Nothing, if the rule does not come close.
std::optional<std::string> explain_one(const Rule& rule, const Node& node, Surroundings& surroundings) {
  ScopeGuard scopes;
  std::optional<Refusal> refusal;
  const auto fires = [&](const Match& match) {
    refusal = attempt(rule, match, scopes, nullptr).refusal;
    return refusal == Refusal::none;
  };
  std::optional<std::string> mismatch = first_mismatch(rule.pattern, node, surroundings, fires);
  return refusal ? std::string(words_for(*refusal)) : std::move(mismatch);
}

std::optional<std::string> explain_roots(const Rule& rule, const Node& node, Surroundings& surroundings) {
  std::optional<std::string> first;
  for (const Pattern& root : roots_of(rule.pattern)) {
    bool matches = false;
    const auto note = [&](const Match& /*match*/) { return matches = true; };
    std::optional<std::string> mismatch = first_mismatch(root, node, surroundings, note);
    if (matches) return "it matches one root, but no other nodes match the others with the same holes";
    if (!first) first = std::move(mismatch);
  }
  return first;
}

}  // namespace
}  // namespace detail

Map<String, String> Rules::explain(const Ref<>& node, const Ref<>& within) const {
  using namespace detail;
  if (!node) fail("explain takes a node");
  Ref<> whole = within ? within : node;
  std::vector<std::optional<std::string>> reasons(rules_.size());
  Engine* engine = nullptr;
  bool is_found = false;
  const auto visit = [&](const Node& reached, Cursor& /*cursor*/) {
    if (&reached != node.get() || std::exchange(is_found, true)) return Ref<>();
    for (std::size_t i = 0; i < rules_.size(); ++i)
      reasons[i] = (roots_of(rules_[i].pattern).empty() ? explain_one : explain_roots)(rules_[i], reached, *engine);
    return Ref<>();
  };
  const MutateCallback callback(visit);
  const auto types = [] { return all_types; };
  Engine walk(field_type<Ref<>>(), &whole, {nullptr, &callback, nullptr, true, types});
  engine = &walk;
  walk.run();
  if (!is_found) fail("explain takes a node that is in the term");

  if (indexes_ && !indexes_->joint.empty()) {
    Round round(rules_, *indexes_, whole, nullptr);
    for (const JointRule& joint : indexes_->joint) {
      if (const std::optional<Refusal> refusal = reasons[joint.rule] ? round.try_at(joint, *node) : std::nullopt)
        reasons[joint.rule] = words_for(*refusal);
    }
  }
  Map<String, String> by_name;
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    if (const std::optional<std::string>& reason = reasons[i]) by_name.set(rules_[i].name, *reason);
  }
  return by_name;
}

}  // namespace congru
