#include "passes/live_uses.hpp"

#include <congru/reflect/fold.hpp>

namespace congru::detail {

void LiveUses::note_read(Change change, const Node& node, std::size_t depth) {
  unsettled_.emplace_back(depth, log_.size());
  note(change, node, ref_to(node));
}

void LiveUses::undo_reads(std::size_t depth) {
  for (; !unsettled_.empty() && unsettled_.back().first >= depth; unsettled_.pop_back()) {
    const Entry entry = log_[unsettled_.back().second];
    note(entry.change == Change::read_gained ? Change::read_dropped : Change::read_gained, *entry.old, entry.now);
  }
}

LiveUses::Index LiveUses::current(Index cell) {
  Index last = cell;
  while (cells_[last].successor != 0) last = cells_[last].successor;
  while (cell != last) cell = std::exchange(cells_[cell].successor, last);
  return last;
}

LiveUses::Index LiveUses::add_cell(const Node& node, std::span<const Index> children) {
  Cell cell{.first_read = static_cast<Index>(reads_.size()), .is_variable = is_variable(node)};
  auto child = children.begin();
  each_step(node, [&](const Step& step) {
    if (step.is == Step::Is::child) reads_.push_back(*child);
    if (step.child.node) ++child;
  });
  cell.reads = static_cast<Index>(reads_.size()) - cell.first_read;
  for (Index i = 0; cell.is_variable && i < cell.reads; ++i) add(reads_[cell.first_read + i], 1);
  cells_.push_back(cell);
  return cell_of_[&node] = static_cast<Index>(cells_.size() - 1);
}

LiveUses::Index LiveUses::cell_for(const Node& term, bool is_old) {
  const auto known = [&](const Node& node) -> std::optional<Index> {
    const Index* cell = cell_of_.lookup(&node);
    return cell && (is_old || !cells_[*cell].is_replaced) ? std::optional(*cell) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<Index> children) { return add_cell(node, children); };
  return current(folder<Index, Remembers::nothing>(known, combine).run(term));
}

void LiveUses::add(Index first, std::ptrdiff_t readers) {
  Stack<std::pair<Index, std::ptrdiff_t>> pending;
  for (pending.push({first, readers}); !pending.empty();) {
    const auto [index, change] = pending.back();
    pending.pop();
    Cell& cell = cells_[current(index)];
    const bool was_live = cell.count != 0;
    cell.count =
        static_cast<std::size_t>(std::max<std::ptrdiff_t>(0, static_cast<std::ptrdiff_t>(cell.count) + change));
    if (was_live == (cell.count != 0) || cell.is_variable) continue;
    for (Index i = 0; i < cell.reads; ++i) pending.push({reads_[cell.first_read + i], was_live ? -1 : 1});
  }
}

void LiveUses::apply(const Entry& entry) {
  if (entry.change == Change::read_gained || entry.change == Change::read_dropped)
    return add(cell_for(*entry.now, true), entry.change == Change::read_gained ? 1 : -1);
  const Index old = cell_for(*entry.old, true);
  if (entry.change == Change::renamed) {
    const Index now = cell_for(*entry.now, true);
    if (now == old) return;
    cells_[old].count += cells_[now].count;
    cells_[now].successor = old;
    return;
  }
  if (entry.change == Change::copied || cell_of_[entry.old] != old) return void(copied_from_[entry.now.get()] = old);
  cells_[old].is_replaced = true;
  const Index now = cell_for(*entry.now, entry.change == Change::entered);
  if (now == old) return;
  // The replacement reads first, so that what both read never seems dead.
  const auto readers = static_cast<std::ptrdiff_t>(cells_[old].count);
  add(now, readers);
  add(old, -readers);
  cells_[old].successor = now;
}

std::size_t LiveUses::count(const Node& node) {
  if (cells_.empty()) {
    cells_.emplace_back();
    each_step(root_, [&](const Step& step) {
      if (step.is == Step::Is::child) add(cell_for(step.node(), true), 1);
    });
  }
  for (; applied_ < log_.size(); ++applied_) apply(log_[applied_]);
  const auto count_in = [&](const Memo<const Node*, Index>& table) {
    const Index* cell = table.lookup(&node);
    return cell ? cells_[current(*cell)].count : 0;
  };
  const std::size_t own = count_in(cell_of_);
  return own != 0 ? own : count_in(copied_from_);
}

}  // namespace congru::detail
