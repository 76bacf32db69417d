// The hash of a term with scopes, which `make` leaves until it is needed. A node that binds nothing itself has the
// usual hash of its children's. One that does is folded, with a label in place of each bound variable. That takes
// time in the size of the node, so a set of all the nodes of a deep nest would be quadratic; those go to spine.cpp.
//
// Sharing can make a nest vast as a tree, as when each of many loop bodies reads the loop before it. That is no work
// for spine.cpp, so it is folded. There a part that uses no bound variable gives its own hash, which is mostly known.
//
// Which way a node goes must be the same for all that equal it, so it never depends on sharing or on what is cached.
#include "structure/equality/hash.hpp"

#include <congru/structure/equal.hpp>

#include "core/summary.hpp"

namespace congru::detail {
namespace {

bool is_vast_nest(const Node& node) { return is_deep_nest(node) && summary_of(node).tree_size == Summary::vast; }

struct VastHasher {
  using Result = std::uint64_t;
  static constexpr bool visits_ignored = false;
  static constexpr bool skips_plain_data = true;
  static constexpr auto declare = &ScopedHasher::declare;

  std::optional<Result> shortcut(const Node& node, const Scopes& /*scopes*/) {
    if (!is_deep_nest(node) || is_variable(node)) return ScopedHasher::shortcut(node, scopes);
    const std::uint64_t known = summary_of(node).known_hash();
    // A fold gives a vast nest its own hash, so a guess will do. It does not give a smaller one the hash of its spine.
    if (is_vast_nest(node)) return known == 0 || scopes.may_reach(node) ? std::nullopt : std::optional(known);
    return scopes.reaches(node) ? std::nullopt : std::optional(first_hash(node));
  }
  [[nodiscard]] Result combine(const Node& node, std::span<Result> children) const {
    const std::uint64_t hash = hash_with(node, children);
    return is_vast_nest(node) && !scopes.may_reach(node) ? remember_hash(node, hash) : hash;
  }

  Scopes scopes{VariableSets::Reach::compared};
};

/// For the nodes above every scope.
struct Composer {
  using Result = std::uint64_t;
  static constexpr bool visits_ignored = false;
  static constexpr bool skips_plain_data = true;
  static constexpr auto declare = &ScopedHasher::declare;

  static std::optional<Result> shortcut(const Node& node, const Scopes& /*scopes*/) {
    if (const std::uint64_t known = summary_of(node).known_hash()) return known;
    if (!summary_of(node).binds) return std::nullopt;
    if (is_vast_nest(node)) {
      VastHasher hasher;
      const Node* handle = &node;
      return ScopedFold(hasher, hasher.scopes).run({field_type<Ref<>>(), static_cast<const void*>(&handle)})[0];
    }
    if (const std::optional<Result> hash = is_deep_nest(node) ? hash_along_spine(node) : std::nullopt) return hash;
    Scopes scopes;
    return remember_hash(node, ScopedHasher(scopes).of(node));
  }
  static Result combine(const Node& node, std::span<Result> children) {
    return remember_hash(node, hash_with(node, children));
  }
};

}  // namespace

std::uint64_t label_of(const Declaration& declaration) {
  const Node* owner = declaration.owner;
  // With the height, functions that share their parameters and a body can share its hash.
  const std::uint64_t scope = !owner                 ? 0
                              : is_deep_nest(*owner) ? summary_of(*owner).blind_hash
                                                     : summary_of(*owner).height;
  return hash_combine(hash_combine(hash_start, scope), declaration.index) | 1U;
}

std::uint64_t ScopedHasher::of(AnyView value) { return hash_with(value, fold_.run(value)); }

std::uint64_t ScopedHasher::of(const Node& node) {
  const Node* handle = &node;
  return fold_.run({field_type<Ref<>>(), static_cast<const void*>(&handle)})[0];
}

std::optional<std::uint64_t> ScopedHasher::shortcut(const Node& node, const Scopes& scopes) {
  const Summary& summary = summary_of(node);
  if (is_variable(node)) {
    const std::uint64_t binding = scopes.binding(node);
    return binding != 0 ? hash_value(binding) : summary.known_hash();
  }
  if (is_deep_nest(node) || scopes.may_reach(node) || summary.known_hash() == 0) return std::nullopt;
  return summary.known_hash();
}

std::uint64_t ScopedHasher::combine(const Node& node, std::span<Result> children) { return hash_with(node, children); }

Bound<std::uint64_t> ScopedHasher::declare(const Declaration& declaration, std::span<Result> children,
                                           const Scopes& /*scopes*/) {
  const Node& variable = declaration.variable;
  return {children.empty() ? summary_of(variable).blind_hash : hash_with(variable, children), label_of(declaration)};
}

std::uint64_t structural_hash(AnyView value) {
  const Summary summary = summarize(*value.type, value.data);
  if (summary.hash != 0) return hash_combine(summary.hash, hash_start);
  if (Scopes scopes; summary.binds) return hash_combine(ScopedHasher(scopes).of(value), hash_start);
  Composer composer;
  return hash_combine(hash_with(value, fold_in_scopes(composer, value)), hash_start);
}

std::uint64_t first_hash(const Node& node) {
  Composer composer;
  if (const std::optional<std::uint64_t> hash = Composer::shortcut(node, {})) return *hash;
  std::vector<std::uint64_t> children = fold_in_scopes(composer, fields_of(node));
  return Composer::combine(node, children);
}

}  // namespace congru::detail
