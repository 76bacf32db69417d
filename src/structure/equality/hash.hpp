#pragma once

#include "structure/scopes/scoped_fold.hpp"

namespace congru::detail {

/// Whether so many binders nest in a node that a pass over it at each of them would take quadratic time.
inline bool is_deep_nest(const Node& node) { return summary_of(node).height == Summary::tall; }

/// What stands for a bound variable in a hash. It differs from that of every other variable in scope, and does not
/// depend on where the owner stands.
std::uint64_t label_of(const Declaration& declaration);

/// Hashes values with each bound variable replaced by its binding.
class ScopedHasher {
 public:
  using Result = std::uint64_t;
  static constexpr bool visits_ignored = false;
  static constexpr bool skips_plain_data = true;

  explicit ScopedHasher(Scopes& scopes) : fold_(*this, scopes, 32) {}

  std::uint64_t of(AnyView value);
  std::uint64_t of(const Node& node);

  static std::optional<Result> shortcut(const Node& node, const Scopes& scopes);
  static Result combine(const Node& node, std::span<Result> children);
  static Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& scopes);

 private:
  ScopedFold<ScopedHasher> fold_;
};

/// Caches and returns the hash of a deep nest that binds a variable, unless it shares too much: see spine.cpp.
std::optional<std::uint64_t> hash_along_spine(const Node& node);

}  // namespace congru::detail
