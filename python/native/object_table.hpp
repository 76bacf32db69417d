#pragma once

#include <bit>
#include <vector>

#include "objects.hpp"

namespace congru::python {

/// The object of each node that has one. The GIL guards it.
///
/// Nodes that are made one after another lie side by side, and so do their slots here: a scattering hash would make
/// each new object wait for memory.
class ObjectTable {
 public:
  [[nodiscard]] NodeObject* find(const Node* node) const noexcept { return slots_[place_of(node)].object; }

  /// Call it before `insert`.
  void make_room() {
    if (2 * size_ >= slots_.size()) resize(2 * slots_.size());
  }

  void insert(NodeObject* object) noexcept {
    slots_[place_of(object->node)] = {object->node, object};
    ++size_;
  }

  void erase(const NodeObject* object) noexcept {
    const std::size_t mask = slots_.size() - 1;
    std::size_t hole = place_of(object->node);
    // Later entries move back, unless that would put them before their home.
    for (std::size_t i = (hole + 1) & mask; slots_[i].node; i = (i + 1) & mask) {
      if (((i - home_of(slots_[i].node)) & mask) >= ((i - hole) & mask)) slots_[std::exchange(hole, i)] = slots_[i];
    }
    slots_[hole] = {};
    --size_;
    if (slots_.size() > most_idle_slots && 32 * size_ < slots_.size()) shrink();
  }

  template <class F>
  void each(const F& f) const {
    for (const Slot& slot : slots_) {
      if (slot.node) f(slot.object);
    }
  }

 private:
  struct Slot {
    const Node* node = nullptr;
    NodeObject* object = nullptr;
  };

  /// A table of up to 4 MiB stays, so that terms which come and go do not make it grow each time.
  static constexpr std::size_t most_idle_slots = std::size_t{1} << 18U;

  void resize(std::size_t count) {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
      if (slot.node) slots_[place_of(slot.node)] = slot;
    }
  }

  void shrink() noexcept {
    try {
      resize(slots_.size() / 8);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the large one still serves.
    }
  }

  /// Each 512 bytes of memory start at a place of their own. No node is under 32 bytes.
  [[nodiscard]] std::size_t home_of(const Node* node) const noexcept {
    const auto address = std::bit_cast<std::uintptr_t>(node);
    return (((address >> 9U) * 0x9E3779B97F4A7C15U >> 32U) + (address >> 5U & 15U)) & (slots_.size() - 1);
  }

  [[nodiscard]] std::size_t place_of(const Node* node) const noexcept {
    std::size_t i = home_of(node);
    while (slots_[i].node && slots_[i].node != node) i = (i + 1) & (slots_.size() - 1);
    return i;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::size_t size_ = 0;
};

}  // namespace congru::python
