#pragma once

#include <congru/containers/map.hpp>
#include <congru/structure/infix.hpp>
#include <congru/structure/rewrite.hpp>
#include <functional>

namespace congru {

class Rules;
struct Trace;

namespace detail {

struct RuleIndexes;

/// Is shown each replacement before anything else holds its new nodes. Several roots come as a box.
using OnReplace = FunctionRef<void(const Node& replaced, const Ref<>& replacement)>;

void apply(const Rules& rules, const FieldType& type, void* value, Trace* trace, const OnReplace* on_replace = nullptr);

}  // namespace detail

/// With several roots, the pattern and the replacement are `roots(...)`.
struct Rule {
  String name;
  Pattern pattern;
  Pattern replacement;                       ///< `anything`, if `build` stands for it.
  std::function<Ref<>(const Match&)> build;  ///< May be empty.
  std::function<bool(const Match&)> guard;   ///< May be empty.
  Pattern condition = {};                    ///< On numeric holes. It is tested before `guard`.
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

/// A condition on numeric holes, such as `c != 0`, or a function from a `const Match&` to `bool`.
struct Guard {
  Guard() = default;
  template <class T>
  Guard(T given) {
    if constexpr (std::derived_from<T, Pattern>) {
      static_assert(std::is_same_v<T, Pattern> || detail::NumberOfKind<T, bool>,
                    "congru: a guard is a condition, such as c != 0");
      condition = std::move(given);
    } else if constexpr (std::is_constructible_v<decltype(function), T>) {
      function = std::move(given);
    } else {
      static_assert(detail::never<T>, "congru: a guard is a condition, or takes a const Match& and returns a bool");
    }
  }

  Pattern condition;
  std::function<bool(const Match&)> function;
};

/// The patterns, or the replacements, of a rule that replaces several nodes at once.
[[nodiscard]] Pattern roots(const std::vector<Pattern>& each);

/// Rewrite rules, in one index. `apply` may run on many threads at once.
class Rules {
 public:
  /// The replacement is a pattern whose holes are filled. With a guard, only where that holds.
  /// A rule that could never work, or a name that is taken, is an error.
  Rules& add(String name, Pattern pattern, Pattern replacement, Guard guard = {});
  /// A number, or arithmetic on holes, stands for the IR's literal.
  template <class Base, class Literal, detail::Numeric Number>
  Rules& add(String name, const Infix<Base, Literal>& pattern, const Number& replacement, Guard guard = {}) {
    return add(std::move(name), Pattern(pattern), Pattern(Infix<Base, Literal>(replacement)), std::move(guard));
  }
  /// `build(match)` returns the replacement, or for several roots an `Array` of them. Null, or an empty `Array`,
  /// declines, and the search goes on with the next way to match.
  template <class Build>
    requires(!std::derived_from<Build, Pattern> && !detail::is_ref<Build> && !std::is_arithmetic_v<Build>)
  Rules& add(String name, Pattern pattern, Build build, Guard guard = {}) {
    if constexpr (std::is_invocable_r_v<Ref<>, const Build&, const Match&>) {
      return add({std::move(name),
                  std::move(pattern),
                  {},
                  std::move(build),
                  std::move(guard.function),
                  std::move(guard.condition)});
    } else if constexpr (requires(const Match& match) { Ref<>(*build(match).begin()); }) {
      const auto boxed = [build = std::move(build)](const Match& match) {
        const auto each = build(match);
        return detail::box_of_roots(Array<Ref<>>(each.begin(), each.end()));
      };
      return add(std::move(name), std::move(pattern), boxed, std::move(guard));
    } else {
      static_assert(detail::never<Build>,
                    "congru: a replacement is a pattern, or takes a const Match& and returns a Ref");
    }
  }
  Rules& add(Rule rule);

  /// The rules of both, with `a`'s first. A name that is in both is an error.
  [[nodiscard]] friend Rules operator+(Rules a, const Rules& b) {
    for (const Rule& rule : b.all()) a.add(rule);
    return a;
  }

  [[nodiscard]] std::span<const Rule> all() const { return rules_; }

  /// Rewrites until no rule fires: from the leaves up, left to right, and the earliest rule first. Rules with several
  /// roots come when no other fires. Sharing is kept. A replacement that would take a variable out of its scope is
  /// declined. Rules that do not end are an error. So is a root that becomes another type than its handle holds.
  template <class T>
  [[nodiscard]] T apply(const T& root, Trace* trace = nullptr) const {
    return detail::edited<T>(root,
                             [&](const FieldType& type, void* value) { detail::apply(*this, type, value, trace); });
  }

  /// For each rule that comes close to that node, by name: that it fires, or the first part that fails. `within` is the
  /// whole term, which decides uses, definitions and environments. Guards and callbacks are run, and nothing changes.
  [[nodiscard]] Map<String, String> explain(const Ref<>& node, const Ref<>& within = nullptr) const;

 private:
  friend void detail::apply(const Rules&, const FieldType&, void*, Trace*, const detail::OnReplace*);

  std::vector<Rule> rules_;
  std::shared_ptr<detail::RuleIndexes> indexes_;  // Made anew before a change, if it is shared.
};

}  // namespace congru
