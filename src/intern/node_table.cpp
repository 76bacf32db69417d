// A thread enters its own gate and probes from the key's home. On a miss it makes the node, claims the free slot's word
// by compare-and-swap, and then publishes the node; a reader that meets the word first waits for that. Room is handed
// out in batches of tickets, so probing always ends at a free slot. A thread that gets none takes every gate, drops the
// nodes that only the table holds, and resizes.
#include "intern/node_table.hpp"

#include <cassert>
#include <congru/core/fields.hpp>

#include "core/process_lock.hpp"
#include "core/seed.hpp"

namespace congru::detail {
namespace {

constexpr std::size_t fewest_slots = 256;
constexpr std::size_t cheap_slots = std::size_t{1} << 18U;   // Up to here the table grows fourfold, to sweep less.
constexpr std::size_t cached_slots = std::size_t{1} << 14U;  // Up to here a lookup seldom waits for memory.
constexpr std::size_t least_byte_allowance = std::size_t{16} << 20U;
constexpr std::size_t byte_report_interval = std::size_t{256} << 10U;
constexpr std::size_t prefetch_distance = 32;

/// Numbers for live tables. A table clears its number from its nodes before giving it back.
struct Ids {
  std::uint32_t take() {
    if (free.empty()) {
      free.reserve(std::bit_ceil(highest + 1));  // So that giving back cannot throw.
      return ++highest;
    }
    const std::uint32_t id = free.back();
    free.pop_back();
    return id;
  }

  std::vector<std::uint32_t> free;
  std::uint32_t highest = 0;
};

Ids& ids(const ProcessLock& /*held*/) {
  static Ids& all = *new Ids;  // A static Context may outlive any other static.
  return all;
}

Ref<> held(const Node* node) {
  if (node) header(*node).count.retain();
  return {Adopt{}, node};
}

std::atomic_ref<std::uint32_t> owner_of(const Node& node) { return std::atomic_ref(header(node).context); }

/// The high half of the hash, and then the distance from the node to its text or payload, in words. That
/// lets a lookup fetch both at once. A distance that does not fit only wastes the fetch.
std::uint64_t slot_word(const Node& node, std::uint64_t hash) {
  const void* payload = &node + 1;
  for (const Field& field : type_of(node).fields.parts) {
    if (field.type.kind == Kind::string) payload = view_as<String>(at(&node, field)).data();
    if (field.type.kind == Kind::bytes) payload = view_as<Bytes>(at(&node, field)).data();
  }
  const std::uintptr_t distance = reinterpret_cast<std::uintptr_t>(payload) - reinterpret_cast<std::uintptr_t>(&node);
  return hash >> 32U << 32U | static_cast<std::uint32_t>(distance / 8) | 1U;
}

/// Fetches the rest of a node of that size, and its payload. GCC drops a call that only prefetches, unless it is
/// inlined first.
[[gnu::always_inline]] inline void prefetch_rest(const Node& node, std::size_t size, std::uint64_t word) {
  const auto start = reinterpret_cast<std::uintptr_t>(&node);
  const std::uintptr_t payload =
      start + static_cast<std::uintptr_t>(std::intptr_t{8} * static_cast<std::int32_t>(word));
  __builtin_prefetch(std::bit_cast<const void*>(start + size / 2));
  __builtin_prefetch(std::bit_cast<const void*>(start + size - 1));
  __builtin_prefetch(std::bit_cast<const void*>(payload - 32));
  __builtin_prefetch(std::bit_cast<const void*>(payload + 8));
}

}  // namespace

NodeTable::NodeTable() {
  resize();
  id_ = ids(ProcessLock()).take();
}

NodeTable::~NodeTable() {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    __builtin_prefetch(slots_[(i + prefetch_distance) & (slots_.size() - 1)].node);
    const Ref<> released(Adopt{}, slots_[i].node);
    if (released) owner_of(*released).store(0, std::memory_order_release);
  }
  ids(ProcessLock()).free.push_back(id_);
}

[[gnu::always_inline]] inline const Node* NodeTable::published(Slot& slot) {
  while (true) {
    if (const Node* node = std::atomic_ref(slot.node).load(std::memory_order_acquire)) return node;
    std::this_thread::yield();
  }
}

KeyDigest NodeTable::finished(KeyDigest digest) {
  digest.hash = final_hash(hash_combine(digest.hash, 0));
  return digest;
}

template <class HasKey>
[[gnu::always_inline]] inline const Node* NodeTable::probe(std::size_t& index, const NodeType& type, KeyDigest digest,
                                                           const HasKey& has_key, Tally& tally) {
  for (;; index = next(index)) {
    const std::uint64_t word = std::atomic_ref(slots_[index].word).load(std::memory_order_relaxed);
    if (word == 0) return nullptr;
    if ((word ^ digest.hash) >> 32U != 0) continue;
    const Node* node = published(slots_[index]);
    if (slots_.size() > cached_slots) prefetch_rest(*node, type.fields.size, word);
    if (&type_of(*node) != &type || !has_key(*node)) continue;
    ++tally.hits;
    tally.bytes_saved += digest.bytes;
    return node;
  }
}

