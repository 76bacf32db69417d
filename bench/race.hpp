// Times congru and its peers on the same work, turn by turn, and prints rows for run.py.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// Makes the compiler produce a value, and forget what it knew of memory.
template <class T>
void keep(const T& value) {
  asm volatile("" : : "r,m"(value) : "memory");
}

template <class Work>
double nanoseconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

struct Runner {
  std::string name;
  std::function<double()> measure;  ///< One measurement. Lower is better.
  double target = 0;                ///< The least that the peer's figure over congru's should be.
};

inline void print_row(const std::string& work, const char* unit, double ours, const std::string& peer, double theirs,
                      double target) {
  std::printf("%s\t%s\t%g\t%s\t%g\t%g\n", work.c_str(), unit, ours, peer.c_str(), theirs, target);
  std::fflush(stdout);
}

/// Runners take turns, so that all meet the same state of the machine, and each keeps its best.
inline void race(const std::string& work, const char* unit, const std::function<double()>& ours,
                 const std::vector<Runner>& peers, int rounds = 7) {
  std::vector<double> best(peers.size() + 1, 1e300);
  for (int round = 0; round < rounds; ++round) {
    best.back() = std::min(best.back(), ours());
    for (std::size_t i = 0; i < peers.size(); ++i) best[i] = std::min(best[i], peers[i].measure());
  }
  for (std::size_t i = 0; i < peers.size(); ++i)
    print_row(work, unit, best.back(), peers[i].name, best[i], peers[i].target);
}

template <class T>
double per(double total, T count) {
  return total / static_cast<double>(count);
}

}  // namespace bench
