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
    note(entry.change == Change::read_gained ? Change::gain_undone : Change::drop_undone, *entry.old, entry.now);
  }
}

LiveUses::Index LiveUses::current(Read read) {
  const bool is_fixed = read.is_fixed && !cells_[read.cell].is_variable;
  const auto next = is_fixed ? &Cell::fixed_successor : &Cell::successor;
  Index last = read.cell;
  while (cells_[last].*next != 0) last = cells_[last].*next;
  for (Index cell = read.cell; cell != last;) cell = std::exchange(cells_[cell].*next, last);
  return last;
}

LiveUses::Index LiveUses::add_cell(const Node& node, std::span<const Read> children) {
  Cell cell{.first_read = static_cast<Index>(reads_.size()), .is_variable = is_variable(node)};
  auto child = children.begin();
  each_step(node, [&](const Step& step) {
    if (step.is == Step::Is::child) {
      reads_.push_back(*child);
      cell.is_outdated |= cells_[child->cell].is_replaced || cells_[child->cell].is_outdated;
    }
    if (step.child.node) ++child;
  });
  cell.is_outdated &= !cell.is_variable;
  cell.reads = static_cast<Index>(reads_.size()) - cell.first_read;
  for (Index i = 0; cell.is_variable && i < cell.reads; ++i) add(reads_[cell.first_read + i], 1);
  cells_.push_back(cell);
  return cell_of_[&node] = static_cast<Index>(cells_.size() - 1);
}

/// A new term's reads of its own new nodes are not fixed, since rules may go on to replace those.
LiveUses::Read LiveUses::read_of(const Node& term, bool is_old) {
  const std::size_t first_new = cells_.size();
  const auto known = [&](const Node& node) -> std::optional<Read> {
    Index* cell = cell_of_.lookup(&node);
    if (!cell) return std::nullopt;
    if (is_old && cells_[*cell].serves_all) return Read{*cell, false};
    const Index own = current({*cell, true});
    if (cells_[own].is_replaced || (cells_[own].is_outdated && !is_old)) return std::nullopt;
    if (is_old) *cell = own;
    const bool is_fixed = !is_old && own < first_new;
    cells_[own].is_in_new_term |= is_fixed;
    return Read{own, is_fixed};
  };
  const auto combine = [&](const Node& node, std::span<Read> children) {
    return Read{add_cell(node, children), false};
  };
  return folder<Read, Remembers::nothing>(known, combine).run(term);
}

void LiveUses::adjust(Read read, std::ptrdiff_t readers) {
  const Index index = current(read);
  cells_[index].count += readers;
  cells_[index].fixed += read.is_fixed ? readers : 0;
  adjusted_.push_back(index);
}

/// Each cell in `adjusted_`, from `first` on, starts or stops reading as its count says.
void LiveUses::spread(std::size_t first) {
  while (adjusted_.size() > first) {
    const Index index = adjusted_.back();
    adjusted_.pop_back();
    Cell& cell = cells_[index];
    const bool is_live = cell.count > 0;
    if (is_live == cell.is_reading || cell.is_variable) continue;
    if (!is_live && cell.has_died && !cell.is_replaced && is_in_shared_node_) {
      lingering_.push_back(index);
      continue;
    }
    cell.is_reading = is_live;
    cell.has_died |= !is_live;
    for (Index i = 0; i < cell.reads; ++i) adjust(reads_[cell.first_read + i], is_live ? 1 : -1);
  }
}

void LiveUses::add(Read read, std::ptrdiff_t readers) {
  const std::size_t first = adjusted_.size();
  adjust(read, readers);
  spread(first);
}

void LiveUses::replace(const Entry& entry) {
  const Index* known = cell_of_.lookup(entry.old);
  if (!known || cells_[*known].is_replaced) {
    originals_[entry.now.get()] = entry.old;
    return;
  }
  const Index old = *known;
  cells_[old].is_replaced = true;
  is_in_shared_node_ = !cells_[old].has_one_path;
  const std::size_t first_new = cells_.size();
  // The new cells read first, so that what the old one also read never seems dead.
  const std::ptrdiff_t passed = cells_[old].count - cells_[old].fixed;
  const Index now = current({read_of(*entry.now, entry.change == Change::entered).cell, false});
  if (now >= first_new) cells_[now].has_one_path = cells_[old].has_one_path;
  add({now, false}, passed);
  const std::ptrdiff_t fixed = cells_[old].fixed;
  const bool is_kept = fixed != 0 || cells_[old].is_in_new_term || cell_of_[entry.old] != old;
  const Index kept = is_kept ? read_of(*entry.old, false).cell : 0;
  if (kept != 0) add({kept, true}, fixed);
  add({old, false}, -passed - fixed);
  cells_[old].passed = passed;
  cells_[old].successor = now;
  cells_[old].fixed_successor = kept;
  cell_of_[entry.old] = old;
  if (!is_in_shared_node_) {
    adjusted_.insert(adjusted_.end(), lingering_.begin(), lingering_.end());
    lingering_.clear();
  }
  spread();
}