template <class HasKey>
[[gnu::always_inline]] inline Ref<> NodeTable::find_with(const NodeType& type, KeyDigest digest,
                                                         const HasKey& has_key) {
  digest = finished(digest);
  Gate& gate = gates_.enter();
  const std::scoped_lock leave(std::adopt_lock, gate);
  std::size_t index = home(digest.hash);
  return held(probe(index, type, digest, has_key, gate.local));
}

Ref<> NodeTable::find(const NodeType& type, KeyDigest digest, FunctionRef<bool(const Node&)> has_key) {
  return find_with(type, digest, has_key);
}

Ref<> NodeTable::find(const NodeType& type, const Node& key) {
  return find_with(type, KeyDigest(type, key), [&](const Node& node) { return same_key(type.fields, &node, &key); });
}

void NodeTable::prefetch(const NodeType& type, std::span<const std::uint64_t> hashes) {
  const std::scoped_lock leave(std::adopt_lock, gates_.enter());
  if (slots_.size() <= cached_slots) return;
  const auto final = [](std::uint64_t hash) {
    KeyDigest digest;
    digest.hash = hash;
    return finished(digest).hash;
  };
  for (const std::uint64_t hash : hashes) __builtin_prefetch(&slots_[home(final(hash))]);
  for (const std::uint64_t hash : hashes) {
    std::size_t index = home(final(hash));
    std::uint64_t word = 0;
    while ((word = std::atomic_ref(slots_[index].word).load(std::memory_order_relaxed)) != 0 &&
           (word ^ final(hash)) >> 32U != 0)
      index = next(index);
    if (word == 0) continue;
    const Node* node = published(slots_[index]);
    __builtin_prefetch(node);
    prefetch_rest(*node, type.fields.size, word);
  }
}

bool NodeTable::reserve(Tally& tally, std::size_t bytes) {
  // The shared counters are touched only once for many insertions.
  if (const std::size_t unreported = tally.bytes + bytes - tally.reported_bytes;
      tally.bytes + bytes > tally.reported_bytes + byte_report_interval) {
    if (new_bytes_.load(std::memory_order_relaxed) > byte_allowance_) return false;
    new_bytes_.fetch_add(unreported, std::memory_order_relaxed);
    tally.reported_bytes += unreported;
  }
  if (tally.tickets != 0) return true;
  const auto batch = static_cast<std::ptrdiff_t>(slots_.size() / (4 * gate_count));
  if (room_.fetch_sub(batch, std::memory_order_relaxed) < batch) return false;
  tally.tickets = static_cast<std::size_t>(batch);
  return true;
}

template <class Create>
Ref<> NodeTable::find_or_add(const NodeType& type, const Node& key, KeyDigest digest, const Create& create) {
  digest = finished(digest);
  const Node* fresh = nullptr;
  const auto has_key = [&](const Node& node) { return same_key(type.fields, &node, fresh ? fresh : &key); };
  while (true) {
    std::size_t collections = 0;
    {
      Gate& gate = gates_.enter();
      const std::scoped_lock leave(std::adopt_lock, gate);
      std::size_t index = home(digest.hash);
      do {
        if (const Node* found = probe(index, type, digest, has_key, gate.local)) return held(found);
        if (!fresh) fresh = create();
        if (!fresh) return nullptr;
        if (!reserve(gate.local, digest.bytes)) break;
        if (publish(slots_[index], *fresh, digest, gate.local)) return nullptr;
      } while (true);
      collections = collections_;
    }
    if (const std::scoped_lock alone(gates_); collections == collections_) sweep();
  }
}

Ref<> NodeTable::get(const NodeType& type, const Node& key, KeyDigest digest, FunctionRef<Ref<>()> create) {
  Ref<> fresh;
  Ref<> found = find_or_add(type, key, digest, [&] { return (fresh = create()).get(); });
  return found ? std::move(found) : std::move(fresh);
}

bool NodeTable::publish(Slot& slot, const Node& node, KeyDigest digest, Tally& tally) const {
  assert(tally.tickets != 0);
  std::uint64_t empty = 0;
  if (!std::atomic_ref(slot.word).compare_exchange_strong(empty, slot_word(node, digest.hash),
                                                          std::memory_order_relaxed))
    return false;
  const bool is_new = owner_of(node).load(std::memory_order_relaxed) == 0;
  is_new ? header(node).count.retain_unshared() : header(node).count.retain();
  owner_of(node).store(id_, std::memory_order_release);
  std::atomic_ref(slot.node).store(&node, std::memory_order_release);
  --tally.tickets;
  ++tally.misses;
  tally.bytes += digest.bytes;
  return true;
}

