// This suite also runs with the portable probe and, cross-compiled, with NEON.
#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>
#include <iterator>
#include <map>
#include <ranges>
#include <unordered_map>

#include "support/checks.hpp"
#include "support/faults.hpp"

namespace test {
namespace {

using namespace congru;
using IntMap = Map<int, int>;
using Entries = std::vector<std::pair<int, int>>;

static_assert(std::ranges::bidirectional_range<IntMap> && std::ranges::common_range<IntMap> &&
              std::ranges::sized_range<Set<int>>);
static_assert(std::is_nothrow_move_constructible_v<IntMap> && std::is_nothrow_move_assignable_v<IntMap>);
static_assert(std::is_const_v<std::remove_reference_t<decltype(*std::declval<IntMap&>().begin())>>);

IntMap counting(int size) {
  IntMap map;
  for (int i = 0; i < size; ++i) map.set(i, i);
  return map;
}

TEST(Probe, MatchesEveryTagAtEveryPlace) {
  Random random(1);
  for (int round = 0; round < 20000; ++round) {
    std::array<std::uint8_t, 16> tags{};
    const auto tag = static_cast<std::uint8_t>(random.below(256));
    std::uint32_t expected = 0;
    for (unsigned i = 0; i < 16; ++i) {
      tags[i] = static_cast<std::uint8_t>(tag ^ random.pick(std::array{0, 0, 1, 0x80, 0xFF, random.below(256)}));
      expected |= (tags[i] == tag ? 1U : 0U) << i;
    }
    ASSERT_EQ(detail::match_tags(tags.data(), tag * 0x01010101U), expected);
  }
}

/// `std::map` for the values, and a vector for their order.
struct Model {
  void set(int key, int value) {
    if (values.insert_or_assign(key, value).second) order.push_back(key);
  }
  bool erase(int key) { return values.erase(key) != 0 && std::erase(order, key) != 0; }
  [[nodiscard]] Entries entries() const {
    Entries result;
    for (const int key : order) result.emplace_back(key, values.at(key));
    return result;
  }

