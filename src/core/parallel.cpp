#include "core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace congru::detail {

bool all_chunks(std::size_t size, FunctionRef<bool(std::size_t, std::size_t)> work) {
  // Threads claim whole huge pages, so that two never wait on one page fault.
  constexpr std::size_t claim = 2 * chunk_size;
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> passed = true;
  const auto drain = [&] {
    for (std::size_t begin = next.fetch_add(claim); begin < size; begin = next.fetch_add(claim)) {
      for (std::size_t offset = begin; offset < std::min(size, begin + claim); offset += chunk_size) {
        if (!passed) return;
        if (!work(offset, std::min(chunk_size, size - offset))) passed = false;
      }
    }
  };

  // Threads last for one call: starting one costs less than a chunk, and no pool is left to outlive a fork.
  static const std::size_t cores = std::thread::hardware_concurrency();
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(cores, size / claim)) helpers.emplace_back(drain);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the running threads do all the work.
  }
  drain();
  helpers.clear();
  return passed;
}

}  // namespace congru::detail
