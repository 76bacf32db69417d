// One search of a term for the rules with several roots. It accepts matches that have no root in common, and makes all
// their replacements at its end.
#pragma once

#include <congru/core/interrupt.hpp>

#include "passes/attempt.hpp"
#include "passes/firings.hpp"
#include "passes/joint/joint_rules.hpp"
#include "passes/joint/redirects.hpp"
#include "passes/live_uses.hpp"

namespace congru::detail {

class Round final : Surroundings {
 public:
  /// `on_replace` may be null.
  Round(std::span<const Rule> rules, const RuleIndexes& indexes, AnyView root, const OnReplace* on_replace);

  /// Edits the value that it was made for. Returns how often rules fired.
  std::size_t run(Firings& firings);
  /// What becomes of the best match that has this node among its roots. Nothing, if there is no match.
  std::optional<Refusal> try_at(const JointRule& rule, const Node& node);

  [[nodiscard]] std::size_t nodes() const { return survey_.order().size(); }

 private:
  struct Accepted {
    const Rule* rule;
    Ref<> roots, replacements;  // Boxes.
  };
  class Join;

  const Node* definition(const Node& /*variable*/) override { return nullptr; }
  std::size_t uses(const Node& node) override { return uses_.count(node); }
  const void* environment(const AnyEnvironment& environment) override;

  /// Of the first way to match that is accepted, or else of the last.
  std::optional<Attempt> try_roots(const Rule& rule, const Ref<>& roots);
  Attempt attempt_at(const Rule& rule, const Match& match);
  bool keeps_scopes(const Captured& match, const Node& replacements);
  void accept(const Rule& rule, Ref<> roots, Ref<> replacements);
  void replace_all();

  std::span<const Rule> rules_;
  const RuleIndexes& indexes_;
  AnyView root_;
  const OnReplace* on_replace_;
  Survey survey_;
  std::vector<std::vector<const Node*>> candidates_;  // For each root of each rule.
  Redirects redirects_{survey_};
  LiveUses uses_;
  ScopeGuard scopes_;
  std::vector<Accepted> accepted_;
  bool moves_variables_ = false;
};

}  // namespace congru::detail
