#include <congru/fixed_map.hpp>
#include <ranges>

#include "support/checks.hpp"

namespace test {
namespace {

using congru::FixedMap;

constexpr FixedMap<int, int, 8> table{{1, 10}, {2, 20}, {1, 11}};
static_assert(table.size() == 2 && table.at(1) == 11 && table.find_position(2) == 1 && table.find(3) == table.end());
static_assert(std::is_trivially_copyable_v<FixedMap<int, float>> && FixedMap<int, float>::capacity() == 128);
static_assert(std::ranges::contiguous_range<FixedMap<int, int>>);
static_assert(table == FixedMap<int, int, 8>{{2, 20}, {1, 11}} && table != FixedMap<int, int, 8>{{1, 11}});
static_assert(FixedMap<double, int, 2>{{0.0, 1}, {-0.0, 2}}.size() == 2);

static_assert([] {
  FixedMap<int, int> map;
  for (int i = 0; i < 128; ++i) map[i] = i * i;
  return map.erase(5) && !map.erase(5) && map.size() == 127 && map.at(127) == 127 * 127 && map.begin()[5].first == 6;
}());

static_assert([] {
  FixedMap<int, int, 4> map;
  map.set(1, 42);
  map.clear();
  return map[7] == 0;
}());

template <int entries>
concept FitsInTwo = requires {
  typename std::bool_constant<[] {
    FixedMap<int, int, 2> map;
    for (int i = 0; i < entries; ++i) map.set(i, i);
    return true;
  }()>;
};
static_assert(FitsInTwo<2> && !FitsInTwo<3>);

TEST(FixedMap, RefusesToOverflowOrReadAnAbsentKey) {
  FixedMap<int, int, 2> map{{1, 10}, {2, 20}};
  const auto before = map;
  EXPECT_THROW(map.set(3, 30), std::out_of_range);
  EXPECT_THROW(map[3], std::out_of_range);
  EXPECT_THROW((void)map.at(3), std::out_of_range);
  EXPECT_TRUE(map == before);
}

TEST(FixedMap, Prints) {
  testing::internal::CaptureStdout();
  FixedMap<int, FixedMap<bool, float, 2>, 2>{{-1, {{true, 0.5F}}}, {2, {}}}.print();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "{-1: {true: 0.5}, 2: {}}");
}

TEST(FixedMap, AgreesWithAList) {
  Random random(1);
  FixedMap<int, int, 16> map;
  std::vector<std::pair<int, int>> model;
  for (int step = 0; step < 5000; ++step) {
    const int key = random.below(16);
    const auto found = std::ranges::find(model, key, &std::pair<int, int>::first);
    if (random.one_in(3)) {
      ASSERT_EQ(map.erase(key), found != model.end());
      if (found != model.end()) model.erase(found);
    } else {
      map[key] += step;
      (found == model.end() ? model.emplace_back(key, 0) : *found).second += step;
    }
    ASSERT_TRUE(std::ranges::equal(map, model, [](auto a, auto b) { return std::pair(a.first, a.second) == b; }));
  }
}

}  // namespace
}  // namespace test
