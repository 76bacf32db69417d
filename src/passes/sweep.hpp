// A rule that edits a run of a list, `[before, x, y, after] -> [before, z, after]`, makes all its edits in one sweep.
//
// The list is a gap buffer, so `before` and `after` are always in one piece. The matcher is shown a *window*: the node,
// with only as many elements as the run has. After an edit the window steps back, so the leftmost match is always next.
// Then one sweep from right to left takes what was declined for the sake of elements that have gone since.
#pragma once

#include <congru/passes/rules.hpp>

#include "core/unsealed.hpp"
#include "passes/attempt.hpp"
#include "passes/engine.hpp"

namespace congru::detail {

class Sweep {
 public:
  /// The field whose list the rule edits in that way, if it leaves the rest of the node as it is.
  static std::optional<std::size_t> edited_field(const Rule& rule, const Node& node);

  /// `on_edit(length)` is called after each edit.
  Sweep(const Rule& rule, const Node& node, std::size_t field, Engine& engine, ScopeGuard& guard,
        FunctionRef<void(std::size_t)> on_edit);

  /// The edited node, or null if the rule fires nowhere. Nothing, if a window is too little to tell.
  std::optional<Ref<>> run();

 private:
  using Elements = std::span<const Ref<>>;

  [[nodiscard]] Elements before() const { return std::span(slots_).first(gap_begin_); }
  [[nodiscard]] Elements from_gap() const { return std::span(slots_).subspan(gap_end_); }
  void step_right() { std::swap(slots_[gap_begin_++], slots_[gap_end_++]); }
  void step_left() { std::swap(slots_[--gap_begin_], slots_[--gap_end_]); }
  void replace_window(Elements edited);

  void set_list(Node& draft, std::initializer_list<Elements> runs) const;
  [[nodiscard]] Unsealed with_list(std::initializer_list<Elements> runs) const;
  bool try_window();
  bool accepts(Match& match, std::vector<Ref<>>& edited);
  bool keeps_scopes(const Captured& match, Elements edited);
  void count_mentions(Elements elements, int change);

  const Rule& rule_;
  const Node& node_;
  const Field& field_;
  std::span<const Pattern> from_, to_;  // With the two rests.
  Engine& engine_;
  ScopeGuard& guard_;
  FunctionRef<void(std::size_t)> on_edit_;

  std::vector<Ref<>> slots_;
  std::size_t gap_begin_ = 0, gap_end_ = 0;
  Unsealed window_;
  std::size_t edits_ = 0;
  bool has_declined_ = false;
  bool is_undecided_ = false;

  Memo<const Node*, int> mentions_;  // How many elements and other children each variable stands in.
};

}  // namespace congru::detail
