#include "cli/terminal.hpp"

#include <unistd.h>

namespace congru::cli {

void say_exactly(std::string_view line) { isatty(STDOUT_FILENO) != 0 ? say("{}", line) : fmt::print("{}\n", line); }

void say_in(Colour colour, std::string_view line) {
  static const bool has_colour = [] {
    const char* refusal = std::getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) != 0 && (!refusal || *refusal == '\0');
  }();
  has_colour ? fmt::print("\x1b[{}m{}\x1b[0m\n", static_cast<int>(colour), printable(line)) : say("{}", line);
}

void print_json(const Json& document) {
  constexpr bool only_ascii = true;
  fmt::print("{}\n", document.dump(2, ' ', only_ascii, Json::error_handler_t::replace));
}

ProgressBar::~ProgressBar() {
  if (is_drawn_) std::fputs("\r\x1b[K", stderr);
}

formats::Progress ProgressBar::callback() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [this](std::string_view stage, std::size_t done, std::size_t total) { draw(stage, done, total); };
}

void ProgressBar::draw(std::string_view stage, std::size_t done, std::size_t total) {
  if (Clock::now() < next_draw_ || total == 0) return;
  next_draw_ = Clock::now() + std::chrono::milliseconds(80);
  is_drawn_ = true;
  constexpr std::size_t width = 30;
  const std::string filled(std::min(width, done * width / total), '#');
  fmt::print(stderr, "\r{} [{:<{}}] {} of {}\x1b[K", stage, filled, width, size_text(done), size_text(total));
}

}  // namespace congru::cli
