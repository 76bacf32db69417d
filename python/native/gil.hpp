// The GIL, and calls that may give it up.
//
// Before 3.14, Python ends a daemon thread that wants the GIL during shutdown by unwinding it. That would run our
// destructors without the GIL, and abort at the first `noexcept`. So such a thread stops here for good, as 3.14 makes
// it.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace congru::python {

[[noreturn]] inline void stop_thread() noexcept {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// Calls a function of the C API, which throws nothing. Inlined into a `noexcept` caller, it might lose its clean-up.
template <auto function, class... Arguments>
[[gnu::noinline]] auto surviving_shutdown(Arguments... arguments) {
  struct Unless {
    ~Unless() {
      if (!has_returned) stop_thread();
    }
    bool has_returned = false;
  } guard;
  if constexpr (std::is_void_v<decltype(function(arguments...))>) {
    function(arguments...);
    guard.has_returned = true;
  } else {
    const auto result = function(arguments...);
    guard.has_returned = true;
    return result;
  }
}

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = surviving_shutdown<PyGILState_Ensure>();
};

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() { surviving_shutdown<PyEval_RestoreThread>(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// For `def`, if the whole function can do without the GIL.
using Unlocked = nanobind::call_guard<WithoutGil>;

template <class Work>
auto unlocked(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace congru::python
