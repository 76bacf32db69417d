#include <congru/containers/set.hpp>
#include <list>
#include <unordered_set>
#include <variant>

#include "support/checks.hpp"

namespace test {
namespace {

using namespace congru;

struct Point {
  int x, y;
  bool operator==(const Point&) const = default;
  friend std::uint64_t congru_hash(const Point& p) { return hash_value(std::pair{p.x, p.y}); }
};

TEST(Hash, TellsShapesOfValuesApart) {
  const std::vector<std::uint64_t> hashes{hash_value(std::tuple{}),
                                          hash_value(std::tuple{1, 2, 3}),
                                          hash_value(std::tuple{1, std::tuple{2, 3}}),
                                          hash_value(std::tuple{std::tuple{1, 2}, 3}),
                                          hash_value(std::tuple{3, 2, 1}),
                                          hash_value(std::vector<bool>{true, false}),
                                          hash_value(std::vector<bool>{false, true}),
                                          hash_value(std::vector<std::string>{"ab", "c"}),
                                          hash_value(std::vector<std::string>{"a", "bc"}),
                                          hash_value(std::optional<int>()),
                                          hash_value(std::optional(0)),
                                          hash_value(std::variant<int, long>(0)),
                                          hash_value(std::variant<int, long>(0L)),
                                          hash_value(std::int64_t{1} << 32U),
                                          hash_value(0.0),
                                          hash_value(-0.0)};
  EXPECT_EQ(std::set(hashes.begin(), hashes.end()).size(), hashes.size());
}

TEST(Hash, AgreesAcrossSpellingsOfOneValue) {
  for (const std::string& text : {std::string(), std::string("abc"), std::string(5000, 'x')}) {
    EXPECT_EQ(hash_value(String(text)), hash_value(text));
    EXPECT_EQ(hash_value(text.c_str()), hash_value(std::string_view(text)));
  }
  EXPECT_EQ(hash_value(std::list{1, 2}), hash_value(std::vector{1L, 2L}));
  EXPECT_EQ(hash_value(std::unordered_set{1, 2, 3}), hash_value(std::unordered_set{3, 2, 1}));
}

TEST(Hash, EqualComparesFloatsByBitsAtAnyDepth) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_TRUE(
      Equal{}(std::tuple{std::vector{nan}, std::optional(nan)}, std::tuple{std::vector{nan}, std::optional(nan)}));
  EXPECT_FALSE(Equal{}(std::variant<int, double>(0.0), std::variant<int, double>(-0.0)));
  EXPECT_FALSE(Equal{}(std::vector{1}, std::vector{1, 2}));
}

TEST(Hash, TakesAUsersTypeInAnyContainer) {
  const std::unordered_set<std::vector<Point>, Hash> lists{{{1, 2}}, {{2, 1}}, {{1, 2}}};
  EXPECT_EQ(lists.size(), 2U);
  EXPECT_TRUE((Set<Point>{{1, 2}}.contains({1, 2})));
}

TEST(Hash, PairsOfBytesNeverCollide) {
  std::unordered_set<std::uint64_t> hashes;
  for (int i = 0; i < 65536; ++i) hashes.insert(hash_value(std::pair(std::uint8_t(i), std::uint8_t(i >> 8))));
  EXPECT_EQ(hashes.size(), 65536U);
}

TEST(Hash, EachInputBitFlipsEachOutputBitHalfTheTime) {
  constexpr int samples = 4000;
  for (unsigned in = 0; in < 64; ++in) {
    std::array<int, 64> flips{};
    for (std::uint64_t value = 0; value < samples; ++value) {
      const std::uint64_t change = hash_value(value * 8191) ^ hash_value(value * 8191 ^ std::uint64_t{1} << in);
      for (unsigned out = 0; out < 64; ++out) flips[out] += static_cast<int>(change >> out & 1U);
    }
    EXPECT_THAT(flips, testing::Each(testing::AllOf(testing::Gt(samples * 0.44), testing::Lt(samples * 0.56)))) << in;
  }
}

template <class MakeKey>
void expect_short_probes(const MakeKey& make_key) {
  constexpr std::uint64_t full = 40'960;  // The table is at its highest load.
  Set<decltype(make_key(0))> set;
  for (std::uint64_t i = 0; i < full; ++i) set.insert(make_key(i));
  std::size_t hits = 0;
  std::size_t misses = 0;
  for (std::uint64_t i = 0; i < full; ++i) {
    hits += set.probe_length(make_key(i));
    misses += set.probe_length(make_key(full + i));
  }
  EXPECT_LT(static_cast<double>(hits) / full, 1.2);
  EXPECT_LT(static_cast<double>(misses) / full, 1.2);
}

TEST(Hash, RegularKeysHaveShortProbes) {
  for (const unsigned shift : {0U, 3U, 12U, 20U, 32U, 44U})
    expect_short_probes([&](std::uint64_t i) { return i << shift; });
  for (const std::uint64_t stride : {16U, 48U, 64U, 80U, 144U, 4096U}) {
    expect_short_probes([&](std::uint64_t i) { return std::bit_cast<const int*>(0x55D0C0DE0000U + i * stride); });
  }
  expect_short_probes([](std::uint64_t i) { return static_cast<double>(i); });
  expect_short_probes([](std::uint64_t i) { return std::pair(i % 200, i / 200); });
  expect_short_probes([](std::uint64_t i) { return String(std::to_string(i) + ".weight"); });
}

}  // namespace
}  // namespace test
