// Times congru and its peers on the same work, turn by turn, and prints rows for run.py.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace bench {

/// Makes the compiler produce a value, and forget what it knew of memory.
template <class T>
void keep(const T& value) {
  asm volatile("" : : "r,m"(value) : "memory");
}

/// Every side must get the right answer.
inline void require(bool holds) {
  if (!holds) std::abort();
}

inline clockid_t clock_in_use = CLOCK_MONOTONIC;
inline const char* only = "";

template <class Work>
double nanoseconds(const Work& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(clock_in_use, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  };
  const auto start = now();
  work();
  return static_cast<double>(now() - start);
}

template <class T>
double per(double total, T count) {
  return total / static_cast<double>(count);
}

/// An argument picks the rows that contain it. After the second thread, every count is atomic, as in any real compiler.
inline void start(int argc, char** argv) {
  if (argc > 1) only = argv[1];
  std::jthread([] {}).join();
}

/// A cell of a table: its row, and its column if it has several.
struct Work {
  std::string name;
  std::string input = {};
  const char* unit = "ns";
};

struct Runner {
  std::string name;
  std::function<double()> measure;  ///< One measurement. Lower is better.
};

inline void print_row(const Work& work, double ours, const std::string& peer, double theirs) {
  std::printf("%s\t%s\t%s\t%g\t%s\t%g\n", work.name.c_str(), work.input.c_str(), work.unit, ours, peer.c_str(), theirs);
  std::fflush(stdout);
}

/// So that no work finds a heap that other work has shuffled.
template <class Job>
void in_own_process(const Job& job) {
  int status = 0;
  const pid_t child = fork();
  if (child == 0) job(), std::_Exit(0);
  require(waitpid(child, &status, 0) == child && status == 0);
}

/// Runners take turns, so that all meet the same state of the machine, and each keeps its best.
inline void race(const Work& work, const std::function<double()>& ours, const std::vector<Runner>& peers,
                 int rounds = 7) {
  if ((work.name + ", " + work.input).find(only) == std::string::npos) return;
  in_own_process([&] {
    std::vector<double> best(peers.size() + 1, 1e300);
    for (int round = 0; round < rounds; ++round) {
      best.back() = std::min(best.back(), ours());
      for (std::size_t i = 0; i < peers.size(); ++i) best[i] = std::min(best[i], peers[i].measure());
    }
    for (std::size_t i = 0; i < peers.size(); ++i) print_row(work, best.back(), peers[i].name, best[i]);
    if (peers.empty()) print_row(work, best.back(), "", 0);
  });
}

/// For work that congru spreads over the cores.
inline void race_wall_and_cpu(Work work, const std::function<double()>& ours, const std::vector<Runner>& peers) {
  work.input = "wall time";
  race(work, ours, peers);
  work.input = "CPU time";
  clock_in_use = CLOCK_PROCESS_CPUTIME_ID;
  race(work, ours, peers);
  clock_in_use = CLOCK_MONOTONIC;
}

}  // namespace bench