/// The readers that have passed from a node go back to it.
void LiveUses::revive(const Node& node) {
  const Index* known = cell_of_.lookup(&node);
  if (!known || !cells_[*known].is_replaced || cells_[*known].serves_all) return;
  const Index old = *known;
  const Read revived = read_of(node, true);
  adjust(revived, cells_[old].passed);
  adjust({old, false}, -cells_[old].passed);
  cells_[old].successor = revived.cell;
}

/// The host's readers stay with the result, and the guest's others go back to it.
void LiveUses::leave_guest(const Node& host, const Node& guest) {
  const Index* entered = cell_of_.lookup(&host);
  const Index* shared = cell_of_.lookup(&guest);
  if (!entered || !shared || !cells_[*shared].is_replaced) return;
  cells_[*entered].successor = current({*entered, false});
  cells_[*shared].passed -= std::min(cells_[*shared].passed, cells_[*entered].passed);
  revive(guest);
  spread();
}

/// What is bound inside the node must have its readers during the visit, even if the node has none left.
void LiveUses::reopen(const Node& node) {
  const Index* known = cell_of_.lookup(&node);
  if (!known || !cells_[*known].is_replaced) return;
  const Index old = *known;
  cell_of_.erase(&node);
  const Read again = read_of(node, true);
  add(again, 1);
  reopened_[&node] = {old, again.cell};
}

void LiveUses::apply(const Entry& entry) {
  switch (entry.change) {
    case Change::replaced:
    case Change::entered:
      return replace(entry);
    case Change::renamed: {
      const Index old = current(read_of(*entry.old, true));
      const Index now = current(read_of(*entry.now, true));
      if (now == old) return;
      cells_[old].count += cells_[now].count;
      cells_[now].successor = old;
      return;
    }
    case Change::copied:
      originals_[entry.now.get()] = entry.old;
      return;
    case Change::reopened:
      return reopen(*entry.old);
    case Change::reclosed:
      if (const auto [old, again] = std::exchange(reopened_[entry.old], {}); old != 0) {
        add({again, false}, -1);
        cell_of_[entry.old] = old;
      }
      return;
    case Change::guest_left:
      return leave_guest(*entry.old, *entry.now);
    case Change::serves_all:
      if (const Index* cell = cell_of_.lookup(entry.old)) cells_[*cell].serves_all = cells_[*cell].is_replaced;
      return;
    case Change::serves_one:
      originals_[entry.now.get()] = entry.old;
      return revive(*entry.old);
    case Change::read_gained:
    case Change::gain_undone:
      return adjust({read_of(*entry.now, false).cell, true}, entry.change == Change::read_gained ? 1 : -1);
    case Change::read_dropped:
      adjust(read_of(*entry.now, true), -1);
      return spread();
    case Change::drop_undone:
      return adjust(read_of(*entry.now, true), 1);
  }
}

void LiveUses::make_first_cells() {
  cells_.emplace_back();
  each_step(root_, [&](const Step& step) {
    if (step.is == Step::Is::child) add(read_of(step.node(), true), 1);
  });
  for (Cell& cell : cells_) cell.has_one_path = cell.count == 1;
  for (auto reader = cells_.rbegin(); reader != cells_.rend(); ++reader) {
    for (Index i = 0; i < reader->reads; ++i)
      cells_[reads_[reader->first_read + i].cell].has_one_path &= reader->has_one_path;
  }
}

std::size_t LiveUses::count(const Node& node) {
  if (cells_.empty()) make_first_cells();
  for (; applied_ < log_.size(); ++applied_) apply(log_[applied_]);
  spread();
  const Index* cell = cell_of_.lookup(&node);
  const Index own = cell ? current({*cell, false}) : 0;
  std::ptrdiff_t count = cell ? std::max(cells_[own].count, cells_[current({*cell, true})].count) : 0;
  if (const Node* const* original = is_variable(node) ? nullptr : originals_.lookup(&node)) {
    const Index* waiting = cell_of_.lookup(*original);
    if (waiting && current({*waiting, false}) != own) count += cells_[current({*waiting, false})].count;
  }
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(0, count));
}

}  // namespace congru::detail
