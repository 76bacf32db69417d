// How every algorithm gets down a term of any depth. It recurses, which is fastest, but only for a few levels. The
// first piece of work below those is put on the agenda as a task. So is all that the open calls have left to do, which
// keeps the order, and they return. Each task then starts with an empty call stack.
#pragma once

#include <algorithm>
#include <cassert>
#include <congru/core/stack.hpp>

namespace congru::detail {

template <class Task>
class Agenda {
 public:
  /// One level of recursion, for as long as it lives.
  class Call {
   public:
    explicit Call(Agenda& agenda) noexcept : calls_left_(--agenda.calls_left_) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { ++calls_left_; }

   private:
    int& calls_left_;
  };

  /// Whether the next piece of work may be done now, inside a `Call`. If not, it must be deferred.
  [[nodiscard]] bool may_call() const noexcept { return calls_left_ > 0; }
  /// Whether earlier work is still to be done.
  [[nodiscard]] bool is_behind() const noexcept { return calls_left_ < 0; }

  [[gnu::noinline]] void defer(const Task& task) {
    tasks_.push(task);
    calls_left_ = -1'000'000;  // No returns can make up for that.
  }

  /// Puts a task after all that the current one will defer. Call it before any is.
  void defer_to_end(const Task& task) {
    assert(tasks_.size() == settled_);
    tasks_.push(task);
    settled_ = tasks_.size();
  }

  /// Forgets what the current task has deferred.
  void cancel() noexcept {
    tasks_.cut_to(settled_);
    calls_left_ = deepest;
  }

  /// Takes the next task, if there is one. No `Call` may be open.
  bool next(Task& task) noexcept {
    if (tasks_.empty()) return false;
    std::ranges::reverse(tasks_.from(settled_));
    task = std::move(tasks_.back());
    tasks_.pop();
    settled_ = tasks_.size();
    calls_left_ = deepest;
    return true;
  }

 private:
  static constexpr int deepest = 32;

  int calls_left_ = deepest;
  std::size_t settled_ = 0;  // The tasks before this are a stack. The rest are in the order they came.
  Stack<Task> tasks_;
};

}  // namespace congru::detail
