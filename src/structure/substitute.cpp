#include <congru/structure/rewrite.hpp>

#include "structure/scoped_fold.hpp"

namespace congru::detail {
namespace {

/// A variable's binding is the address of what its occurrences become, or zero if its binder changes nothing.
class Substituter {
 public:
  using Result = Ref<>;
  static constexpr bool visits_ignored = true;

  explicit Substituter(const Array<Substitution>& substitutions) {
    for (const auto& [variable, term] : substitutions) {
      if (!variable || !is_variable(*variable) || !term) fail("substitute takes variables, each with a term");
      terms_.set(variable.get(), term);
      oldest_ = std::min<std::uint64_t>(oldest_, summary_of(*variable).newest_variable);
      capturable_ = in_terms_.unite(capturable_, in_terms_.of(*term));
    }
  }

  std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    if (is_variable(node)) {
      if (const std::uint64_t binding = scopes.binding(node)) return ref_to(*std::bit_cast<const Node*>(binding));
      return terms_.get(&node).value_or(ref_to(node));
    }
    const bool untouched = summary_of(node).newest_variable < oldest_ && !scopes.may_reach(node);
    return untouched ? std::optional(ref_to(node)) : std::nullopt;
  }

  static Result combine(const Node& node, std::span<Result> children) { return rebuilt_with(node, children); }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& scopes) {
    const Node& variable = declaration.variable;
    const bool would_capture = in_terms_.contains(capturable_, variable) && receives_a_term(declaration.owner, scopes);
    // Binders that share a variable share its replacement too, so that their shared bodies stay shared.
    std::vector<Ref<>> key(children.begin(), children.end());
    key.push_back(ref_to(variable));
    Ref<> result = rebuilt_with(variable, children);
    if (result.get() != &variable || would_capture) {
      if (result.get() == &variable) result = modified(variable, [](Node& /*copy*/) {});
      result = fresh_.get_or_set(std::move(key), result);
    }
    const bool matters = result.get() != &variable || terms_.contains(&variable);
    const auto binding = matters ? std::bit_cast<std::uint64_t>(result.get()) : 0;
    return {std::move(result), binding};
  }

 private:
  bool receives_a_term(const Node* owner, const Scopes& scopes) {
    return !owner || replaced_.any_of(replaced_.of(*owner), [&](const Node& v) { return scopes.binding(v) == 0; });
  }

  Map<const Node*, Ref<>> terms_;
  std::uint64_t oldest_ = ~std::uint64_t{0};
  VariableSets in_terms_;
  VariableSets::Id capturable_ = VariableSets::empty;
  VariableSets replaced_{VariableSets::Reach::all, [this](const Node& variable) { return terms_.contains(&variable); }};
  Map<std::vector<Ref<>>, Ref<>> fresh_;
};

}  // namespace

void substitute(const FieldType& type, void* value, const Array<Substitution>& substitutions) {
  Substituter substituter(substitutions);
  std::vector<Ref<>> results = fold_in_scopes(substituter, {type, value});
  replace_children(type, value, results);
}

}  // namespace congru::detail
