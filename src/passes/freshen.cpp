#include <congru/containers/map.hpp>
#include <congru/passes/mutate.hpp>

#include "structure/scopes/scoped_fold.hpp"

namespace congru::detail {
namespace {

/// A variable's binding is the address of its copy.
struct Freshener {
  using Result = Ref<>;
  static constexpr bool visits_ignored = true;

  static std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    if (is_variable(node)) return Ref<>(std::bit_cast<const Node*>(scopes.binding(node)));
    return summary_of(node).newest_variable == 0 ? std::optional(Result()) : std::nullopt;
  }
  static Result combine(const Node& node, std::span<Result> children) { return rebuilt_with(node, children); }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& scopes) {
    const Node& variable = declaration.variable;
    // Binders that share a variable share its copy too, so that their shared bodies stay shared.
    std::vector<Ref<>> key(children.begin(), children.end());
    key.emplace_back(&variable);
    key.emplace_back(std::bit_cast<const Node*>(scopes.binding(variable)));
    if (!copies.contains(key)) {
      const Ref<> rebuilt = rebuilt_with(variable, children);
      copies.set(key, rebuilt ? rebuilt : modified(variable, [](Node& /*copy*/) {}));
    }
    return {copies.at(key), std::bit_cast<std::uint64_t>(copies.at(key).get())};
  }

  Map<std::vector<Ref<>>, Ref<>> copies;
};

}  // namespace

void freshen(const FieldType& type, void* value) {
  Freshener freshener;
  Scopes scopes;
  replace_children(type, value, ScopedFold(freshener, scopes).run({type, value}));
}

}  // namespace congru::detail
