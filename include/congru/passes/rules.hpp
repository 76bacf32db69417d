#pragma once

#include <congru/containers/map.hpp>
#include <congru/structure/pattern.hpp>
#include <congru/structure/rewrite.hpp>
#include <functional>

namespace congru {
namespace detail {

class RuleIndex;

}  // namespace detail

struct Rule {
  String name;
  Pattern pattern;
  Pattern replacement;                       ///< `anything`, if `build` stands for it.
  std::function<Ref<>(const Match&)> build;  ///< May be empty.
  std::function<bool(const Match&)> guard;   ///< May be empty.
};

/// Which rules fired.
struct Trace {
  struct Step {
    String rule;
    Ref<> before;  ///< Null if it was a draft that failed its check.
    Ref<> after;
  };
  std::vector<Step> steps;
  Map<String, std::size_t> counts;  ///< In the order of each rule's first step.
};

/// Rewrite rules, in one index. `apply` may run on many threads at once.
class Rules {
 public:
  /// The replacement is a pattern whose holes are filled. With a `guard(match)`, only where that holds.
  /// A rule that could never work, or a name that is taken, is an error.
  Rules& add(String name, Pattern pattern, Pattern replacement, std::function<bool(const Match&)> guard = {}) {
    return add({std::move(name), std::move(pattern), std::move(replacement), {}, std::move(guard)});
  }
  /// `build(match)` returns the replacement. Null declines, and the search goes on with the next way to match.
  template <class Build>
    requires(!std::derived_from<Build, Pattern> && !detail::is_ref<Build>)
  Rules& add(String name, Pattern pattern, Build build) {
    if constexpr (std::is_invocable_r_v<Ref<>, const Build&, const Match&>) {
      return add({std::move(name), std::move(pattern), {}, std::move(build), {}});
    } else {
      static_assert(detail::never<Build>,
                    "congru: a replacement is a pattern, or takes a const Match& and returns a Ref");
    }
  }
  Rules& add(Rule rule);

  [[nodiscard]] std::span<const Rule> all() const { return rules_; }

  /// Rewrites until no rule fires: from the leaves up, left to right, and the earliest rule first. Sharing is kept. A
  /// replacement that would take a variable out of its scope is declined. Rules that do not end are an error.
  /// So is a root that becomes another type than its handle holds.
  template <class T>
  [[nodiscard]] T apply(const T& root, Trace* trace = nullptr) const {
    return detail::edited<T>(root, [&](const FieldType& type, void* value) { apply(type, value, trace); });
  }

 private:
  void apply(const FieldType& type, void* value, Trace* trace) const;

  std::vector<Rule> rules_;
  std::shared_ptr<detail::RuleIndex> index_;  // Made anew before a change, if it is shared.
};

}  // namespace congru
