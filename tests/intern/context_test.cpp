#include <sys/wait.h>

#include <latch>
#include <set>

#include "intern/gates.hpp"
#include "support/checks.hpp"
#include "support/faults.hpp"
#include "support/language.hpp"
#include "support/thread_end.hpp"

namespace test {
namespace {

TEST(Context, MergesOnlyWhatIsTheSameInEveryField) {
  Context context;
  const auto x = var("x");
  EXPECT_EQ(context.make<Num>(1.0), context.make<Num>(1.0));
  EXPECT_EQ(context.make<Add>(x, num(1)), context.intern(add(x, num(1))));
  EXPECT_NE(context.make<Num>(1.0, 10), context.make<Num>(1.0, 20));
  EXPECT_NE(context.make<Num>(0.0), context.make<Num>(-0.0));
  EXPECT_NE(context.make<Add>(x, num(1)), context.make<Add>(num(1), x));
  EXPECT_NE(context.make<Var>("x"), context.make<Var>("x"));
  EXPECT_NE(context.make<Token>(), context.make<Token>());
  EXPECT_EQ(context.intern(x), x);
  using Attrs = Map<String, Value>;
  EXPECT_EQ(context.make<Call>(Attrs{{"a", Array<Value>{1}}}), context.make<Call>(Attrs{{"a", Array<Value>{1}}}));
  EXPECT_NE(context.make<Call>(Attrs{{"a", 1}, {"b", 2}}), context.make<Call>(Attrs{{"b", 2}, {"a", 1}}));
}

TEST(Context, AHitAllocatesNothing) {
  Context context;
  const std::string text(100, 't');
  const TensorType type{DType::f32, {4}};
  const std::array values{1.0F, 2.0F, 3.0F, 4.0F};
  const auto get_all = [&] {
    const E one = context.make<Num>(1.0);
    return std::tuple(context.make<Add>(one, one), StringAttr::get(context, text),
                      DenseAttr::get(context, type, values));
  };
  const auto held = get_all();
  EXPECT_EQ(allocations_in([&] { (void)get_all(); }), 0U);
  const ContextStats stats = context.stats();
  EXPECT_TRUE(stats.objects == 4 && stats.misses == 4 && stats.hits == 4);
  EXPECT_TRUE(stats.bytes > text.size() + sizeof values && stats.bytes_saved == stats.bytes);
}

TEST(Context, CollectsWhatOnlyItHolds) {
  Context context;
  const E kept = context.intern(add(num(1), num(2)));
  const std::size_t kept_bytes = context.stats().bytes;
  context.pin(num(3));
  E chain = kept;
  for (int i = 0; i < 500; ++i) chain = context.make<Sub>(make<Token>(chain), chain);
  EXPECT_EQ(context.collect(), 0U);
  chain = nullptr;
  EXPECT_EQ(context.collect(), 500U);
  EXPECT_EQ(context.stats().objects, 4U);
  EXPECT_EQ(context.stats().bytes, kept_bytes + sizeof(Num));
  EXPECT_EQ(context.make<Add>(num(1), num(2)), kept);
  EXPECT_TRUE(context.find<Num>(3.0) && !context.find<Num>(4.0));
}

TEST(Context, AdoptsFromAnotherAndOutlivesNeither) {
  Context second;
  E adopted;
  E original;
  {
    Context first;
    original = first.intern(add(num(1), num(1)));
    adopted = second.intern(original);
    EXPECT_EQ(first.intern(adopted), original);
    EXPECT_EQ(second.make<Sub>(original, nullptr)->lhs, adopted);
  }
  EXPECT_EQ(second.make<Add>(num(1), num(1)), adopted);
  // A new Context may get the number of the one that ended, and must not take its nodes for its own.
  Context third;
  const E again = third.intern(original);
  EXPECT_EQ(third.make<Add>(num(1), num(1)), again);
}

TEST(Context, StaysWholeWhenAnAllocationFails) {
  Context context;
  std::vector<E> held(400);
  for (std::size_t i = 0; i < held.size(); ++i) {
    const auto intern = [&] {
      held[i] = context.make<Sub>(num(static_cast<double>(i)), add(num(0.5), num(static_cast<double>(i) + 0.25)));
    };
    for (int nth = 1; !survives_fault(nth, intern);) ++nth;
    if (i % 2 == 1) held[i] = nullptr;
  }
  context.collect();
  EXPECT_EQ(context.stats().objects, 4 * 200 + 1U);
}

TEST(Property, AContextAgreesWithAMap) {
  Random random(1);
  Context context;
  Map<int, E> held;
  for (int step = 0; step < 5000; ++step) {
    const int key = random.below(400);
    const Ref<Sub> node = context.make<Sub>(num(key % 20), context.make<Num>(std::floor(key / 20.0)));
    ASSERT_EQ(node->rhs.as<Num>()->value * 20 + node->lhs.as<Num>()->value, key);
    ASSERT_EQ(held.get_or_set(key, node), node);
    held.erase(random.below(400));
    if (random.one_in(100)) context.collect();
  }
  held.clear();
  context.collect();
  EXPECT_TRUE(context.stats().objects == 0 && context.stats().bytes == 0);
}

TEST(Threads, EightGetOneObjectForEachKey) {
  Context context;
  std::vector<std::vector<Ref<StringAttr>>> seen(8);
  on_threads(8, [&](int thread) {
    for (int i = 0; i < 10'000; ++i)
      seen[static_cast<std::size_t>(thread)].push_back(StringAttr::get(context, std::to_string(i)));
  });
  EXPECT_EQ(context.stats().objects, 10'000U);
  EXPECT_TRUE(std::ranges::all_of(seen, [&](const auto& list) { return list == seen[0]; }));
}

TEST(Threads, InternDropAndCollectTogether) {
  std::vector<E> survivors(8);
  const E unowned = sub(num(-1), num(-2));
  {
    std::array<Context, 2> contexts;
    on_threads(8, [&](int thread) {
      Random random(static_cast<std::uint64_t>(thread));
      E term = unowned;
      for (int step = 0; step < 6000; ++step) {
        Context& context = contexts[random.one_in(10) ? 1 : 0];
        const double value = random.below(300);
        const E below = random.one_in(4) ? unowned : term;
        term = context.make<Sub>(below, num(value));
        ASSERT_EQ(context.make<Sub>(below, num(value)), term);
        if (random.one_in(500)) context.collect();
        if (random.one_in(500)) {
          ASSERT_GT(context.stats().objects, 0U);
        }
      }
      survivors[static_cast<std::size_t>(thread)] = make<Token>(term);
    });
  }
  // The threads and the Contexts have ended.
  for (const E& survivor : survivors) EXPECT_EQ(fingerprint(load<Expr>(save(survivor))), fingerprint(survivor));
}

TEST(Context, KeepsAPatternsWildcardsApartAsMergeEqualDoes) {
  Context context;
  const E a = make<Hole>();
  const E pattern = seq({sub(a, num(1)), sub(make<Hole>(), num(1)), a});
  for (const E& merged : {context.intern(pattern), merge_equal(pattern)}) {
    EXPECT_EQ(match(merged, seq({sub(num(2), num(1)), sub(num(3), num(1)), num(2)})).value().at(a).as<Num>()->value, 2);
    EXPECT_FALSE(match(merged, seq({sub(num(2), num(1)), sub(num(3), num(1)), num(3)})));
  }
  EXPECT_NE(context.make<Hole>(), context.make<Hole>());
}

TEST(Threads, GiveUpAGateThatTheyClaimInAKeysDestructor) {
  Context context;
  std::set<std::size_t> gates;
  for (std::size_t i = 0; i < 2 * detail::gate_count; ++i) {
    in_a_keys_destructor([&] {
      (void)context.make<Num>(1.0);
      if (detail::gate_of_thread < detail::own_gates) gates.insert(detail::gate_of_thread);
    });
  }
  EXPECT_LE(gates.size(), 1U);
}

TEST(Fork, LeavesTheChildAContextThatOtherThreadsWereUsing) {
#ifdef CONGRU_SANITIZED
  GTEST_SKIP() << "the sanitizers' own allocators can be left locked";
#endif
  Context context;
  const auto use = [&](int i) {
    (void)context.pin(num(i % 50));
    (void)Context().make<Num>(1.0);
    context.collect();
    return find_type("test.Num") && context.intern(num(i)) == context.intern(num(i));
  };
  std::atomic<bool> is_done = false;
  const std::shared_ptr<std::thread> busy(new std::thread([&] {
                                            for (int i = 0; !is_done; ++i) use(i);
                                          }),
                                          [&](std::thread* thread) {
                                            is_done = true;
                                            thread->join();
                                            delete thread;
                                          });
  for (int i = 0; i < 100; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(use(i) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

enum class Colour : std::int8_t { red = -1, green };
struct Extent {
  Array<std::int16_t> sizes;
  std::optional<float> scale;
  CONGRU_FIELDS(sizes, scale);
};
struct Keyed : Expr {
  String name;
  Ref<Expr> child;
  std::int64_t number = 3;
  Colour colour = Colour::red;
  Extent extent;
  std::string note;
  CONGRU_NODE("test.Keyed", name, child, number, colour, extent, ignored(note));
  void check() const {
    if (number < 0) throw Error("negative");
  }
};
struct Swapped : Expr {
  int first, second;
  CONGRU_NODE("test.Swapped", second, first);
};
struct Strided : Expr {
  int size = 0;
  int stride = size;
  CONGRU_NODE("test.Strided", size, stride);
};
struct Shifted : Expr {
  int value;
  CONGRU_NODE("test.Shifted", value);
  void canonicalize() { ++value; }
};

TEST(Property, EveryWayOfInterningGivesOneNodeForEachValue) {
  Context context;
  Context::Scope scope(context);
  Random random(1);
  const std::array<E, 3> children{nullptr, context.make<Num>(1.0), var("x")};
  Map<std::string, Ref<Keyed>> known;
  for (int round = 0; round < 3000; ++round) {
    const std::string name = random.pick(std::array{"", "a", "a name of some length", "a name of some length."});
    const E child = random.pick(children);
    const int number = random.below(2) + 2;
    const Colour colour = random.pick(std::array{Colour::red, Colour::green});
    const Extent extent{Array<std::int16_t>(random.below(2U), -1),
                        random.pick(std::array<std::optional<float>, 3>{{{}, 0.0F, -0.0F}})};
    const std::string note(random.below(2U), 'n');
    const auto fields = std::tie(name, child, number, colour, extent, note);

    const Ref<Keyed> plain = make<Keyed>(name, child, number, colour, extent, note);
    const std::array<std::function<Ref<Keyed>()>, 4> ways{
        [&] { return context.make<Keyed>(name, child, number, colour, extent, note); },
        [&] { return context.intern(make<Keyed>(name, child, number, colour, extent, note)); },
        [&] { return ref_to(scope.make<Keyed>(name.c_str(), child, number, colour, extent, note)); },
        [&] { return context.make_each<Keyed>(std::vector{fields, fields})[1]; }};
    const Ref<Keyed> node = random.pick(ways)();
    ASSERT_EQ(to_string(node), to_string(plain));
    ASSERT_EQ(node, known.get_or_set(to_string(plain), node));
    // The arguments alone find it, with no node built: neither its long name nor its note is copied.
    const auto key = detail::key_of<Keyed>(node_type<Keyed>(), name, child, number, colour, extent, note);
    const detail::KeyDigest described(node_type<Keyed>(), *node);
    ASSERT_TRUE(key(*node) && key.digest.hash == described.hash && key.digest.bytes == described.bytes);
  }
  EXPECT_EQ(context.make<Keyed>("a"), context.make<Keyed>("a", E(), 3, Colour::red));
  EXPECT_ERROR(context.make<Keyed>("a", E(), -1), "negative");
}

TEST(Context, NeverTakesArgumentsForFieldsThatTheyAreNot) {
  Context context;
  const auto swapped = context.make<Swapped>(1, 2);
  EXPECT_EQ(context.make<Swapped>(2, 1)->first, 2);
  EXPECT_EQ(context.make<Swapped>(1, 2), swapped);
  const auto unstrided = context.make<Strided>(3, 0);
  EXPECT_EQ(context.make<Strided>(3)->stride, 3);
  const auto shifted = context.make<Shifted>(1);
  EXPECT_EQ(context.make<Shifted>(2)->value, 3);
}

TEST(Context, AScopeHoldsWhatItLendsAndNothingElse) {
  Context context;
  {
    Context::Scope scope(context);
    const Num& one = scope.make<Num>(1.0);
    const Add& sum = scope.make<Add>(one, one);
    const Var& x = scope.make<Var>("x");
    const StringAttr& name = StringAttr::get(scope, "name");
    const DenseAttr& tensor = DenseAttr::get(scope, {DType::i8, {2}}, std::array{1, 2});
    (void)context.make<Num>(2.0);
    EXPECT_EQ(context.collect(), 1U);
    EXPECT_TRUE(&scope.make<Add>(one, one) == &sum && sum.lhs.get() == &one && &scope.make<Var>("x") != &x);
    EXPECT_TRUE(x.name == "x" && name.value == "name" && tensor.at<int>(1) == 2);
    EXPECT_EQ(context.make<Add>(num(1), num(1)).get(), &sum);
  }
  EXPECT_EQ(context.collect(), 4U);
}

TEST(Context, MakesEachOfARangeOfTemporaries) {
  Context context;
  const auto names = std::views::iota(0, 12'000) |
                     std::views::transform([](int i) { return "a rather long name " + std::to_string(i % 9000); });
  const Array<Ref<StringAttr>> made = context.make_each<StringAttr>(names);
  EXPECT_TRUE(std::ranges::equal(made, names, {}, [](const Ref<StringAttr>& name) { return name->value; }));
  EXPECT_TRUE(made == context.make_each<StringAttr>(names) && made[9000] == made[0]);
  EXPECT_EQ(context.make_each<Shifted>(std::array{1, 2})[1]->value, 3);
  EXPECT_TRUE(context.make_each<Num>(std::vector<double>()).empty());
}

TEST(Threads, MoreThanHaveGatesOfTheirOwnAgree) {
  constexpr int count = 70;
  Context context;
  std::latch all_inside(count);
  std::array<Array<Ref<Num>>, count> made;
  on_threads(count, [&](int thread) {
    (void)context.make<Num>(0.0);
    all_inside.arrive_and_wait();
    Array<Ref<Num>>& own = made[static_cast<std::size_t>(thread)];
    for (int i = 0; i < 500; ++i) own.push_back(context.make<Num>(1.0 * i));
    if (thread % 16 == 0) context.collect();
  });
  EXPECT_THAT(made, testing::Each(made[0]));
}

}  // namespace
}  // namespace test
