#include <map>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using testing::ElementsAre;

void expect_equal(const E& a, const E& b) {
  EXPECT_TRUE(structural_equal(a, b)) << a << "\n" << b;
  EXPECT_EQ(structural_hash(a), structural_hash(b));
}

TEST(Equal, DisregardsIgnoredFieldsOrderAndBoundNames) {
  const auto x = var("x");
  const auto y = var("y");
  expect_equal(make<Num>(1.0, 10), make<Num>(1.0, 20));
  expect_equal(add(x, num(1)), add(num(1), x));
  expect_equal(bag({x, y, x}), bag({y, x, x}));
  expect_equal(fn({x, y}, sub(x, y)), fn({y, x}, sub(y, x)));
  expect_equal(fn({x}, fn({x}, x)), fn({x}, fn({y}, y)));
  expect_equal(make<Call>(Map<String, Value>{{"a", 1}, {"b", x}}), make<Call>(Map<String, Value>{{"b", x}, {"a", 1}}));
  expect_equal(nullptr, nullptr);
  expect_equal(num(std::nan("")), num(std::nan("")));
}

TEST(Equal, KeepsApartWhatDiffers) {
  const auto x = var("x");
  const auto y = var("y");
  const E shared = sub(x, y);
  EXPECT_FALSE(structural_equal(fn({x, y}, shared), fn({y, x}, shared)));
  EXPECT_FALSE(structural_equal(fn({x}, shared), fn({y}, shared)));
  EXPECT_FALSE(structural_equal(make<Let>(x, x, x), make<Let>(y, y, y)));
  EXPECT_FALSE(structural_equal(fn({x}, fn({y}, x)), fn({x}, fn({x}, x))));
  EXPECT_FALSE(structural_equal(fn({make<Var>("x", num(1))}, num(0)), fn({make<Var>("x", num(2))}, num(0))));
  EXPECT_FALSE(structural_equal(bag({x, x, y}), bag({x, y, y})));
  EXPECT_FALSE(structural_equal(num(0.0), num(-0.0)));
  EXPECT_FALSE(structural_equal(x, var("x")));
  EXPECT_FALSE(structural_equal(make<Token>(), make<Token>()));
  EXPECT_FALSE(structural_equal(x, E()));
}

TEST(Equal, PairsFreeVariablesOnRequest) {
  const auto x = var("x");
  const auto y = var("y");
  EXPECT_TRUE(structural_equal(sub(x, y), sub(y, x), {{x, y}, {y, x}}));
  EXPECT_FALSE(structural_equal(sub(x, y), sub(x, y), {{x, y}, {y, x}}));
  EXPECT_FALSE(structural_equal(sub(x, x), sub(y, x), {{x, y}}));
  EXPECT_ERROR(structural_equal(x, y, {{x, num(1)}}), "only variables");
}

TEST(Equal, TriesBothPairingsWhenHashesTie) {
  const auto x = var("x");
  const auto y = var("y");
  expect_equal(fn({x, y}, add(sub(x, y), sub(y, x))), fn({x, y}, add(sub(y, x), sub(x, y))));
}

TEST(Equal, ALargeBagOfBoundVariablesIsNotQuadratic) {
  Array<Ref<Var>> params;
  std::vector<E> items;
  for (int i = 0; i < great_depth / 10; ++i) {
    params.push_back(var("v"));
    items.push_back(sub(params.back(), num(1)));
  }
  const E ordered = fn(params, bag(Array<E>(items)));
  std::ranges::shuffle(items, Random(1).engine());
  EXPECT_TRUE(structural_equal(ordered, fn(params, bag(Array<E>(items)))));
  items[0] = items[1];
  EXPECT_EQ(diff(ordered, fn(params, bag(Array<E>(items)))).size(), 1U);
}

struct Int : Expr {
  std::int64_t value = 0;
  CONGRU_NODE("test.Int", value);
};

TEST(StructuralHash, IsWellMixed) {
  const E a = var("a");
  const E b = var("b");
  const E c = var("c");
  const E d = var("d");
  EXPECT_NE(structural_hash(add(mul(a, b), mul(c, d))), structural_hash(add(mul(a, c), mul(b, d))));
  EXPECT_NE(structural_hash(make<Int>(0)), structural_hash(make<Int>(std::int64_t{1} << 32U)));
  Set<std::uint64_t> hashes;
  for (int i = 0; i < 200; ++i) {
    for (int j = 0; j <= i; ++j) {
      ASSERT_TRUE(hashes.insert(structural_hash(add(make<Int>(i), make<Int>(j)))));
      ASSERT_TRUE(hashes.insert(structural_hash(Set<int>{i, j, -1})));
    }
  }
}

