#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

TEST(Value, HoldsEachKindAndKeepsThemApart) {
  const E node = num(1);
  const std::vector<Value> values{nullptr, true, 1, 1.0, "1", node, Array<int>{1}};
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(values[i].kind(), static_cast<Value::Kind>(i));
    for (std::size_t j = 0; j < values.size(); ++j) EXPECT_EQ(values[i] == values[j], i == j);
  }
  EXPECT_EQ(values[5].as<Ref<Num>>(), node);
  EXPECT_EQ(values[6].as<Array<int>>()[0], 1);
  EXPECT_NE(Value(0.0), Value(-0.0));
  EXPECT_NE(Value(num(1)), Value(num(1)));
  EXPECT_TRUE(Value(E()).is_none());
}

TEST(Value, CastsAreChecked) {
  EXPECT_EQ(Value(300).get<std::uint8_t>(), std::nullopt);
  EXPECT_EQ(Value(-1).get<std::uint64_t>(), std::nullopt);
  EXPECT_EQ(Value(0.1).get<float>(), std::nullopt);
  EXPECT_EQ(Value(0.5).as<float>(), 0.5F);
  EXPECT_EQ(Value("text").as<std::string>(), "text");
  EXPECT_ERROR(Value(4294967301).as<int>(), "cannot read a Value as int: it holds the i64 4294967301");
  EXPECT_ERROR(Value(num(1)).as<Ref<Add>>(), "it holds a test.Num");
  EXPECT_ERROR(Value(Array<int>{1}).as<Ref<>>(), "cannot read");
  EXPECT_ERROR(Value(~std::uint64_t{0}), "18446744073709551615 does not fit");
}

TEST(Value, NestsAndPrints) {
  const Map<String, Value> a{{"pads", Array<Value>{1, 2.0, "x"}},
                             {"sub", Map<String, Value>{{"on", true}, {"off", nullptr}}}};
  const Map<String, Value> b{{"sub", Map<String, Value>{{"off", nullptr}, {"on", true}}},
                             {"pads", Array<Value>{1, 2.0, "x"}}};
  EXPECT_EQ(a, b);
  EXPECT_EQ(hash_value(Value(a)), hash_value(Value(b)));
  EXPECT_EQ(streamed(a), R"({"pads": [1, 2.0, "x"], "sub": {"on": true, "off": none}})");
  EXPECT_EQ((Map<Value, int>{{a, 1}, {2, 2}}.at(b)), 1);
}

TEST(Value, AContainerStoredInItselfMakesNoCycle) {
  const E node = num(1);
  {
    Array<Value> list{node};
    list.push_back(list);
    EXPECT_EQ(list[1].as<Array<Value>>().size(), 1U);
    Map<String, Value> map{{"node", node}};
    map.set("node", map);
  }
  EXPECT_EQ(node.use_count(), 1U);
}

TEST(Value, DeepAndSharedNestsCompare) {
  const auto nest = [](int depth, int width, Value value) {
    for (int i = 0; i < depth; ++i) value = Array<Value>(static_cast<std::size_t>(width), value);
    return value;
  };
  on_small_stack([&] {
    EXPECT_TRUE(nest(great_depth, 1, 7) == nest(great_depth, 1, 7));
    EXPECT_FALSE(nest(1000, 1, num(1)) == nest(1000, 1, num(1)));
    EXPECT_TRUE(nest(200, 2, 7) == nest(200, 2, 7));
  });
}

}  // namespace
}  // namespace test
