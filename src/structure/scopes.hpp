#pragma once

#include "structure/free_variables.hpp"

namespace congru::detail {

/// The variables that are bound at one point of a traversal, each to a number of the caller's choice.
class Scopes {
 public:
  /// A binding of zero means free.
  void bind(const Node& variable, std::uint64_t binding);
  /// Unbinds the latest variables until `depth` are left.
  void restore(std::size_t depth);
  [[nodiscard]] std::size_t depth() const { return frames_.size(); }

  /// Zero for a free variable.
  [[nodiscard]] std::uint64_t binding(const Node& variable) const {
    const std::uint64_t* found = bindings_.lookup(&variable);
    return found ? *found : 0;
  }

  /// False proves that no bound variable occurs in the node.
  [[nodiscard]] bool may_reach(const Node& node) const {
    return ladder_size_ != 0 && ladder_[0].serial <= summary_of(node).newest_variable;
  }

  /// If this gives one number twice for a node, its free variables had the same bindings both times.
  /// So a result for a shared node can be reused under other binders, and sharing stays cheap.
  std::uint64_t view(const Node& node) { return may_reach(node) ? view_in_scope(node) : 0; }

 private:
  struct Rung {
    std::uint64_t serial = 0;  // Of the frame's variable.
    std::uint64_t frame = 0;   // Never reused.
  };
  struct Frame {
    const Node* variable;
    std::uint64_t shadowed;
    std::size_t ladder_size;
    Rung replaced;
  };
  struct Sighting {
    std::uint64_t frame;
    std::uint64_t view;
  };

  std::uint64_t view_in_scope(const Node& node);
  /// The number of rungs whose serial is below that.
  [[nodiscard]] std::size_t rungs_below(std::uint64_t serial) const;

  Map<const Node*, std::uint64_t> bindings_;
  std::vector<Frame> frames_;
  std::uint64_t frames_made_ = 0;

  // The frames whose variable is older than that of every later frame. Searching it finds the innermost
  // frame that can matter to a node.
  std::vector<Rung> ladder_;
  std::size_t ladder_size_ = 0;

  Map<const Node*, Sighting> sightings_;
  FreeVariables free_variables_;
  Map<std::vector<std::uint64_t>, std::uint64_t> views_;
};

}  // namespace congru::detail
