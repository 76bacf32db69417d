// Numbers and lists, as reports write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace congru::graph {

/// Such as `12,345`.
[[nodiscard]] std::string with_commas(std::size_t number);
/// Such as `1 node` or `12,345 nodes`.
[[nodiscard]] std::string counted(std::size_t number, std::string_view noun);
/// Such as `186.2 MB`.
[[nodiscard]] std::string size_text(std::size_t bytes);
/// The first few names, and how many more there are.
[[nodiscard]] std::string some_of(const std::vector<std::string>& names);

}  // namespace congru::graph