TEST(StructuralMap, ComparesKeysAndValuesByStructure) {
  const auto x = var("x");
  StructuralMap<E, E> a{{add(x, num(1)), num(2)}, {nullptr, nullptr}};
  const StructuralMap<E, E> b{{nullptr, nullptr}, {add(num(1), x), num(2)}};
  EXPECT_TRUE(a == b && hash_value(a) == hash_value(b));
  a.set(add(num(1), x), num(3));
  EXPECT_TRUE(a.size() == 2 && a != b);
  EXPECT_EQ((StructuralSet<E>{num(1), num(1), num(2)}), (StructuralSet<E>{num(2), num(1)}));
}

enum class Colour : std::int8_t { red = -1, green };
std::string_view to_string(Colour colour) { return colour == Colour::red ? "red" : "green"; }

struct Range {
  E low, high;
  String note;
  CONGRU_FIELDS(commutative(low, high), ignored(note));
};

struct Everything : Expr {
  bool flag = false;
  std::uint16_t small = 0;
  float real = 0;
  Colour colour = Colour::red;
  std::string text;
  std::optional<Range> range;
  std::variant<std::monostate, int, E> choice;
  std::tuple<int, std::pair<String, E>> tuple;
  std::array<std::int64_t, 2> shape{};
  std::vector<Range> ranges{Range{}};
  Set<E> set;
  std::map<std::string, Array<int>> map;
  Value value;
  Bytes bytes;
  E child;
  CONGRU_NODE("test.Everything", flag, small, real, colour, text, range, choice, tuple, shape, ranges, set, map, value,
              bytes, child);
};

TEST(Fields, EveryKindCountsPrintsAndIsSaved) {
  const std::vector<std::pair<std::string, void (*)(Everything&)>> edits{
      {"flag: false -> true", [](Everything& e) { e.flag = true; }},
      {"small: 0 -> 65535", [](Everything& e) { e.small = 65535; }},
      {"real: 0.0 -> -0.0", [](Everything& e) { e.real = -0.0F; }},
      {"colour: red -> green", [](Everything& e) { e.colour = Colour::green; }},
      {R"(text: "" -> "a\n")", [](Everything& e) { e.text = "a\n"; }},
      {R"(range: none -> (low=null, high=null))", [](Everything& e) { e.range.emplace(); }},
      {"choice: none -> test.Num(value=1.0)", [](Everything& e) { e.choice = num(1); }},
      {R"(tuple[1][0]: "" -> "b")", [](Everything& e) { std::get<1>(e.tuple).first = "b"; }},
      {"shape[1]: 0 -> -9223372036854775807", [](Everything& e) { e.shape[1] = -0x7FFFFFFFFFFFFFFF; }},
      {R"(ranges[0]: removed (low=null, high=null))", [](Everything& e) { e.ranges.clear(); }},
      {"set: added null", [](Everything& e) { e.set.insert(nullptr); }},
      {R"(map["k"]: added [1, 2])", [](Everything& e) { e.map["k"] = {1, 2}; }},
      {"value: none -> [1.5]", [](Everything& e) { e.value = Array<float>{1.5F}; }},
      {"bytes: <> -> <6100>", [](Everything& e) { e.bytes = Bytes::borrow(std::as_bytes(std::span("a"))); }},
      {"child: null -> test.Num(value=5.0)", [](Everything& e) { e.child = num(5); }}};
  const Ref<Everything> plain = make<Everything>();
  ASSERT_EQ(edits.size(), node_type<Everything>().fields.parts.size());
  Context context;
  for (const auto& [line, edit] : edits) {
    const Ref<Everything> changed = modified(*plain, edit);
    EXPECT_THAT(diff_lines(plain, changed), ElementsAre(line));
    EXPECT_NE(structural_hash(plain), structural_hash(changed)) << line;
    EXPECT_NE(fingerprint(plain), fingerprint(changed)) << line;
    EXPECT_NE(context.intern(plain), context.intern(changed)) << line;
    EXPECT_EQ(context.intern(load<Everything>(save(changed))), context.intern(changed)) << line;
  }
}

TEST(Fields, RewriteReachesNodesInEveryKind) {
  const auto filled = [](const E& e) {
    return modified(*make<Everything>(), [&](Everything& copy) {
      copy.range = Range{e, nullptr, "note"};
      copy.choice = copy.child = copy.ranges[0].high = std::get<1>(copy.tuple).second = e;
      copy.set = {e};
      copy.value = Map<String, Value>{{"k", Array<Value>{e}}};
    });
  };
  expect_equal(rewrite(filled(num(1)), [](const Num& n) { return num(n.value + 1); }), filled(num(2)));
}

}  // namespace
}  // namespace test
