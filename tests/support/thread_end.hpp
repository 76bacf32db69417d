#pragma once

#include <pthread.h>

#include <functional>
#include <thread>

namespace test {

/// Runs `work` on a new thread, after the destructors of its `thread_local` objects.
inline void in_a_keys_destructor(std::function<void()> work) {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* function) { (*static_cast<std::function<void()>*>(function))(); });
  std::thread([&] { pthread_setspecific(key, &work); }).join();
  pthread_key_delete(key);
}

}  // namespace test