  std::map<int, int> values;
  std::vector<int> order;
};

int plain(int number) { return number; }
template <bool moves>
int plain(const Fragile<moves>& number) {
  return number.value;
}

template <class M>
void expect_same(const M& map, const Model& model) {
  Entries forward;
  Entries backward;
  for (const auto& [key, value] : map) {
    forward.emplace_back(plain(key), plain(value));
    ASSERT_EQ(&map.at(key), &value);
  }
  for (auto it = map.rbegin(); it != map.rend(); ++it) backward.emplace_back(plain(it->first), plain(it->second));
  std::ranges::reverse(backward);
  ASSERT_EQ(forward, model.entries());
  ASSERT_EQ(backward, forward);
  ASSERT_EQ(map.size(), forward.size());
}

/// Random changes to many live snapshots. A change that fails is tried again, and must have done nothing.
template <class M>
void compare_with_model(int keys, int steps) {
  Random random(static_cast<std::uint64_t>(keys));
  std::vector<std::pair<M, Model>> versions(1);
  for (int step = 0; step < steps; ++step) {
    auto& [map, model] = versions[random.one_in(8) ? random.below(versions.size()) : 0];
    const int key = random.below(keys);
    const bool is_shrinking = step * 4 / steps % 2 == 1;
    const bool erases = random.below(10) < (is_shrinking ? 9 : 1);
    const int erased = erases && !model.order.empty() && random.one_in(2)
                           ? random.pick(std::array{model.order.front(), model.order.back()})
                           : key;
    const auto change = [&, &map = map] { erases ? void(map.erase(erased)) : map.set(key, step); };
    for (int nth = 1; !survives_fault(nth, change); nth += 1 + nth / 2) {
      if (keys < 100 || random.one_in(200)) expect_same(map, model);
      ASSERT_EQ(map.size(), model.order.size());
    }
    erases ? void(model.erase(erased)) : model.set(key, step);
    ASSERT_EQ(map.contains(key), model.values.contains(key));
    if (random.one_in(keys < 100 ? 1 : 300)) expect_same(map, model);
    if (random.one_in(1 + keys / 10)) {
      auto snapshot = std::pair(map, model);
      if (versions.size() < 12) versions.emplace_back();
      versions[1 + random.below(versions.size() - 1)] = std::move(snapshot);
    }
    if (testing::Test::HasFatalFailure()) return;
  }
  for (const auto& [map, model] : versions) expect_same(map, model);
}

struct Colliding {
  using is_avalanching = void;
  std::size_t operator()(int /*key*/) const { return 0; }
};

TEST(Map, AgreesWithItsModel) {
  for (const int keys : {3, 8, 12, 60, 700, 6000}) compare_with_model<IntMap>(keys, 2000 + 4 * keys);
}

TEST(Map, AgreesWithItsModelWhenEveryKeyHashesAlike) {
  for (const int keys : {8, 40, 700}) compare_with_model<Map<int, int, Colliding>>(keys, 3000);
}

TEST(Map, IsUnchangedWhenACopyOrAHashThrows) {
  for (const int keys : {8, 40, 1500}) {
    compare_with_model<Map<Fragile<true>, Fragile<true>>>(keys, 1000 + 3 * keys);
    compare_with_model<Map<Fragile<false>, Fragile<false>>>(keys, 1000 + 3 * keys);
  }
  EXPECT_EQ(Fragile<true>::alive, 0);
  EXPECT_EQ(Fragile<false>::alive, 0);
}

TEST(Map, KeepsInsertionOrder) {
  Map<String, int> map{{"A", 1}, {"B", 2}, {"C", 3}, {"D", 4}, {"E", 5}};
  map.set("B", 9);
  map.erase("C");
  EXPECT_EQ(streamed(map), R"({"A": 1, "B": 9, "D": 4, "E": 5})");
  EXPECT_EQ(std::next(map.find("B"))->first, "D");
  EXPECT_EQ(map.find("C"), map.end());
  EXPECT_EQ(map.get("C"), std::nullopt);
  EXPECT_EQ(map.count("A"), 1U);
  EXPECT_ERROR(map.at("C"), R"(the key "C" is not in the Map)");
  EXPECT_ERROR((Map<int, int>().at(-7)), "the key -7 is not in the Map");
  EXPECT_ERROR((Map<double, int>().at(1)), "the key is not in the Map");
  EXPECT_ERROR(*map.end(), "the end");
  EXPECT_ERROR(--map.begin(), "before the start");
}

TEST(Map, IsBuiltFromAnyRangeWithTheLastValueWinning) {
  for (const int size : {1, 8, 9, 1000}) {
    Entries twice;
    for (int i = 0; i < 2 * size; ++i) twice.emplace_back(i % size, i - size);
    EXPECT_EQ(IntMap(twice), counting(size));
  }
  EXPECT_EQ((Map<String, int>{{"a", 1}, {"a", 2}}), (Map<String, int>(std::unordered_map<std::string, int>{{"a", 2}})));
  std::istringstream once("0 1 2");
  EXPECT_EQ(IntMap(std::views::istream<int>(once) | std::views::transform([](int i) { return std::pair(i, i); })),
            counting(3));
}

TEST(Map, MergesWithTheRightSideWinning) {
  EXPECT_EQ(streamed(merge(IntMap{{1, 1}, {2, 2}}, IntMap{{3, 3}, {1, 9}})), "{1: 9, 2: 2, 3: 3}");
  EXPECT_EQ(streamed(merge(Set<int>{2, 1}, Set<int>{3, 1})), "{2, 1, 3}");
}

TEST(Map, ComparesContentInAnyOrderAndNests) {
  using Nested = Map<Set<int>, std::tuple<double, IntMap>>;
  const Nested a{{{1, 2}, {0.0, {{1, 1}, {2, 2}}}}, {{}, {}}};
  const Nested b{{{}, {}}, {{2, 1}, {0.0, {{2, 2}, {1, 1}}}}};
  EXPECT_EQ(a, b);
  EXPECT_EQ(hash_value(a), hash_value(b));
  EXPECT_NE(a, (Nested{{{1, 2}, {-0.0, {{1, 1}, {2, 2}}}}, {{}, {}}}));
  EXPECT_EQ(streamed(a), "{{1, 2}: (0, {1: 1, 2: 2}), {}: (0, {})}");
}

TEST(Map, AllocatesOnlyWhenItMust) {
  const std::string long_key(100, 'k');
  Map<String, int> map{{long_key, 1}};
  const Map<std::string, int> standard{{long_key, 1}};
  const auto snapshot = map;
  EXPECT_EQ(allocations_in([&] { (void)IntMap(IntMap{}).begin(); }), 0U);
  EXPECT_EQ(allocations_in([&] { (void)(map.at(std::string_view(long_key)) + standard.at(long_key.c_str())); }), 0U);
  EXPECT_EQ(allocations_in([&] { map.erase("absent"); }), 0U);
  EXPECT_TRUE(map.same_storage(snapshot));
  EXPECT_EQ(allocations_in([] { (void)IntMap{{1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}, {7, 7}, {8, 8}}; }), 1U);
}

TEST(Map, AWriteToALargeSharedMapCopiesLittle) {
  const IntMap large = counting(200'000);
  const std::size_t before = allocated_bytes;
  IntMap copy = large;
  copy.set(5, -1);
  copy.set(-5, -1);
  EXPECT_LT(allocated_bytes - before, 50'000U);
  EXPECT_EQ(large.at(5), 5);
  EXPECT_FALSE(large.contains(-5));
}

TEST(Map, IsEmptyAndUsableAfterAMove) {
  IntMap source = counting(100);
  const IntMap target = std::move(source);
  EXPECT_TRUE(source.empty());  // NOLINT(bugprone-use-after-move): that is the promise.
  source.set(1, 2);
  EXPECT_EQ(source.size() + target.size(), 101U);
}

TEST(Map, TakesItsOwnValuesAsArguments) {
  Map<std::string, std::string> map{{"0", std::string(50, 'v')}};
  for (int i = 1; i < 2000; ++i) map.set(std::to_string(i), map.at(std::to_string(i - 1)));
  EXPECT_EQ(map.at("1999"), std::string(50, 'v'));
}

TEST(Map, AChangeDuringIterationDoesNotDisturbIt) {
  for (const int size : {3, 8, 2000}) {
    Map<int, std::string> map;
    for (int i = 0; i < size; ++i) map.set(i, std::string(40, 'v'));
    int seen = 0;
    for (const auto& [key, value] : map) {
      map.erase(key);
      map.set(key + size, "new");
      if (key == size / 2) map.clear();
      ASSERT_EQ(key, seen++);
      ASSERT_EQ(value, std::string(40, 'v'));
    }
    EXPECT_EQ(seen, size);
  }
}

// Allocated bytes stand for work here: each copy or rebuild allocates what it touches.
TEST(Map, DrainingAndChurnAreLinear) {
  constexpr int size = 100'000;
  for (const bool from_front : {true, false}) {
    IntMap map = counting(size);
    const std::size_t before = allocated_bytes;
    while (!map.empty()) {
      const int last = std::prev(map.end())->first;
      map.erase(from_front ? map.begin()->first : last);
    }
    EXPECT_LT(allocated_bytes - before, 20U * size);
  }
  IntMap window = counting(100);
  const std::size_t before = allocated_bytes;
  for (int i = 100; i < size; ++i) {
    window.set(i, i);
    window.erase(i - 100);
    ASSERT_LT(window.probe_length(-i), 8U);
  }
  EXPECT_LT(allocated_bytes - before, 80U * size);
}

TEST(Map, CopiesAreUsedFromDifferentThreads) {
  Map<String, String> shared;
  for (int i = 0; i < 3000; ++i) shared.set(std::to_string(i), "old");
  on_threads(8, [&](int thread) {
    for (int i = thread; i < 3000; i += 29) {
      Map<String, String> own = shared;
      own.set(std::to_string(i), "new");
      own.erase(std::to_string(2999 - i));
      EXPECT_EQ(shared.at(std::to_string(i)), "old");
    }
  });
}

TEST(Set, InsertsOnceAndKeepsTheFirst) {
  Set<String> set;
  const String first = "key";
  EXPECT_TRUE(set.insert(first));
  EXPECT_FALSE(set.insert("key"));
  EXPECT_EQ(set.representative("key").data(), first.data());
  EXPECT_TRUE(set.erase("key") && set.empty());
  EXPECT_EQ((Set<double>{0.0, -0.0, 0.0}.size()), 2U);
}

TEST(Map, ATemporaryIteratorKeepsItsEntries) {
  const std::string text(40, 'x');
  using Texts = Map<std::string, std::string>;
  const auto first_of_a_local_map = [&] {
    const Texts map{{text, text}};
    return map.begin();
  };
  EXPECT_EQ(first_of_a_local_map()->second, text);
  EXPECT_EQ((*first_of_a_local_map()).second, text);

  Texts map{{text, text}, {"other", ""}};
  const auto read_after_erasing = [&](const std::string& value) {
    map.erase(text);
    map.clear();
    return value;
  };
  EXPECT_EQ(read_after_erasing(map.begin()->second), text);
  map = {{text, ""}, {"other", ""}};
  EXPECT_TRUE(map.erase(first_of_a_local_map()->first));
  map.set(text, "");
  EXPECT_EQ(allocations_in([&] { map.erase(map.begin()->first); }), 0U);
}

TEST(Map, KeepsItsOrderAndItsCopiesAsPagesGrowLongAndShortAgain) {
  Random random(5);
  IntMap map;
  Model model;
  std::vector<std::pair<IntMap, Model>> copies;
  const auto step = [&](int count) {
    if (count % 1499 == 0) copies.emplace_back(map, model);
  };
  for (int key = 0; key < 7000; step(key++)) {
    map.set(key, -key), model.set(key, -key);
    if (random.one_in(50)) map.erase(key), model.erase(key);
  }
  std::vector<int> keys = model.order;
  std::ranges::shuffle(keys, random.engine());
  for (int i = 0; i < 6500; step(i++)) {
    const int key = keys[static_cast<std::size_t>(i)];
    map.erase(key), model.values.erase(key);
    if (i % 1499 == 0 || i == 6499) std::erase_if(model.order, [&](int old) { return !model.values.contains(old); });
  }
  copies.emplace_back(map, model);
  for (const auto& [copy, expected] : copies) {
    expect_same(copy, expected);
    for (std::size_t i = 1; i < expected.order.size(); i += 7)
      ASSERT_EQ(std::next(copy.find(expected.order[i - 1]))->first, expected.order[i]);
  }
}

}  // namespace
}  // namespace test