Ref<> NodeTable::adopt(const Node& node) {
  const NodeType& type = type_of(node);
  bool is_claimed = false;
  Ref<> copy;
  Ref<> found = find_or_add(type, node, KeyDigest(type, node), [&] {
    std::uint32_t unowned = 0;
    is_claimed = owner_of(node).compare_exchange_strong(unowned, tentative);
    return is_claimed ? &node : (copy = seal(type, type.hooks.create(type, &node))).get();
  });
  if (is_claimed && found) owner_of(node).store(0, std::memory_order_release);
  return found ? std::move(found) : std::move(copy);
}

std::size_t NodeTable::collect() {
  const std::scoped_lock alone(gates_);
  return sweep();
}

std::size_t NodeTable::sweep() {
  ++collections_;
  gates_.each_local([&](Tally& tally) {
    old_bytes_ += std::exchange(tally.bytes, 0);
    tally.reported_bytes = tally.tickets = 0;
  });
  new_bytes_ = 0;
  room_ = 0;

  std::vector<Ref<>> orphans;
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    __builtin_prefetch(slots_[(i + prefetch_distance) & (slots_.size() - 1)].node);
    if (const Node* node = slots_[i].node; node && header(*node).count.unique()) orphans.emplace_back(node);
  }
  const std::size_t dropped_before = dropped_;
  drop(std::move(orphans));
  resize();
  return dropped_ - dropped_before;
}

/// Frees nodes, and then whatever that leaves unused, so one sweep frees a chain of any length.
void NodeTable::drop(std::vector<Ref<>> orphans) {
  while (!orphans.empty()) {
    const Ref<> node = std::move(orphans.back());
    orphans.pop_back();
    const bool owned = owns(*node);
    if (node.use_count() != (owned ? 2 : 1)) continue;
    each_child(*node, [&](Child child) { orphans.emplace_back(child.node); });
    if (owned) remove(*node);
  }
}

void NodeTable::remove(const Node& node) {
  const KeyDigest digest = finished(KeyDigest(type_of(node), node));
  std::size_t hole = home(digest.hash);
  for (; slots_[hole].node != &node; hole = next(hole)) assert(slots_[hole].node);
  // Later entries move back, unless that would put them before their home.
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t i = next(hole); slots_[i].node; i = next(i)) {
    if (((i - home(slots_[i].word)) & mask) >= ((i - hole) & mask)) slots_[std::exchange(hole, i)] = slots_[i];
  }
  slots_[hole] = {};
  ++dropped_;
  old_bytes_ -= digest.bytes;
  const Ref<> released(Adopt{}, &node);
}

std::size_t NodeTable::size() {
  std::size_t added = 0;
  gates_.each_local([&](const Tally& tally) { added += tally.misses; });
  return added - dropped_;
}

void NodeTable::resize() {
  // The table may fill to five eighths, and has at least twice its entries' room after a sweep. That pays
  // for the next one. A small table fills only to a quarter, since a second probe is mostly a branch guessed wrongly.
  const std::size_t entries = size();
  std::size_t wanted = std::max(fewest_slots, std::bit_ceil(entries * 16 / 5));
  if (wanted <= cached_slots) wanted = std::max(wanted, std::bit_ceil(entries * 8));
  if (std::countr_zero(wanted) % 2 == 1 && wanted < cheap_slots) wanted *= 2;
  if (wanted != slots_.size()) {
    std::span<Slot> slots;
    Bytes memory = Bytes::build(wanted * sizeof(Slot), [&](std::span<std::byte> bytes) {
      slots = {reinterpret_cast<Slot*>(bytes.data()), wanted};
    });
    std::swap(memory, memory_);
    std::swap(slots, slots_);
    shift_ = std::countl_zero(wanted - 1);
    for (const Slot& slot : slots) {
      if (!slot.node) continue;
      std::size_t i = home(slot.word);
      while (slots_[i].node) i = next(i);
      slots_[i] = slot;
    }
  }
  room_ = static_cast<std::ptrdiff_t>(wanted / 8 * (wanted <= cached_slots ? 2 : 5) - entries);
  assert(room_ > 0);
  byte_allowance_ = std::max(least_byte_allowance, old_bytes_);
}

ContextStats NodeTable::stats() {
  const std::scoped_lock alone(gates_);
  ContextStats stats{.objects = size(), .bytes = old_bytes_};
  gates_.each_local([&](const Tally& tally) {
    stats.bytes += tally.bytes;
    stats.hits += tally.hits;
    stats.misses += tally.misses;
    stats.bytes_saved += tally.bytes_saved;
  });
  return stats;
}

}  // namespace congru::detail
