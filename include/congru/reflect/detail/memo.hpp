#pragma once

#include <cassert>
#include <congru/core/ref.hpp>
#include <memory>
#include <span>

namespace congru::detail {

/// What an algorithm knows of nodes while it runs. Unlike a `Map`, it has no order and no copies, and so is several
/// times as fast to fill. `K{}` cannot be a key. An insertion or an erasure may move the values.
template <class K, class V>
class Memo {
 public:
  Memo() = default;
  Memo(const Memo&) = delete;
  Memo& operator=(const Memo&) = delete;
  ~Memo() {
    std::destroy_n(slots_, 2 * most_);
    if (slots_) free_block(slots_, 2 * most_ * sizeof(Slot));
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard, gnu::always_inline]] V* lookup(const K& key) const noexcept {
    if (size_ == 0) return nullptr;
    Slot& slot = place_of(key);
    return slot.key == key ? &slot.value : nullptr;
  }
  [[nodiscard]] bool contains(const K& key) const noexcept { return lookup(key) != nullptr; }

  /// The key's value, which starts as `V{}`, and whether the key is new.
  [[gnu::always_inline]] std::pair<V&, bool> enter(const K& key) {
    assert(key != K{});
    if (size_ == most_) [[unlikely]]
      reserve(std::max(fewest, size_ * (size_ < most_grown_fourfold ? 4 : 2)));
    Slot& slot = place_of(key);
    const bool is_new = slot.key != key;
    slot.key = key;
    size_ += is_new ? 1 : 0;
    return {slot.value, is_new};
  }
  V& operator[](const K& key) { return enter(key).first; }
  /// Returns whether it is new.
  bool insert(const K& key) { return enter(key).second; }

  /// The key's value, which becomes `value` only if the key is new.
  const V& get_or_set(const K& key, V value) {
    const auto [stored, is_new] = enter(key);
    if (is_new) stored = std::move(value);
    return stored;
  }

  void erase(const K& key) noexcept {
    if (size_ == 0) return;
    auto hole = static_cast<std::size_t>(&place_of(key) - slots_);
    if (slots_[hole].key != key) return;
    // Later entries move back, unless that would put them before their home.
    for (std::size_t i = (hole + 1) & mask_; slots_[i].key != K{}; i = (i + 1) & mask_) {
      if (((i - hash_value(slots_[i].key)) & mask_) >= ((i - hole) & mask_))
        slots_[std::exchange(hole, i)] = std::move(slots_[i]);
    }
    slots_[hole] = {};
    --size_;
  }

  [[gnu::noinline]] void reserve(std::size_t count) {
    if (count <= most_) return;
    const std::size_t wanted = std::bit_ceil(count);
    auto* fresh = static_cast<Slot*>(allocate_block(2 * wanted * sizeof(Slot)));
    std::uninitialized_value_construct_n(fresh, 2 * wanted);
    Memo old;
    old.slots_ = std::exchange(slots_, fresh);
    old.most_ = std::exchange(most_, wanted);
    mask_ = 2 * wanted - 1;
    for (Slot& slot : std::span(old.slots_, 2 * old.most_)) {
      if (slot.key != K{}) place_of(slot.key) = std::move(slot);
    }
  }

 private:
  static constexpr std::size_t fewest = 16;
  static constexpr std::size_t most_grown_fourfold = 2048;

  struct Slot {
    K key{};
    [[no_unique_address]] V value{};
  };

  /// The key's slot, or the free one where it belongs.
  [[nodiscard, gnu::always_inline]] Slot& place_of(const K& key) const noexcept {
    std::size_t i = hash_value(key) & mask_;
    while (slots_[i].key != key && slots_[i].key != K{}) i = (i + 1) & mask_;
    return slots_[i];
  }

  Slot* slots_ = nullptr;
  std::size_t mask_ = 0;
  std::size_t size_ = 0;
  std::size_t most_ = 0;  // Half the slots.
};

struct Nothing {};

template <class K>
using Seen = Memo<K, Nothing>;

/// A set of nodes, as a bit for each address. Nodes that were made together lie together, and then share an entry. So
/// the set of a large term stays in the cache.
class SeenNodes {
 public:
  /// Returns whether it is new.
  [[gnu::always_inline]] bool insert(const Node& node) {
    std::uint64_t& bits = blocks_[block_of(node)];
    return (std::exchange(bits, bits | bit_of(node)) & bit_of(node)) == 0;
  }
  [[nodiscard, gnu::always_inline]] bool contains(const Node& node) const noexcept {
    const std::uint64_t* bits = blocks_.lookup(block_of(node));
    return bits && (*bits & bit_of(node)) != 0;
  }

 private:
  static constexpr std::size_t grain = 32;
  static_assert(sizeof(Node) >= grain);

  static std::uintptr_t block_of(const Node& node) { return reinterpret_cast<std::uintptr_t>(&node) / grain / 64; }
  static std::uint64_t bit_of(const Node& node) {
    return std::uint64_t{1} << (reinterpret_cast<std::uintptr_t>(&node) / grain % 64);
  }

  Memo<std::uintptr_t, std::uint64_t> blocks_;
};

}  // namespace congru::detail
