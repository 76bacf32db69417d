#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

#include "core/cores.hpp"

namespace congru::detail {

void parallel_for(std::size_t count, FunctionRef<void(std::size_t)> work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&] {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  };
  // Threads last for one call: starting one costs less than a chunk, and no pool is left to outlive a fork.
  const std::size_t threads = count > 1 ? std::min(usable_cores(), count) : 1;
  struct Joined : std::vector<std::thread> {  // libc++ has std::jthread only from release 20.
    ~Joined() { std::ranges::for_each(*this, &std::thread::join); }
  } helpers;
  try {
    while (helpers.size() + 1 < threads) helpers.emplace_back(drain);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the running threads do all the work.
  }
  drain();
}

bool all_chunks(std::size_t size, FunctionRef<bool(std::size_t, std::size_t)> work) {
  // Threads claim whole huge pages, so that two never wait on one page fault.
  constexpr std::size_t claim = 2 * chunk_size;
  std::atomic<bool> passed = true;
  const std::size_t claims = std::max<std::size_t>(1, size / claim);
  parallel_for(claims, [&](std::size_t i) {
    const std::size_t end = i + 1 == claims ? size : (i + 1) * claim;
    for (std::size_t offset = i * claim; offset < end && passed; offset += chunk_size) {
      if (!work(offset, std::min(chunk_size, size - offset))) passed = false;
    }
  });
  return passed;
}

}  // namespace congru::detail
