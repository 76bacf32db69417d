#include "structure/diff/align.hpp"

#include <algorithm>
#include <congru/containers/map.hpp>

namespace congru::detail {
namespace {

using Keys = std::span<const std::uint64_t>;
using Same = FunctionRef<bool(std::size_t, std::size_t)>;
constexpr std::size_t most_edits = 1024;
constexpr std::size_t absent = Row::absent;

/// Myers's algorithm. `reach[d][i]` is how far along the left list `d` edits get, `i` of them removals.
std::optional<std::vector<Anchor>> fewest_edits(std::size_t left, std::size_t right, Same same) {
  std::vector<std::vector<std::size_t>> reach;
  const auto by_removal = [&](std::size_t d, std::size_t i) {
    return i == d || (i != 0 && reach[d - 1][i - 1] >= reach[d - 1][i]);
  };
  const auto start = [&](std::size_t d, std::size_t i) -> std::size_t {
    if (d == 0) return 0;
    return by_removal(d, i) ? reach[d - 1][i - 1] + 1 : reach[d - 1][i];
  };
  const auto across = [](std::size_t x, std::size_t d, std::size_t i) { return x + d - 2 * i; };

  for (std::size_t d = 0; d <= most_edits; ++d) {
    reach.emplace_back(d + 1);
    for (std::size_t i = 0; i <= d; ++i) {
      std::size_t x = start(d, i);
      while (x < left && across(x, d, i) < right && same(x, across(x, d, i))) ++x;
      reach[d][i] = x;
      if (x < left || across(x, d, i) < right) continue;

      std::vector<Anchor> anchors;
      for (;; --d) {
        for (x = reach[d][i]; x > start(d, i); --x) anchors.emplace_back(x - 1, across(x - 1, d, i));
        if (d == 0) return std::vector(anchors.rbegin(), anchors.rend());
        if (by_removal(d, i)) --i;
      }
    }
  }
  return std::nullopt;
}

Map<std::uint64_t, std::size_t> unique_positions(Keys keys) {
  Map<std::uint64_t, std::size_t> positions;
  for (std::size_t i = 0; i < keys.size(); ++i) positions.set(keys[i], positions.contains(keys[i]) ? absent : i);
  return positions;
}

/// The longest increasing run of the pairs whose key stands once on each side.
std::vector<Anchor> unique_anchors(Keys left, Keys right, Same same) {
  const auto in_right = unique_positions(right);
  std::vector<Anchor> pairs;
  std::vector<std::size_t> previous;
  std::vector<std::size_t> tails;  // For each length, the pair that ends the best run of it.
  for (const auto& [key, x] : unique_positions(left)) {
    const std::size_t y = in_right.get(key).value_or(absent);
    if (x == absent || y == absent || !same(x, y)) continue;
    auto tail = std::ranges::lower_bound(tails, y, {}, [&](std::size_t pair) { return pairs[pair].second; });
    previous.push_back(tail == tails.begin() ? absent : tail[-1]);
    if (tail == tails.end()) tail = tails.emplace(tail);
    *tail = pairs.size();
    pairs.emplace_back(x, y);
  }
  std::vector<Anchor> anchors;
  for (std::size_t i = tails.empty() ? absent : tails.back(); i != absent; i = previous[i]) anchors.push_back(pairs[i]);
  return {anchors.rbegin(), anchors.rend()};
}

}  // namespace

std::vector<Row> align(Keys left, Keys right, Same equal, Same alike) {
  const auto same = [&](std::size_t x, std::size_t y) { return left[x] == right[y] && equal(x, y); };
  std::optional<std::vector<Anchor>> anchors = fewest_edits(left.size(), right.size(), same);
  if (!anchors) anchors = unique_anchors(left, right, same);
  std::vector<Row> rows = rows_around(*anchors, {left.size(), right.size()}, alike);
  if (left.size() != right.size()) return rows;
  // The fewest edits may shift equal elements past a change, as in [128, 128] against [256, 128].
  std::vector<Row> in_place(left.size());
  for (const auto& [x, y] : *anchors) in_place[x].is_anchor = x == y;
  for (std::size_t i = 0; i < left.size(); ++i) in_place[i] = {i, i, in_place[i].is_anchor || same(i, i)};
  const auto changes = [](const std::vector<Row>& all) { return std::ranges::count(all, false, &Row::is_anchor); };
  return changes(in_place) <= changes(rows) ? std::move(in_place) : std::move(rows);
}

std::vector<Row> rows_around(std::span<const Anchor> anchors, Anchor sizes, Same alike) {
  std::vector<Row> rows;
  rows.reserve(std::max(sizes.first, sizes.second));
  for (std::size_t next = 0, x = 0, y = 0; x < sizes.first || y < sizes.second;) {
    const auto [left_end, right_end] = next < anchors.size() ? anchors[next] : sizes;
    const std::size_t left = left_end - x;
    const std::size_t right = right_end - y;
    const bool pairs = left == right || (left != 0 && right != 0 && alike(x, y));
    rows.push_back({pairs || left > right ? x : absent, pairs || left < right ? y : absent, left + right == 0});
    if (rows.back().left != absent) ++x;
    if (rows.back().right != absent) ++y;
    if (rows.back().is_anchor) ++next;
  }
  return rows;
}

}  // namespace congru::detail
