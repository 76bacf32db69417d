// Words, numbers and progress, for people.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <congru/core/text.hpp>
#include <congru/formats/read.hpp>
#include <congru/graph/words.hpp>
#include <nlohmann/json.hpp>

namespace congru::cli {

using Json = nlohmann::ordered_json;

/// Writes one line to stdout. Whatever the arguments hold stays text.
template <class... Args>
void say(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Args>(args)...)));
}

/// For a line that other programs read: it is made safe only for a terminal.
void say_exactly(std::string_view line);

enum class Colour : std::uint8_t { bold = 1, red = 31, green = 32, yellow = 33 };

/// As `say`, in colour if stdout is a terminal and NO_COLOR is not set.
void say_in(Colour colour, std::string_view line);

void print_json(const Json& document);

using graph::counted;
using graph::size_text;
using graph::some_of;
using graph::with_commas;

/// Shows the first rows of a list, and says how many more there are.
template <class List, class Show>
void show_first(const List& list, std::size_t limit, const Show& show) {
  for (std::size_t i = 0; i < std::min(limit, list.size()); ++i) show(list[i]);
  if (list.size() > limit) say("  and {} more", with_commas(list.size() - limit));
}

/// Draws on stderr, if that is a terminal and the work lasts long enough to notice. It leaves no trace.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  formats::Progress callback();

 private:
  void draw(std::string_view stage, std::size_t done, std::size_t total);

  using Clock = std::chrono::steady_clock;
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(200);
  bool is_drawn_ = false;
};

}  // namespace congru::cli
