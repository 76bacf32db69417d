#pragma once

#include "structure/variable_sets.hpp"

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
    if (const std::size_t frame = frames_.size() > scanned ? innermost_.get(&variable).value_or(0) : 0)
      return frames_[frame].binding;
    for (std::size_t frame = std::min(frames_.size(), scanned); frame-- != 0;) {
      if (frames_[frame].variable == &variable) return frames_[frame].binding;
    }
    return 0;
  }

  /// False proves that no bound variable occurs in the node. O(1).
  [[nodiscard]] bool may_reach(const Node& node) const {
    return !frames_.empty() && frames_.back().oldest <= summary_of(node).newest_variable;
  }
  /// Whether one is free in it.
  bool reaches(const Node& node) { return may_reach(node) && exact_view(node) != 0; }

  /// If this gives one number twice for a node, its free variables had the same bindings both times.
  /// So a result for a shared node can be reused under other binders, and sharing stays cheap.
  std::uint64_t view(const Node& node) { return may_reach(node) ? view_in_scope(node) : 0; }

 private:
  /// The first frames are found by a scan, so that a small term needs no table.
  static constexpr std::size_t scanned = 8;

  struct Frame {
    const Node* variable;
    std::uint64_t binding;
    std::size_t shadowed;  // What `innermost_` had before.
    std::uint64_t oldest;  // The least serial number among its variable and the earlier ones.
    std::uint32_t id = 0;  // The same for the same bindings, made in the same order. Zero until it is needed.
  };
  /// Only made when a node is met in a second place.
  struct Views {
    struct Known {
      std::uint64_t time = 0;
      std::uint64_t view = 0;
      std::pair<std::uint64_t, std::uint64_t> first_halves = {};  // Most sets never have others, and need no table.
    };
    VariableSets sets;
    std::vector<Known> known;                         // For each set.
    std::vector<std::vector<std::uint64_t>> changed;  // For each level and range of indices, when one was last rebound.
    std::uint64_t time = 1;
    Map<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> later_views;
  };

  void note_change(const Node& variable);
  std::uint32_t frame_id();
  std::uint64_t view_in_scope(const Node& node);
  std::uint64_t exact_view(const Node& node);
  std::uint64_t view_of_set(VariableSets::Id set);

  Map<const Node*, std::size_t> innermost_;  // Its latest frame past those, or zero.
  std::vector<Frame> frames_;
  Map<std::tuple<std::uint32_t, const Node*, std::uint64_t>, std::uint32_t> frame_ids_;
  Map<const Node*, std::uint32_t> first_frames_;  // Where each node was first met.
  std::unique_ptr<Views> views_;
};

}  // namespace congru::detail
