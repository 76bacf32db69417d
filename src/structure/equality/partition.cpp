// This is Hopcroft's method. When a class splits, its largest part need not be looked at again, since a vertex's edges
// into that follow from those into the whole and into the other parts. So each vertex is looked at O(log n) times.
#include "structure/equality/partition.hpp"

#include <algorithm>
#include <congru/core/hash.hpp>
#include <numeric>

namespace congru::detail {

bool Partition::start() {
  const auto size = static_cast<std::uint32_t>((*graphs_)[0].labels.size());
  if (size != (*graphs_)[1].labels.size()) return false;
  classes_ = {{0, size, true}};
  pending_ = {0};
  Keys keys;
  for (const std::size_t side : {0U, 1U}) {
    std::vector<std::uint32_t> all(size);
    std::iota(all.begin(), all.end(), 0);
    sides_[side] = {all, all, std::vector<std::uint32_t>(size)};
    for (const Vertex vertex : all) keys[side].push_back({0, (*graphs_)[side].labels[vertex], vertex});
  }
  return split(keys) && refine();
}

bool Partition::single_out(Vertex left, Vertex right) {
  const std::uint32_t index = sides_[0].class_index[left];
  Keys keys{{{{index, 0, left}}, {{index, 0, right}}}};
  return split(keys) && refine();
}

bool Partition::refine() {
  Keys keys;
  std::vector<std::pair<Vertex, std::uint64_t>> ends;
  while (!pending_.empty()) {
    Class& splitter = classes_[pending_.back()];
    pending_.pop_back();
    splitter.is_pending = false;
    for (const std::size_t side : {0U, 1U}) {
      ends.clear();
      for (std::uint32_t i = splitter.begin; i < splitter.end; ++i) {
        for (const auto [to, label] : (*graphs_)[side].edges[sides_[side].order[i]])
          ends.emplace_back(to, hash_value(label));
      }
      std::ranges::sort(ends);
      keys[side].clear();
      for (const auto& [vertex, key] : ends) {
        if (keys[side].empty() || keys[side].back().vertex != vertex)
          keys[side].push_back({sides_[side].class_index[vertex], 0, vertex});
        keys[side].back().key += key;
      }
    }
    if (!split(keys)) return false;
  }
  return true;
}

bool Partition::split(Keys& keys) {
  for (std::vector<Keyed>& side : keys) std::ranges::sort(side);
  const auto alike = [](const Keyed& a, const Keyed& b) { return a.class_index == b.class_index && a.key == b.key; };
  if (!std::ranges::equal(keys[0], keys[1], alike)) return false;
  for (std::size_t first = 0, last = 0; first < keys[0].size(); first = last) {
    while (last < keys[0].size() && keys[0][last].class_index == keys[0][first].class_index) ++last;
    split_class(keys, first, last);
  }
  return true;
}

void Partition::split_class(const Keys& keys, std::size_t first, std::size_t last) {
  const std::uint32_t old = keys[0][first].class_index;
  const std::size_t first_new = classes_.size();
  for (std::size_t i = first; i < last; ++i) {
    if (i == first || keys[0][i].key != keys[0][i - 1].key) {
      const bool is_all_that_is_left =
          keys[0][i].key == keys[0][last - 1].key && last - i == classes_[old].end - classes_[old].begin;
      if (is_all_that_is_left) break;
      classes_.push_back({classes_[old].end, classes_[old].end});
    }
    const std::uint32_t place = classes_.back().begin = --classes_[old].end;
    for (const std::size_t index : {0U, 1U}) {
      Side& side = sides_[index];
      const Vertex vertex = keys[index][i].vertex;
      const Vertex displaced = std::exchange(side.order[place], vertex);
      side.order[side.position[vertex]] = displaced;
      std::swap(side.position[vertex], side.position[displaced]);
      side.class_index[vertex] = static_cast<std::uint32_t>(classes_.size() - 1);
    }
  }
  const auto size_of = [&](std::size_t index) { return classes_[index].end - classes_[index].begin; };
  std::size_t spared = old;
  for (std::size_t index = first_new; index < classes_.size() && !classes_[old].is_pending; ++index)
    spared = size_of(index) > size_of(spared) ? index : spared;
  const auto await = [&](std::size_t index) {
    if (index != spared && !std::exchange(classes_[index].is_pending, true))
      pending_.push_back(static_cast<std::uint32_t>(index));
  };
  await(old);
  for (std::size_t index = first_new; index < classes_.size(); ++index) await(index);
}

}  // namespace congru::detail
