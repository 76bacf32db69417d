// A readers-writer lock for very short reads. A reader raises the flag of its gate, and then looks whether a writer is
// coming. A writer says that it is, and then waits for every flag to fall. Each side's store must reach the other
// before its own load. The writer pays for both: membarrier(2) makes every running thread pass a full barrier. So a
// thread with a gate of its own takes no atomic write at all. Threads beyond those share gates, and exchange the flag.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

namespace congru::detail {

inline constexpr std::size_t own_gates = 48;
inline constexpr std::size_t gate_count = 64;

/// The same in every lock. `gate_count` until the thread has one.
inline constinit thread_local std::size_t gate_of_thread = gate_count;
std::size_t claim_gate();
/// Orders the accesses of every other thread that has a gate of its own.
void fence_readers();

/// Each gate guards a `Local` of its own.
template <class Local>
class Gates {
 public:
  struct alignas(128) Gate {
    void unlock() noexcept { is_taken.store(false, std::memory_order_release); }

    std::atomic<bool> is_taken = false;
    Local local;
  };

  /// This thread's gate, locked.
  [[nodiscard, gnu::always_inline]] Gate& enter() {
    if (const std::size_t index = gate_of_thread; index < own_gates) [[likely]] {
      if (try_enter_own(gates_[index])) [[likely]]
        return gates_[index];
    }
    return enter_slowly();
  }

  void lock() {
    writer_.lock();
    is_closing_ = true;
    fence_readers();
    for (Gate& gate : gates_) {
      while (gate.is_taken) std::this_thread::yield();
    }
  }
  void unlock() {
    is_closing_.store(false, std::memory_order_release);
    writer_.unlock();
  }

  /// For a forked child: a reader that was just turning back is not there to lower its flag.
  void forget_readers() noexcept {
    for (Gate& gate : gates_) gate.unlock();
  }

  /// For the writer.
  template <class F>
  void each_local(const F& f) {
    for (Gate& gate : gates_) f(gate.local);
  }

 private:
  [[gnu::always_inline]] bool try_enter_own(Gate& gate) {
    gate.is_taken.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return !is_closing_ || (gate.unlock(), false);
  }

  bool try_enter_shared(Gate& gate) {
    while (gate.is_taken.exchange(true)) std::this_thread::yield();
    return !is_closing_ || (gate.unlock(), false);
  }

  [[gnu::noinline]] Gate& enter_slowly() {
    const std::size_t index = gate_of_thread == gate_count ? claim_gate() : gate_of_thread;
    // Readers sleep while a writer is at work, and so cannot starve it.
    while (is_closing_ || !(index < own_gates ? try_enter_own(gates_[index]) : try_enter_shared(gates_[index])))
      const std::scoped_lock wait(writer_);
    return gates_[index];
  }

  std::array<Gate, gate_count> gates_;
  std::atomic<bool> is_closing_ = false;
  std::mutex writer_;
};

}  // namespace congru::detail
