// The replacements that a round has accepted. They are all made at its end, inside each other too, so none may lead
// back to the node that it replaces.
//
// A search for such a cycle need not go below the lowest root, since a node reaches only lower ones. The exception is
// an earlier replacement, which may lead from a low root up to a higher operand. Each such step is kept as a *span* of
// heights, and the search goes down to the foot of the span that the root stands in.
#pragma once

#include <map>

#include "passes/joint/survey.hpp"

namespace congru::detail {

class Redirects {
 public:
  using Nodes = std::span<const Ref<>>;
  static constexpr std::size_t most_roots = 64;

  explicit Redirects(const Survey& survey) : survey_(survey) {}

  [[nodiscard]] bool has(const Node& root) const { return targets_.contains(&root); }
  /// A root that is its own replacement stays as it is.
  [[nodiscard]] bool would_make_cycle(Nodes roots, Nodes replacements) const;
  /// The caller must hold the replacements.
  void add(Nodes roots, Nodes replacements);
  /// Edits the value, which is the one that was surveyed.
  void apply(const FieldType& type, void* value) const;

 private:
  [[nodiscard]] std::size_t floor_for(Nodes roots) const;

  const Survey& survey_;
  Memo<const Node*, const Node*> targets_;
  std::map<std::size_t, std::size_t> spans_;  // From foot to top. They do not overlap.
};

}  // namespace congru::detail
