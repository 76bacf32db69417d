#pragma once

#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/detail/stack.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {

/// How many readers each node has now, in the middle of a pass.
///
/// A node has a cell, with its count and the cells that it reads. When it is replaced, its cell passes its readers on
/// to the replacement's, and stops reading. So does any cell whose count falls to zero. Most passes never ask, so the
/// changes are only logged, and the cells are brought up to date when one does.
class LiveUses {
 public:
  enum class Change : std::uint8_t {
    replaced,     ///< At every place, by a new term.
    entered,      ///< At every place, by an old term.
    copied,       ///< At one place. Until a reader of the copy is finished, it has the count of its original.
    renamed,      ///< A variable, whose uses follow one by one. Both names have one count.
    read_gained,  ///< Only the second node counts for these two.
    read_dropped,
  };

  explicit LiveUses(AnyView root) : root_(root) {}

  /// The first node must outlive this.
  void note(Change change, const Node& old, Ref<> now) { log_.push({change, &old, std::move(now)}); }
  /// The open node at that depth has gained or dropped a read. That stands until `settle`, which comes just before the
  /// node itself is replaced.
  void note_read(Change change, const Node& node, std::size_t depth);
  void settle(std::size_t depth) {
    if (!unsettled_.empty()) undo_reads(depth);
  }

  std::size_t count(const Node& node);

 private:
  using Index = std::uint32_t;  // Of a cell, from 1.

  struct Entry {
    Change change;
    const Node* old;
    Ref<> now;
  };
  struct Cell {
    std::size_t count = 0;
    Index first_read = 0, reads = 0;
    Index successor = 0;
    bool is_replaced = false;
    bool is_variable = false;  // What its own fields read is read for good.
  };

  void undo_reads(std::size_t depth);
  void apply(const Entry& entry);
  Index current(Index cell);
  /// In an old term, a node that has been replaced stands for its replacement. In a new one it stands for itself.
  Index cell_for(const Node& term, bool is_old);
  Index add_cell(const Node& node, std::span<const Index> children);
  void add(Index cell, std::ptrdiff_t readers);

  AnyView root_;
  Stack<Entry, 8> log_;
  std::size_t applied_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> unsettled_;  // A depth, and a place in the log.
  std::vector<Cell> cells_;
  std::vector<Index> reads_;
  Memo<const Node*, Index> cell_of_;
  Memo<const Node*, Index> copied_from_;
};

}  // namespace congru::detail
