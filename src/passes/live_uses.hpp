// How many readers each node has now, in the middle of a pass.
//
// A node has a cell, with its count and its reads of other cells. When it is replaced, its readers pass to the
// replacement's cell, and it stops reading. So does any cell whose count falls to zero. Two kinds of reader do not
// pass:
//
// - A finished term keeps the node that it has. Its read is *fixed*.
// - If a shared node's result depends on its place, the other places go back to the old node, in a new cell.
//
// A rebuilt node's cell is made from its real children, so no error outlives the parent's rebuilding. Most passes never
// ask, so the changes are only logged, and the cells are brought up to date when one does.
//
// A cell that dies or comes back takes all that only it reads along, so doing that at each node would be quadratic:
//
// - Changes that may cancel, as a node's result moves to its parent, only `adjust` counts. They `spread` together.
// - In a chain of shared nodes, each one that goes back to its old node revives all the old nodes below it. So a cell
//   that would die a second time *lingers*: it goes on reading until the pass has left all shared nodes.
#pragma once

#include <congru/core/stack.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {

class LiveUses {
 public:
  enum class Change : std::uint8_t {
    replaced,     ///< By a new term.
    entered,      ///< By an old term, in which a node that has been replaced stands for its replacement.
    renamed,      ///< A variable, whose uses follow one by one. Both names have one count.
    copied,       ///< With other bound variables. The two may be one node again when the pass is over.
    reopened,     ///< A shared node is visited again.
    reclosed,     ///< That visit has changed it.
    guest_left,   ///< The second node was entered in the first one's place. Its result is not for its other readers.
    serves_all,   ///< The result for a shared node is for all its places.
    serves_one,   ///< It is for one.
    read_gained,  ///< Of a new term. Only the second node counts from here on.
    read_dropped,
    gain_undone,
    drop_undone,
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

  /// The places that may yet get a result count as its readers, so this is never too low.
  std::size_t count(const Node& node);

 private:
  using Index = std::uint32_t;  // Of a cell, from 1.

  struct Entry {
    Change change;
    const Node* old;
    Ref<> now;
  };
  struct Read {
    Index cell;
    bool is_fixed;
  };
  struct Cell {
    std::ptrdiff_t count = 0;
    std::ptrdiff_t fixed = 0;   // How many of those reads are.
    std::ptrdiff_t passed = 0;  // How many went to its successor.
    Index first_read = 0, reads = 0;
    Index successor = 0;
    Index fixed_successor = 0;
    bool is_reading = false;
    bool has_died = false;
    bool has_one_path = false;  // From the root, when the pass began.
    bool is_replaced = false;
    bool serves_all = false;
    bool is_in_new_term = false;  // If only in one that is dead for now.
    bool is_outdated = false;     // It was made for an old term in which something had been replaced.
    bool is_variable = false;     // What its own fields read is read for good.
  };

  void undo_reads(std::size_t depth);
  void make_first_cells();
  void apply(const Entry& entry);
  void replace(const Entry& entry);
  void revive(const Node& node);
  void leave_guest(const Node& host, const Node& guest);
  void reopen(const Node& node);
  Index current(Read read);
  Read read_of(const Node& term, bool is_old);
  Index add_cell(const Node& node, std::span<const Read> children);
  void adjust(Read read, std::ptrdiff_t readers);
  void spread(std::size_t first = 0);
  void add(Read read, std::ptrdiff_t readers);

  AnyView root_;
  Stack<Entry, 8> log_;
  std::size_t applied_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> unsettled_;  // A depth, and a place in the log.
  std::vector<Cell> cells_;
  std::vector<Read> reads_;
  std::vector<Index> adjusted_;
  std::vector<Index> lingering_;
  bool is_in_shared_node_ = false;  // Whether the latest node to be replaced may have several paths.
  Memo<const Node*, Index> cell_of_;
  Memo<const Node*, std::pair<Index, Index>> reopened_;  // A replaced node's cell, and its cell for one more visit.
  Memo<const Node*, const Node*> originals_;             // Of copies, and of the results that serve one place.
};

}  // namespace congru::detail
