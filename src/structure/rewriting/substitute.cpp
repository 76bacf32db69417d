// `substitute` and `freshen`: the two rewrites that only put terms in the place of variables.
#include <congru/structure/rewrite.hpp>

#include "structure/scopes/fresh_variables.hpp"
#include "structure/scopes/scoped_fold.hpp"

namespace congru::detail {
namespace {

/// A variable's binding is the address of what its occurrences become, or zero if its binder changes nothing.
/// A null result is a node that stays.
class Substituter {
 public:
  using Result = Ref<>;
  static constexpr bool visits_ignored = true;
  static constexpr bool skips_plain_data = true;

  explicit Substituter(const Array<Substitution>& substitutions) {
    for (const auto& [variable, term] : substitutions) {
      if (!variable || !is_variable(*variable) || !term) fail("substitute takes variables, each with a term");
      terms_[variable.get()] = term.get();
      oldest_ = std::min<std::uint64_t>(oldest_, summary_of(*variable).newest_variable);
      newest_ = std::max<std::uint64_t>(newest_, summary_of(*variable).newest_variable);
      capturable_ = in_terms_.unite(capturable_, in_terms_.of(*term));
    }
  }

  [[gnu::always_inline]] std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    if (is_variable(node)) {
      if (const std::uint64_t binding = scopes.binding(node)) return ref_to(*std::bit_cast<const Node*>(binding));
      return Ref<>(term_for(node));
    }
    const bool untouched = summary_of(node).newest_variable < oldest_ && !scopes.may_reach(node);
    return untouched ? std::optional(Result()) : std::nullopt;
  }

  static Result combine(const Node& node, std::span<Result> children) { return rebuilt_with(node, children); }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& scopes) {
    const Node& variable = declaration.variable;
    const bool would_capture = capturable_ != VariableSets::empty && in_terms_.contains(capturable_, variable) &&
                               receives_a_term(declaration.owner, scopes);
    const Node* now = &fresh_.rebuilt(variable, children);
    if (now == &variable && would_capture) now = &fresh_.copy(variable, nullptr);
    if (now != &variable) return {ref_to(*now), std::bit_cast<std::uint64_t>(now)};
    return {nullptr, term_for(variable) ? std::bit_cast<std::uint64_t>(&variable) : 0};
  }

 private:
  [[nodiscard]] const Node* term_for(const Node& variable) const {
    const Node* const* term = summary_of(variable).newest_variable <= newest_ ? terms_.lookup(&variable) : nullptr;
    return term ? *term : nullptr;
  }

  bool receives_a_term(const Node* owner, const Scopes& scopes) {
    return !owner || replaced_.any_of(replaced_.of(*owner), [&](const Node& v) { return scopes.binding(v) == 0; });
  }

  Memo<const Node*, const Node*> terms_;
  std::uint64_t newest_ = 0;
  std::uint64_t oldest_ = ~std::uint64_t{0};
  VariableSets in_terms_;
  VariableSets::Id capturable_ = VariableSets::empty;
  VariableSets replaced_{VariableSets::Reach::all, [this](const Node& variable) { return terms_.contains(&variable); }};
  FreshVariables fresh_;
};

/// A variable's binding is the address of its copy.
struct Freshener {
  using Result = Ref<>;
  static constexpr bool visits_ignored = true;
  static constexpr bool skips_plain_data = true;
  static constexpr auto combine = &rebuilt_with;

  static std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    if (is_variable(node)) return Ref<>(std::bit_cast<const Node*>(scopes.binding(node)));
    return summary_of(node).newest_variable != 0 ? std::nullopt : std::optional(Result());
  }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& scopes) {
    const Node& variable = declaration.variable;
    const Node& retyped = fresh.rebuilt(variable, children);
    const Node& now = fresh.copy(retyped, std::bit_cast<const Node*>(scopes.binding(variable)));
    return {ref_to(now), std::bit_cast<std::uint64_t>(&now)};
  }

  FreshVariables fresh;
};

}  // namespace

void substitute(const FieldType& type, void* value, const Array<Substitution>& substitutions) {
  Substituter substituter(substitutions);
  Scopes scopes;
  replace_children(type, value, ScopedFold(substituter, scopes).run({type, value}));
}

void freshen(const FieldType& type, void* value) {
  Freshener freshener;
  Scopes scopes;
  replace_children(type, value, ScopedFold(freshener, scopes).run({type, value}));
}

}  // namespace congru::detail
