#include "inspect/diff/renaming.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace congru::graph {
namespace {

bool is_break(char c) { return c == '.' || c == '/' || c == '_' || c == ':'; }

/// Whether a name may be cut before that place.
bool is_boundary(std::string_view name, std::size_t place) {
  return place == 0 || place == name.size() || is_break(name[place]) || is_break(name[place - 1]);
}

}  // namespace

Renaming::Renaming(std::string_view old_name, std::string_view new_name) : before(old_name), after(new_name) {
  auto end = static_cast<std::size_t>(
      std::mismatch(before.rbegin(), before.rend(), after.rbegin(), after.rend()).first - before.rbegin());
  while (!is_boundary(before, before.size() - end) || !is_boundary(after, after.size() - end)) --end;
  before.remove_suffix(end);
  after.remove_suffix(end);
  auto start = static_cast<std::size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  while (!is_boundary(before, start) || !is_boundary(after, start)) --start;
  before.remove_prefix(start);
  after.remove_prefix(start);
  keeps_start = start != 0;
  keeps_end = end != 0;
}

std::optional<std::string> Renaming::apply(std::string_view name) const {
  const std::size_t place = !keeps_start ? 0
                            : keeps_end  ? name.find(before)
                                         : name.size() - std::min(name.size(), before.size());
  if (place > name.size() || name.substr(place, before.size()) != before) return std::nullopt;
  return std::string(name).replace(place, before.size(), after);
}

std::string Renaming::text() const {
  return fmt::format("{0}{1}{3} -> {0}{2}{3}", keeps_start ? "*" : "", before, after, keeps_end ? "*" : "");
}

}  // namespace congru::graph
