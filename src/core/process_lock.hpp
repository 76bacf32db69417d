// A forked child has only the thread that called fork, so a lock that another thread held would never be released.
// Every lock of the library is therefore taken before a fork, and released on both sides after it.
#pragma once

#include <functional>
#include <list>

namespace congru::detail {

/// Guards what the whole process shares, for its own lifetime. One thread may hold several.
class ProcessLock {
 public:
  ProcessLock();
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock();
};

/// The same, for short work that takes no other lock. So it may be taken while any other is held.
class InnerLock {
 public:
  InnerLock();
  InnerLock(const InnerLock&) = delete;
  InnerLock& operator=(const InnerLock&) = delete;
  ~InnerLock();
};

/// Has an object's own locks held across each fork, for as long as this lives. They come after the ProcessLock.
class ForkGuard {
 public:
  ForkGuard(std::function<void()> lock, std::function<void(bool is_child)> unlock);
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  const std::function<void()> lock;
  const std::function<void(bool is_child)> unlock;

 private:
  std::list<const ForkGuard*>::iterator place_;
};

}  // namespace congru::detail
