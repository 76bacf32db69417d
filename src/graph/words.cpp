#include <fmt/ranges.h>

#include <congru/graph/words.hpp>
#include <span>

namespace congru::graph {

std::string with_commas(std::size_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(std::size_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string size_text(std::size_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; amount >= 999.95; amount /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}B", amount, prefixes.front());
}

std::string some_of(const std::vector<std::string>& names) {
  const auto shown = std::span(names).first(std::min<std::size_t>(names.size(), 3));
  const std::string more = fmt::format(" and {} more", with_commas(names.size() - shown.size()));
  return fmt::format("{}{}", fmt::join(shown, ", "), shown.size() < names.size() ? more : "");
}

}  // namespace congru::graph
