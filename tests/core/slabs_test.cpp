#include <fstream>
#include <set>

#include "support/checks.hpp"
#include "support/faults.hpp"
#include "support/language.hpp"
#include "support/thread_end.hpp"

namespace test {
namespace {

template <std::size_t alignment, std::size_t size>
struct alignas(alignment) Padded : Expr {
  std::array<char, size> bytes;
  Ref<Expr> next;
  static constexpr char name[] = {'P', 'a' + alignment / 8, 'a' + size % 26, '\0'};
  CONGRU_NODE(name, bytes, next);
};

template <std::size_t alignment, std::size_t size>
void expect_aligned() {
  using T = Padded<alignment, size>;
  std::vector<Ref<T>> nodes;
  for (int i = 0; i < 1500; ++i) {
    nodes.push_back(make<T>(std::array<char, size>{static_cast<char>(i)}, num(i)));
    nodes.push_back(rewrite(nodes.back(), [](const Num& /*old*/) { return make<Num>(-1.0); }));
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(nodes[i].get()) % alignment, 0U);
    ASSERT_EQ(nodes[i]->bytes[0], static_cast<char>(i / 2));
  }
}

TEST(Slabs, AlignEveryNodeAsItsTypeAsks) {
  expect_aligned<8, 1>();
  expect_aligned<16, 9>();
  expect_aligned<64, 2>();
}

TEST(Threads, FreeEachOthersNodesAndSomeAsTheyEnd) {
  std::array<std::vector<E>, 4> made;
  for (int round = 0; round < 6; ++round) {
    on_threads(4, [&](int thread) {
      static thread_local std::vector<E> until_the_end;  // It outlives the thread's own free lists.
      until_the_end.reserve(1);
      std::vector<E>& nodes = made[static_cast<std::size_t>(thread + round) % 4];
      for (std::size_t i = 0; i < nodes.size(); ++i) ASSERT_EQ(nodes[i].as<Num>()->value, static_cast<double>(i));
      nodes.resize(3000);
      for (std::size_t i = nodes.size(); i-- != 0;) nodes[i] = num(static_cast<double>(i));
      until_the_end.push_back(add(num(1), var("a name that is in a slab too")));
    });
  }
}

#ifndef CONGRU_ADDRESS_SANITIZED
TEST(Slabs, HoldNodesAndSmallContainers) {
  const auto build = [] { return make<Call>(Map<String, Value>{{"operands", Array<E>{num(1), num(2)}}}); };
  const E first = build();
  const std::size_t before = calls_of_new;
  const E second = build();
  EXPECT_EQ(calls_of_new, before);
}

TEST(Slabs, AreGivenBackByAThreadThatStartsOnNodesInAKeysDestructor) {
  std::set<const Node*> places;
  for (int i = 0; i < 200; ++i) in_a_keys_destructor([&] { places.insert(num(1).get()); });
  EXPECT_LT(places.size(), 200U);
}
#endif

#ifndef CONGRU_SANITIZED
TEST(Slabs, GoBackToTheSystem) {
  const auto resident_mebibytes = [] {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * getpagesize() >> 20U;
  };
  const long before = resident_mebibytes();
  E chain = num(0);
  for (int i = 0; i < 2'000'000; ++i) chain = sub(std::move(chain), nullptr);
  EXPECT_GT(resident_mebibytes(), before + 80);
  on_threads(1, [&](int /*thread*/) { chain = nullptr; });
  EXPECT_LT(resident_mebibytes(), before + 16);
}
#endif

}  // namespace
}  // namespace test
