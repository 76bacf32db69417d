#include <unistd.h>

#include <atomic>
#include <congru/formats/dedup.hpp>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

/// Prepared in advance, since a signal handler may not allocate.
std::string cut_short_message;

void on_signal(int number) {
  formats::discard_unfinished_files();
  if (number != SIGBUS) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  // A mapped file has lost the page that was being read. Several threads may find that out at once.
  static std::atomic_flag is_reported;
  while (is_reported.test_and_set()) pause();
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, cut_short_message.data(), cut_short_message.size());
  _exit(static_cast<int>(Exit::trouble));
}

}  // namespace

void handle_signals() {
  const auto handle = [](int number) {
    struct sigaction present = {};
    sigaction(number, nullptr, &present);
    if (present.sa_handler == SIG_DFL) std::signal(number, on_signal);  // One that nohup ignores stays so.
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGVTALRM,
                           SIGPROF, SIGIO, SIGPWR, SIGABRT})
    handle(number);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) handle(number);
  std::signal(SIGBUS, on_signal);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an ordinary failed write.
}

void now_reading(std::string_view files) {
  std::fflush(stdout);
  cut_short_message =
      fmt::format("congru: {}: the file or its data was cut short while it was being read\n", printable(files));
}

}  // namespace congru::cli
