// Containers in a Value are known by their layout.
#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

E call_with(const Value& value) { return make<Call>(Map<String, Value>{{"k", value}}); }

void expect_same(const Value& a, const Value& b) {
  EXPECT_TRUE(a == b && b == a && hash_value(a) == hash_value(b));
  EXPECT_TRUE(structural_equal(call_with(a), call_with(b)) && match(call_with(a), call_with(b)));
  EXPECT_EQ(structural_hash(call_with(a)), structural_hash(call_with(b)));
  EXPECT_EQ(fingerprint(a), fingerprint(b));
}

TEST(Box, TypesWithOneLayoutAreOne) {
  const auto one = make<Num>(1.0);
  expect_same(Array<E>{one}, Array{one});
  expect_same(Array{1L, 2L}, Array{1LL, 2LL});
  expect_same(Array<String>{"a"}, Array<std::string>{"a"});
  expect_same(Map<String, Value>{{"a", Array{1L}}, {"b", 2}}, Map<std::string, Value>{{"b", 2}, {"a", Array{1LL}}});
  EXPECT_FALSE(Value(Array<E>{num(1)}) == Value(Array{one}));
  EXPECT_FALSE(Value(Array{1L}) == Value(Array{2LL}));
  EXPECT_THAT(diff_lines(call_with(Array{1L, 5L}), call_with(Array{1LL, 6LL})),
              testing::ElementsAre(R"(attrs["k"][1]: 5 -> 6)"));
}

TEST(Box, IsReadAsAnyTypeThatHoldsItsElements) {
  const Value terms = Array<E>{num(1)};
  EXPECT_EQ(terms.as<Array<Ref<Num>>>()[0]->value, 1);
  EXPECT_FALSE(terms.is<Array<Ref<Var>>>() || terms.is<Array<long>>() || Value(Array{1}).is<Array<long>>());
}

TEST(Box, DiffSaysWhenOnlyTheElementTypeDiffers) {
  EXPECT_THAT(diff_lines(call_with(Array{1}), call_with(Array{1L})),
              testing::ElementsAre(R"(attrs["k"]: [1] of type [i32] -> [1] of type [i64])"));
}

TEST(Box, ALoadedOneKeepsItsKeysApart) {
  const auto merged = [](const Value& value) {
    return rewrite(load<Value>(save(value)), [one = num(1)](const Num&) { return one; });
  };
  EXPECT_EQ(merged(Set<Ref<Num>>{make<Num>(1.0), make<Num>(2.0)}).as<Set<E>>().size(), 1U);
  EXPECT_ERROR(merged(Map<Ref<Num>, int>{{make<Num>(1.0), 1}, {make<Num>(2.0), 2}}),
               "two keys of a map have become one");
}

TEST(Box, TakesAnyNodeWhicheverTypeItWasMergedInto) {
  const auto y = var("y");
  const E merged = merge_equal(sub(call_with(Array{y}), call_with(Array<E>{y})));
  EXPECT_TRUE(structural_equal(substitute(merged, {{y, num(1)}}).as<Sub>()->rhs, call_with(Array{num(1)})));
}

}  // namespace
}  // namespace test
