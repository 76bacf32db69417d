#include "passes/renamer.hpp"

#include <congru/reflect/fold.hpp>
#include <numeric>

#include "structure/scopes/scoped_fold.hpp"

namespace congru::detail {

/// A variable's binding is the address of its new one. A null result is a node that stays.
struct Renamer::Policy {
  using Result = Ref<>;
  static constexpr bool visits_ignored = true;
  static constexpr bool skips_plain_data = true;

  std::optional<Result> shortcut(const Node& node, Scopes& scopes) {
    if (is_variable(node)) return Ref<>(std::bit_cast<const Node*>(scopes.binding(node)));
    if (scopes.reaches(node)) return std::nullopt;
    const Node* known = summary_of(node).height == 0 ? &node : renamer.known_renaming(node);
    if (!known) return std::nullopt;
    return known == &node ? Result() : ref_to(*known);
  }

  Result combine(const Node& node, std::span<Result> children) {
    Ref<> now = renamer.lineage_.renamed(node, children);
    if (now) renamer.uses_.note(LiveUses::Change::copied, node, now);
    return now;
  }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& /*scopes*/) {
    const Node& variable = declaration.variable;
    const Ref<> retyped = rebuilt_with(variable, children);
    const Node& now = copy_for(declaration, retyped ? *retyped : variable);
    if (&now == &variable) return {nullptr, 0};
    renamer.uses_.note(LiveUses::Change::renamed, variable, ref_to(now));
    return {ref_to(now), std::bit_cast<std::uint64_t>(&now)};
  }

  /// The height and the index tell it from the others that are bound around it in the term.
  const Node& copy_for(const Declaration& declaration, const Node& wanted) {
    const Node& old = renamer.bindings_.original_of(declaration.variable);
    std::vector<Ref<>>& copies = renamer.copies_[{&old, renamer.height_of(*declaration.owner), declaration.index}];
    for (const Ref<>& copy : past_bound(copies)) {
      const bool is_taken = renamer.bindings_.is_bound(*copy) || renamer.free_.contains(renamer.free_.of(term), *copy);
      if (!is_taken && has_same_parts(*copy, wanted)) return *copy;
    }
    copies.push_back(modified(wanted, [](Node& /*copy*/) {}));
    renamer.bindings_.note_copy(*copies.back(), old);
    return *copies.back();
  }

  /// Copies mostly come into scope in their order, so bisection skips those. To skip a free one as well is harmless.
  [[nodiscard]] std::span<const Ref<>> past_bound(std::span<const Ref<>> copies) const {
    std::size_t first = 0;
    for (std::size_t end = copies.size(); first != end;) {
      const std::size_t middle = std::midpoint(first, end);
      if (renamer.bindings_.is_bound(*copies[middle])) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return copies.subspan(first);
  }

  Renamer& renamer;
  const Node& term;
};

const Node& Renamer::renamed(const Node& term) {
  if (const Node* known = known_renaming(term)) return *known;
  Policy policy{*this, term};
  const Ref<> root = ref_to(term);
  const Ref<> changed = ScopedFold(policy, scopes_).run(root).front();
  const Ref<> result = changed ? changed : root;
  renamings_[&term] = result;
  renamings_[result.get()] = result;
  return *result;
}

const Node* Renamer::known_renaming(const Node& term) {
  const Ref<>* known = renamings_.lookup(&term);
  return known && !bindings_.is_rebound_in(**known) ? known->get() : nullptr;
}

/// A summary's height will not do, since it stops at a limit.
std::size_t Renamer::height_of(const Node& term) {
  const auto known = [&](const Node& node) {
    const std::size_t* height = heights_.lookup(&node);
    return height ? std::optional(*height) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<std::size_t> children) {
    const std::size_t below = children.empty() ? 0 : std::ranges::max(children);
    const bool may_bind = type_of(node).fields.has_scope || is_open(node);
    return heights_.get_or_set(&node, may_bind ? below + 1 : below);
  };
  return folder<std::size_t, Remembers::nothing>(known, combine).run(term);
}

}  // namespace congru::detail
