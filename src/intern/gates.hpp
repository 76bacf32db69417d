#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

namespace congru::detail {

/// A readers-writer lock, sharded by thread. A reader takes only its own gate, so readers on different
/// cores share no cache line. The writer takes them all. Each gate guards a `Local` of its own.
template <class Local>
class Gates {
 public:
  static constexpr std::size_t count = 32;

  struct alignas(128) Gate {
    void lock() noexcept {
      while (taken.exchange(true, std::memory_order_acquire)) {
        while (taken.load(std::memory_order_relaxed)) std::this_thread::yield();
      }
    }
    void unlock() noexcept { taken.store(false, std::memory_order_release); }

    std::atomic<bool> taken = false;
    Local local;
  };

  /// This thread's gate, locked.
  [[nodiscard]] Gate& enter() {
    static std::atomic<std::size_t> threads = 0;
    static constinit thread_local std::size_t own = count;
    if (own == count) [[unlikely]]
      own = threads++ % count;
    // Readers sleep while a writer is at work, and so cannot starve it.
    if (closing_.load(std::memory_order_relaxed)) [[unlikely]] {
      const std::scoped_lock wait(writer_);
    }
    gates_[own].lock();
    return gates_[own];
  }

  void lock() {
    writer_.lock();
    closing_.store(true, std::memory_order_relaxed);
    for (Gate& gate : gates_) gate.lock();
  }
  void unlock() {
    for (Gate& gate : gates_) gate.unlock();
    closing_.store(false, std::memory_order_relaxed);
    writer_.unlock();
  }

  /// For the writer.
  template <class F>
  void each_local(const F& f) {
    for (Gate& gate : gates_) f(gate.local);
  }

 private:
  std::array<Gate, count> gates_;
  std::atomic<bool> closing_ = false;
  std::mutex writer_;
};

}  // namespace congru::detail
