#pragma once

#include <atomic>
#include <congru/intern/context.hpp>

#include "intern/gates.hpp"

namespace congru::detail {

/// The concurrent set of nodes behind a Context: open addressing, with slots claimed by compare-and-swap.
/// Lookups and insertions run side by side. Growth and collection wait for them, and run alone.
class NodeTable {
 public:
  NodeTable();
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;
  ~NodeTable();

  [[nodiscard]] bool owns(const Node& node) const {
    return std::atomic_ref(header(node).context).load(std::memory_order_acquire) == id_;
  }

  Ref<> find(const NodeType& type, KeyDigest digest, FunctionRef<bool(const Node&)> has_key);
  Ref<> find(const NodeType& type, const Node& key);
  /// Starts to fetch what lookups of those hashes will read.
  void prefetch(const NodeType& type, std::span<const std::uint64_t> hashes);

  /// The table's node that equals the key. If there is none, the new node that `create` returns is added,
  /// unless that is null. `create` may move from the key, and must not use the table.
  Ref<> get(const NodeType& type, const Node& key, KeyDigest digest, FunctionRef<Ref<>()> create);
  /// The same for a sealed node. It is added itself, or a copy is if another table owns it. Null if it is itself.
  Ref<> adopt(const Node& node);

  std::size_t collect();
  ContextStats stats();

  /// Waits for every other thread to leave the table, and keeps them out.
  void lock() { gates_.lock(); }
  void unlock(bool is_forked_child) {
    if (is_forked_child) gates_.forget_readers();
    gates_.unlock();
  }

 private:
  /// Claiming writes the word, which starts with the hash and is never zero. Publishing writes the node.
  struct Slot {
    std::uint64_t word;
    const Node* node;
  };
  struct Tally {
    std::size_t hits = 0;
    std::size_t bytes_saved = 0;
    std::size_t misses = 0;
    std::size_t bytes = 0;           // Added since the last collection.
    std::size_t reported_bytes = 0;  // The part of them that `new_bytes_` has.
    std::size_t tickets = 0;         // Insertions that this gate has reserved room for.
  };
  using Gate = Gates<Tally>::Gate;

  static const Node* published(Slot& slot);
  /// Searches from `index`, and leaves that at the first free slot if the key is absent.
  template <class HasKey>
  const Node* probe(std::size_t& index, const NodeType& type, KeyDigest digest, const HasKey& has_key, Tally& tally);
  template <class HasKey>
  Ref<> find_with(const NodeType& type, KeyDigest digest, const HasKey& has_key);
  /// Returns the node that it finds. If there is none, it adds the one that `create` returns, unless that is null.
  template <class Create>
  Ref<> find_or_add(const NodeType& type, const Node& key, KeyDigest digest, const Create& create);
  static KeyDigest finished(KeyDigest digest);
  /// Returns false if another thread took the slot first.
  bool publish(Slot& slot, const Node& node, KeyDigest digest, Tally& tally) const;
  [[nodiscard]] std::size_t home(std::uint64_t hash) const { return hash >> shift_; }
  [[nodiscard]] std::size_t next(std::size_t index) const { return (index + 1) & (slots_.size() - 1); }
  bool reserve(Tally& tally, std::size_t bytes);

  // These need every gate.
  std::size_t sweep();
  void drop(std::vector<Ref<>> orphans);
  void remove(const Node& node);
  std::size_t size();
  void resize();

  /// Marks a node that a table is about to add, so that no other takes it meanwhile.
  static constexpr std::uint32_t tentative = 1U << 31U;

  std::uint32_t id_ = 0;
  Bytes memory_;
  std::span<Slot> slots_;
  int shift_ = 0;
  std::size_t byte_allowance_ = 0;  // The `new_bytes_` at which to collect.
  std::size_t old_bytes_ = 0;       // Left by the last collection.
  std::size_t dropped_ = 0;
  std::size_t collections_ = 0;
  alignas(128) std::atomic<std::ptrdiff_t> room_ = 0;
  std::atomic<std::size_t> new_bytes_ = 0;
  Gates<Tally> gates_;
};

}  // namespace congru::detail
