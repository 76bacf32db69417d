#include <algorithm>
#include <atomic>
#include <congru/reflect/detail/memo.hpp>
#include <congru/structure/pin.hpp>

#include "core/process_lock.hpp"

namespace congru::detail {
namespace {

/// Needs the InnerLock. Never destroyed, like the nodes of static objects.
auto& pins() {
  static auto& all = *new Memo<const Node*, std::weak_ptr<Pin>>;
  return all;
}

/// It spares a program without pins the lock.
constinit std::atomic<std::size_t> pin_count = 0;

/// The addresses of the latest nodes that a thread has pinned, as a ring.
struct RecentPins {
  static constexpr std::size_t capacity = 256;

  const Node* nodes[capacity];
  std::size_t count;
};
constinit thread_local RecentPins recent_pins{};

std::shared_ptr<Pin> find_pin(const Node* node) {
  const InnerLock lock;
  const std::weak_ptr<Pin>* pin = pins().lookup(node);
  return pin ? pin->lock() : nullptr;
}

}  // namespace

// Freeing a node may take locks, so here and below each handle and each pin is declared before the lock.
std::shared_ptr<Pin> Pin::of(const Node& node) {
  auto fresh = std::make_shared<Pin>();
  const InnerLock lock;
  std::weak_ptr<Pin>& entry = pins()[&node];
  if (std::shared_ptr<Pin> known = entry.lock()) return known;
  entry = fresh;
  pin_count.store(pins().size(), std::memory_order_relaxed);
  fresh->node_ = ref_to(node).detach();
  recent_pins.nodes[recent_pins.count++ % RecentPins::capacity] = &node;
  return fresh;
}

Pin::~Pin() {
  const Ref<> released(Adopt{}, node());
  if (!released) return;
  const InnerLock lock;
  // Another thread may have given the node a new pin since this one expired.
  const std::weak_ptr<Pin>* entry = pins().lookup(released.get());
  if (entry && entry->expired()) pins().erase(released.get());
  pin_count.store(pins().size(), std::memory_order_relaxed);
}

void Pin::release_if_dead(std::size_t own_handles) {
  Ref<> released;
  const InnerLock lock;
  if (!node_) return;
  const std::size_t in_context = std::atomic_ref(header(*node_).context).load() != 0 ? 1 : 0;
  if (header(*node_).count.holders() > 1 + in_context + own_handles) return;
  pins().erase(node_);
  pin_count.store(pins().size(), std::memory_order_relaxed);
  released = Ref<>(Adopt{}, __atomic_exchange_n(&node_, nullptr, __ATOMIC_ACQ_REL));
}

void release_dead_pins() {
  const std::size_t count = std::exchange(recent_pins.count, 0);
  // A parent is pinned after its children, and must go first.
  for (std::size_t age = 1; age <= std::min(count, RecentPins::capacity); ++age) {
    if (const auto pin = find_pin(recent_pins.nodes[(count - age) % RecentPins::capacity])) pin->release_if_dead();
  }
}

std::size_t holders_but_pins(const Node& node) {
  if (pin_count.load(std::memory_order_relaxed) == 0) return header(node).count.holders();
  const InnerLock lock;
  return header(node).count.holders() - (pins().contains(&node) ? 1 : 0);
}

}  // namespace congru::detail
