#include "core/thread_end.hpp"

#include <pthread.h>

#include <atomic>

namespace congru::detail {
namespace {

constinit pthread_key_t tasks_key = {};  // Its value is a thread's latest task.
constinit std::atomic<bool> has_tasks_key = false;

/// A thread that outlives an unloaded library must not call into it.
[[gnu::destructor]] void delete_tasks_key() {
  if (has_tasks_key.exchange(false)) pthread_key_delete(tasks_key);
}

}  // namespace

bool ThreadEndTask::enlist() noexcept {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { has_tasks_key = pthread_key_create(&tasks_key, run_all) == 0; });
  if (!has_tasks_key) return false;
  next_ = static_cast<ThreadEndTask*>(pthread_getspecific(tasks_key));
  if (pthread_setspecific(tasks_key, this) != 0) return false;
  state_ = State::scheduled;
  return true;
}

void ThreadEndTask::run_all(void* first) noexcept {
  for (auto* task = static_cast<ThreadEndTask*>(first); task; task = task->next_) {
    task->state_ = State::done;
    task->work_();
  }
}

}  // namespace congru::detail
