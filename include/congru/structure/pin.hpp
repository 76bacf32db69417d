// A table that outlives a pass must know when a node has died, or a new node at the same address would get its entry.
// So it pins the node. All tables share one pin for a node, and the pin has one handle. A node that only its pin holds
// is therefore dead, however many tables know it.
#pragma once

#include <congru/core/ref.hpp>
#include <memory>

namespace congru::detail {

/// It may be used from any thread.
class Pin {
 public:
  [[nodiscard]] static std::shared_ptr<Pin> of(const Node& node);
  Pin() = default;
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();

  /// Null once the node has been released.
  [[nodiscard]] const Node* node() const noexcept { return __atomic_load_n(&node_, __ATOMIC_ACQUIRE); }
  /// Releases the node if nothing holds it but this pin, its Context, and that many handles of the caller's own.
  void release_if_dead(std::size_t own_handles = 0);

 private:
  const Node* node_ = nullptr;
};

/// Releases the dead among the nodes that this thread has pinned lately, such as a callback's temporaries.
void release_dead_pins();

/// How many handles a node has, apart from its pin's.
[[nodiscard]] std::size_t holders_but_pins(const Node& node);

}  // namespace congru::detail
