#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <pthread.h>

#include <congru/core/error.hpp>
#include <functional>
#include <random>
#include <sstream>
#include <thread>

/// Expects a congru::Error whose message holds `text`.
#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT(::test::error_of([&] { (void)(statement); }), ::testing::HasSubstr(text))

namespace test {

template <class F>
std::string error_of(const F& f) {
  try {
    f();
  } catch (const congru::Error& error) {
    return error.what();
  }
  return "(no error)";
}

template <class T>
std::string streamed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From zero up to, but not including, `bound`.
  template <class T>
  T below(T bound) {
    return static_cast<T>(engine_() % static_cast<std::uint64_t>(bound));
  }
  bool one_in(int n) { return below(n) == 0; }
  template <class List>
  auto pick(const List& list) {
    return list[below(std::size(list))];
  }
  std::mt19937_64& engine() { return engine_; }

 private:
  std::mt19937_64 engine_;
};

inline void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, std::size_t{256} << 10U), 0);
  const auto run = [](void* function) -> void* {
    EXPECT_NO_THROW((*static_cast<std::function<void()>*>(function))());
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

/// Runs `work(i)` on that many threads at once.
inline void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::thread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

/// The depth of the deepest terms. The sanitizers, which are slow, still get enough to overflow a stack.
#ifdef CONGRU_SANITIZED
inline constexpr int great_depth = 20'000;
#else
inline constexpr int great_depth = 1'000'000;
#endif

}  // namespace test
