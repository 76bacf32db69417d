#include "core/enumerators.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/describe.hpp>
#include <congru/core/text.hpp>

namespace congru::detail {
namespace {

using Enumerator = FieldType::Enumerator;

bool is_in_identifier(char c) {
  return c == '_' || c == '$' || static_cast<unsigned char>(c) > 127 || std::isalnum(c) != 0;
}

}  // namespace

// GCC writes `... values = {ns::Op::add, (ns::Op)1}]`, and Clang the same with `<>`.
void add_enumerators(FieldType& type, std::string_view spelled) {
  type.is_enum = true;
  std::size_t index = 0;
  int depth = 0;
  for (std::size_t i = spelled.find("values = ") + 9; i < spelled.size(); ++i) {
    const char c = spelled[i];
    if (c == '\'') i = spelled.find('\'', i + (spelled[i + 1] == '\\' ? 3 : 2));
    if (c == '(' || c == '<' || c == '{') ++depth;
    if (c == ')' || c == '>' || c == '}') --depth;
    if (depth != 0 && (depth != 1 || c != ',')) continue;
    std::size_t start = i;
    while (is_in_identifier(spelled[start - 1])) --start;
    const std::string_view name = spelled.substr(start, i - start);
    const std::uint64_t bits = probed_number(index++) & (~std::uint64_t{0} >> (64 - 8 * type.size));
    const bool is_named = !name.empty() && (name[0] < '0' || name[0] > '9') && spelled[start - 1] != ')';
    if (is_named && std::ranges::count(type.enumerators, bits, &Enumerator::bits) == 0)
      type.enumerators.push_back({std::string(name), bits});
    if (depth == 0) return;
  }
}

std::uint64_t renumbered(const FieldType& from, const FieldType& to, std::uint64_t bits) {
  if (!from.is_enum || !to.is_enum) return bits;
  const auto old = std::ranges::find(from.enumerators, bits, &Enumerator::bits);
  if (old != from.enumerators.end()) {
    const auto now = std::ranges::find(to.enumerators, old->name, &Enumerator::name);
    if (now != to.enumerators.end()) return now->bits;
    throw Error(fmt::format("it has the enumerator {}, which this program does not", quote(old->name)));
  }
  const auto stays = [&](const Enumerator& one) { return std::ranges::count(to.enumerators, one) != 0; };
  if (std::ranges::all_of(from.enumerators, stays)) return bits;
  throw Error(fmt::format("it has the number {} of an enum whose enumerators have changed", bits));
}

}  // namespace congru::detail
