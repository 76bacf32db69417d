#include "core/process_lock.hpp"

#include <pthread.h>

#include <congru/core/once.hpp>
#include <mutex>

namespace congru::detail {
namespace {

// A recursive mutex knows its owner by an id that changes in the child, so the depth is counted here.
constinit std::mutex process_mutex;
constinit thread_local int process_lock_depth = 0;
constinit std::mutex inner_mutex;
constinit std::list<const ForkGuard*>* fork_guards = nullptr;  // Never destroyed: a static Context may outlive it.

void lock_process() {
  if (process_lock_depth++ == 0) process_mutex.lock();
}

void unlock_process() {
  if (--process_lock_depth == 0) process_mutex.unlock();
}

void before_fork() {
  lock_process();
  if (fork_guards) {
    for (const ForkGuard* guard : *fork_guards) guard->lock();
  }
  inner_mutex.lock();
}

template <bool is_child>
void after_fork() {
  inner_mutex.unlock();
  if (fork_guards) {
    for (const ForkGuard* guard : *fork_guards) guard->unlock(is_child);
  }
  unlock_process();
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(before_fork, after_fork<false>, after_fork<true>);

}  // namespace

ProcessLock::ProcessLock() { lock_process(); }

ProcessLock::~ProcessLock() { unlock_process(); }

InnerLock::InnerLock() { inner_mutex.lock(); }

InnerLock::~InnerLock() { inner_mutex.unlock(); }

ForkGuard::ForkGuard(std::function<void()> lock, std::function<void(bool is_child)> unlock)
    : lock(std::move(lock)), unlock(std::move(unlock)) {
  const ProcessLock held;
  if (!fork_guards) fork_guards = new std::list<const ForkGuard*>;
  place_ = fork_guards->insert(fork_guards->end(), this);
}

ForkGuard::~ForkGuard() {
  const ProcessLock held;
  fork_guards->erase(place_);
}

const void* create_once(const void*& slot, const void* (*create)()) {
  const ProcessLock held;
  if (!slot) __atomic_store_n(&slot, create(), __ATOMIC_RELEASE);
  return slot;
}

}  // namespace congru::detail
