#pragma once

#include <cassert>
#include <congru/core/stack.hpp>

#include "structure/scopes/variable_sets.hpp"

namespace congru::detail {

/// The variables that are bound at one point of a traversal, each to a number of the caller's choice.
///
/// Most uses are of one of the latest few variables, or of one whose serial number is outside those of all that are
/// bound. So a variable enters the table only when a lookup has to go further.
class Scopes {
 public:
  Scopes() = default;
  /// `reach` says where a variable must stand to be free in a node.
  explicit Scopes(VariableSets::Reach reach) : reach_(reach) {}

  /// A binding of zero means free.
  void bind(const Node& variable, std::uint64_t binding) {
    assert(is_variable(variable));
    const std::uint64_t serial = summary_of(variable).newest_variable;
    frames_.push({&variable, binding, oldest_, newest_});
    oldest_ = std::min(oldest_, serial);
    newest_ = std::max(newest_, serial);
    if (views_) note_change(variable);
  }
  /// Unbinds the latest variables until `depth` are left.
  void restore(std::size_t depth) {
    for (; frames_.size() > depth; frames_.pop()) {
      const Frame& frame = frames_.back();
      if (frames_.size() == in_table_) take_from_table();
      oldest_ = frame.oldest;
      newest_ = frame.newest;
      if (views_) note_change(*frame.variable);
    }
  }
  [[nodiscard]] std::size_t depth() const { return frames_.size(); }

  /// Zero for a free variable.
  [[nodiscard]] std::uint64_t binding(const Node& variable) const {
    const std::uint64_t serial = summary_of(variable).newest_variable;
    if (serial < oldest_ || serial > newest_) return 0;
    const std::size_t last = std::max(in_table_, frames_.size() - std::min(frames_.size(), most_searched));
    for (std::size_t i = frames_.size(); i != last; --i) {
      if (frames_[i - 1].variable == &variable) return frames_[i - 1].binding;
    }
    if (last != in_table_) fill_table();
    const std::uint64_t* binding = table_.lookup(&variable);
    return binding ? *binding : 0;
  }

  /// False proves that no bound variable occurs in the node. O(1).
  [[nodiscard]] bool may_reach(const Node& node) const { return oldest_ <= summary_of(node).newest_variable; }
  /// Whether one is free in it.
  bool reaches(const Node& node) { return exact_view(node) != 0; }
  /// Calls `f` with each that is.
  void each_bound(const Node& node, FunctionRef<void(const Node&)> f);
  /// Whether one is bound again inside it.
  bool is_rebound_in(const Node& node);

  /// If this gives one number twice for a node, its free variables had the same bindings both times.
  /// So a result for a shared node can be reused under other binders, and sharing stays cheap.
  std::uint64_t view(const Node& node) { return may_reach(node) ? view_in_scope(node) : 0; }
  /// The same bindings also give one number, which may take longer. It is zero if none of its variables is bound.
  std::uint64_t exact_view(const Node& node) { return may_reach(node) ? view_of_set(sets().of(node)) : 0; }

 private:
  static constexpr std::size_t most_searched = 4;

  struct Frame {
    const Node* variable;
    std::uint64_t binding;
    std::uint64_t oldest, newest;        // What those were before.
    mutable std::uint64_t shadowed = 0;  // Its binding before, once it is in the table.
    std::uint32_t id = 0;  // The same for the same bindings, made in the same order. Zero until it is needed.
  };
  struct FrameAbove {
    const Node* variable = nullptr;
    std::uint64_t binding = 0;
    std::uint32_t id = 0;
  };
  /// Only made when a node is met in a second place.
  struct Views {
    struct Known {
      std::uint64_t time = 0;
      std::uint64_t view = 0;
      std::pair<std::uint64_t, std::uint64_t> first_halves = {};  // Most sets never have others, and need no table.
    };
    VariableSets sets;
    std::vector<Known> known = {};  // For each set.
    std::vector<std::vector<std::uint64_t>> changed =
        {};  // For each level and range of indices, when one was last rebound.
    std::uint64_t time = 1;
    Memo<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> later_views = {};
  };

  void fill_table() const;
  void take_from_table();
  void note_change(const Node& variable);
  std::uint32_t id_above(std::uint32_t below, const Frame& frame);
  std::uint32_t frame_id();
  std::uint64_t view_in_scope(const Node& node);
  VariableSets& sets();
  std::uint64_t view_of_set(VariableSets::Id set);

  mutable Memo<const Node*, std::uint64_t> table_;
  mutable std::size_t in_table_ = 0;  // How many frames it has.
  Stack<Frame, 16> frames_;
  std::uint64_t oldest_ = ~std::uint64_t{0};  // The least serial number among the bound variables.
  std::uint64_t newest_ = 0;
  Stack<FrameAbove, 16> first_above_;  // For each id. Most frames never have another above them, and need no table.
  Memo<std::tuple<std::uint32_t, const Node*, std::uint64_t>, std::uint32_t> later_above_;
  Memo<const Node*, std::uint32_t> first_frames_;  // Where each node was first met.
  VariableSets::Reach reach_ = VariableSets::Reach::all;
  std::unique_ptr<Views> views_;
};

}  // namespace congru::detail
