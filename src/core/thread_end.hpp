// Work for the end of a thread. The destructor of a `thread_local` would do, but those have all run before the
// destructors of pthread keys start, and one that is registered later never runs. So this is a key's destructor itself.
#pragma once

namespace congru::detail {

/// Declare one as `constinit thread_local`.
class ThreadEndTask {
 public:
  explicit constexpr ThreadEndTask(void (*work)() noexcept) : work_(work) {}

  /// Has the work done once, when this thread ends. Returns false if that is past, or cannot be arranged.
  [[nodiscard]] bool schedule() noexcept { return state_ == State::idle ? enlist() : state_ == State::scheduled; }

 private:
  enum class State : unsigned char { idle, scheduled, done };

  bool enlist() noexcept;
  static void run_all(void* first) noexcept;

  void (*work_)() noexcept;
  ThreadEndTask* next_ = nullptr;
  State state_ = State::idle;
};

}  // namespace congru::detail
