#include <list>
#include <map>

#include "support/checks.hpp"
#include "support/faults.hpp"
#include "support/language.hpp"

template <>
struct congru::Boxing<test::Num> {
  static Ref<test::Num> box(double value) { return make<test::Num>(value); }
  static double unbox(const test::Num& node) { return node.value; }
};

namespace test {
namespace {

static_assert(std::ranges::contiguous_range<Array<int>> && std::is_convertible_v<Array<int>, std::span<const int>>);
static_assert(std::is_nothrow_move_constructible_v<Array<String>> &&
              !std::is_convertible_v<Array<int>, std::span<int>>);

template <class T>
void compare_with_vector() {
  Random random(1);
  std::vector<std::pair<Array<T>, std::vector<int>>> versions(6);
  for (int step = 0; step < 6000; ++step) {
    auto& [array, model] = versions[random.below(versions.size())];
    const auto same = [&, &array = array, &model = model] {
      return std::ranges::equal(array, model, [](const T& a, int b) { return a == b; });
    };
    const std::size_t first = random.below(model.size() + 1);
    const std::size_t last = std::min(model.size(), first + random.below(3U));
    const auto at = [&, &model = model](std::size_t index) {
      return model.begin() + static_cast<std::ptrdiff_t>(index);
    };
    const int operation = random.below(7);
    const auto change = [&, &array = array] {
      if (operation <= 1) array.push_back(step);
      if (operation == 2) array.insert(first, step);
      if (operation == 3) array.erase(first, last);
      if (operation == 4 && first != last) array.set(first, step);
      if (operation == 5 && !array.empty()) array.pop_back();
      if (operation == 6) array = concat(array.slice(last, array.size()), array.slice(0, first));
    };
    for (int nth = 1; !survives_fault(nth, change); nth += 1 + nth / 2) ASSERT_TRUE(same());
    if (operation <= 1) model.push_back(step);
    if (operation == 2) model.insert(at(first), step);
    if (operation == 3) model.erase(at(first), at(last));
    if (operation == 4 && first != last) model[first] = step;
    if (operation == 5 && !model.empty()) model.pop_back();
    if (operation == 6) {
      model.erase(at(first), at(last));
      std::ranges::rotate(model, at(first));
    }
    ASSERT_TRUE(same()) << "operation " << operation;
    if (random.one_in(4)) versions[random.below(versions.size())] = std::pair(array, model);
  }
}

TEST(Array, WidensByItselfAndNeverNarrows) {
  static_assert(!std::is_convertible_v<Array<std::int64_t>, Array<int>> &&
                !std::is_convertible_v<Array<int>, Array<unsigned>> &&
                !std::is_convertible_v<Array<E>, Array<Ref<Var>>>);
  const Array<std::int64_t> shape = Array{2, -3};
  EXPECT_EQ(streamed(shape), "[2, -3]");
  const Ref<Var> x = var("x");
  EXPECT_EQ(make<Seq>(Array{x, x})->items, (Array<E>{x, x}));
}

TEST(Array, AgreesWithAVectorAndIsUnchangedWhenACopyThrows) {
  compare_with_vector<int>();
  compare_with_vector<Fragile<true>>();
  compare_with_vector<Fragile<false>>();
  EXPECT_EQ(Fragile<true>::alive + Fragile<false>::alive, 0);
}

TEST(Array, ChecksEveryIndex) {
  Array<int> array{1, 2};
  EXPECT_ERROR(array[2], "index 2 is out of range for size 2");
  EXPECT_ERROR(array.set(5, 0), "index 5");
  EXPECT_ERROR(array.insert(3, 0), "index 3");
  EXPECT_ERROR(array.erase(2), "index 2");
  EXPECT_ERROR(array.slice(1, 3), "index 3");
  EXPECT_ERROR(Array<int>().back(), "size 0");
  EXPECT_ERROR(array.reserve(~std::size_t{0} / 2), "too large");
}

TEST(Array, TakesItsOwnElementsAndSinglePassInput) {
  Array<std::string> array{std::string(50, 'v')};
  for (int i = 0; i < 100; ++i) array.push_back(array[0]);
  EXPECT_EQ(array.back(), std::string(50, 'v'));
  std::istringstream once("1 2 3");
  EXPECT_EQ(streamed(Array<int>(std::views::istream<int>(once))), "[1, 2, 3]");
}

TEST(Array, TransformKeepsSharingWhenNothingChanges) {
  const Array<E> nodes{num(1), num(2)};
  EXPECT_TRUE(transform(nodes, [](const E& node) { return node; }).same_storage(nodes));
  const Array<E> changed = transform(nodes, [&](const E& node) { return node == nodes[1] ? num(2) : node; });
  EXPECT_TRUE(changed[0] == nodes[0] && changed[1] != nodes[1]);
  EXPECT_EQ(transform(Array<int>{1, 2}, [](int i) { return i * 0.5; }), (Array<double>{0.5, 1.0}));
  EXPECT_TRUE(std::signbit(transform(Array<double>{0.0}, [](double d) { return -d; })[0]));
}

TEST(Array, ConcatenatesInOneAllocation) {
  const std::vector<Array<String>> parts{{"a", "b"}, {}, {"c"}};
  Array<String> joined;
  EXPECT_EQ(allocations_in([&] { joined = concat(parts); }), 1U);
  EXPECT_EQ(joined, concat(parts[0], parts[1], parts[2]));
  EXPECT_EQ(streamed(joined), R"(["a", "b", "c"])");
}

TEST(Array, IdentityAndStructureHaveDifferentNames) {
  const Array<E> a{num(1), nullptr};
  const Array<E> b{num(1), nullptr};
  EXPECT_TRUE(same_elements(a, std::vector<const Expr*>{a[0].get(), nullptr}));
  EXPECT_FALSE(same_elements(a, b) || a == b || same_elements(a, a.slice(0, 1)));
  EXPECT_TRUE(structural_equal(a, b));
}

TEST(Array, CopiesAreUsedFromDifferentThreads) {
  const Array<String> shared(100, "old");
  on_threads(8, [&](int /*thread*/) {
    for (std::size_t i = 0; i < 100; ++i) {
      Array<String> own = shared;
      own.set(i, "new");
      EXPECT_EQ(shared[i], "old");
    }
  });
}

TEST(Convert, GoesBetweenContainers) {
  const Array<std::int64_t> shape{3'000'000'000, 2};
  EXPECT_EQ(to<Array<std::int64_t>>(to<std::list<std::uint32_t>>(shape)), shape);
  EXPECT_EQ(to<std::vector<double>>(std::span(shape)), (std::vector{3e9, 2.0}));
  EXPECT_EQ(to<std::span<const std::int64_t>>(shape).data(), shape.data());
  EXPECT_TRUE(to<Array<std::int64_t>>(shape).same_storage(shape));
  EXPECT_EQ((to<std::array<long, 2>>(shape)[1]), 2);
  EXPECT_EQ(to<Array<bool>>(std::vector{true, false}), (Array<bool>{true, false}));
  EXPECT_EQ(streamed(to<Map<String, Array<int>>>(std::map<std::string, std::list<double>>{{"a", {1.0}}})),
            R"({"a": [1]})");
  EXPECT_EQ(to<std::vector<int>>(to<Value>(std::vector{1.0, 2.0})), (std::vector{1, 2}));
  EXPECT_ERROR((to<std::array<long, 3>>(shape)), "exactly 3");
  EXPECT_ERROR((to<std::array<long, 1>>(shape)), "exactly 1");
}

TEST(Convert, RefusesToNarrow) {
  EXPECT_ERROR(to<std::vector<int>>(Array<std::int64_t>{1, 4'294'967'301}), "index 1: 4294967301 does not fit int");
  EXPECT_ERROR(to<Array<Array<unsigned>>>(std::vector<std::list<int>>{{}, {-1}}), "index 1: index 0: -1 does not fit");
  EXPECT_ERROR(to<int>(1.5), "1.5 does not fit");
  EXPECT_ERROR(to<int>(std::nan("")), "nan");
  EXPECT_ERROR(to<std::int64_t>(0x1p63), "does not fit");
  EXPECT_ERROR(to<double>((std::int64_t{1} << 53U) + 1), "9007199254740993");
  EXPECT_ERROR(to<float>(~std::uint64_t{0}), "does not fit");
  EXPECT_ERROR(to<float>(1e39), "1e+39");
  EXPECT_ERROR(to<float>(1e-60), "1e-60");
  EXPECT_ERROR(to<bool>(2), "2 does not fit bool");
  EXPECT_EQ(to<std::int64_t>(-0x1p63), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(to<float>(0.1), 0.1F);
}

TEST(Convert, GoesBetweenAllArithmeticTypes) {
  using Numbers = std::tuple<bool, char, signed char, char8_t, wchar_t, short, unsigned, long, unsigned long long,
                             float, double, long double>;
  const auto from_each = []<class To>(To one) {
    std::apply([&](auto... zero) { EXPECT_TRUE(((to<To>(decltype(zero){1}) == one) && ...)); }, Numbers{});
  };
  std::apply([&](auto... zero) { (from_each(decltype(zero){1}), ...); }, Numbers{});
}

TEST(Convert, BoxesIntoAUsersNodes) {
  const auto nodes = to<Array<Ref<Num>>>(std::vector{1, 2});
  EXPECT_EQ(nodes[1]->value, 2.0);
  EXPECT_EQ(to<std::list<int>>(nodes), (std::list{1, 2}));
  EXPECT_EQ(to<Array<E>>(nodes)[0], nodes[0]);
  EXPECT_ERROR(to<std::vector<int>>(Array<Ref<Num>>{make<Num>(0.5)}), "index 0: 0.5 does not fit int");
  EXPECT_ERROR(to<Array<Ref<Add>>>(to<Array<E>>(nodes)), "index 0: expected test::Add, found test.Num");
}

}  // namespace
}  // namespace test
