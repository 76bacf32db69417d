#include <unordered_set>

#include "support/checks.hpp"
#include "support/faults.hpp"
#include "support/language.hpp"

namespace test {
namespace {

struct Located : Expr {
  int line = 0;
};
struct Interval : Located {
  int low = 0, high = 100;
  CONGRU_NODE("test.Interval", ignored(line), low, high);

  void canonicalize() {
    if (low > high) std::swap(low, high);
  }
  void check() const {
    if (low < 0) throw Error("an interval cannot be negative");
  }
};

TEST(Node, HandlesAndValuesAreKeysOfStandardTables) {
  const E one = num(1);
  EXPECT_EQ((std::unordered_set<E>{one, one, num(1)}.size()), 2U);
  EXPECT_EQ((std::unordered_set<String>{"a", "a", "b"}.size()), 2U);
  EXPECT_EQ((std::unordered_set<Value>{1, 1, 1.0}.size()), 2U);
  EXPECT_EQ((std::unordered_set{fingerprint(one), fingerprint(num(1))}.size()), 1U);
}

TEST(Ref, CountsHandlesAndComparesByIdentity) {
  E a = num(1);
  const Ref<> b = a;
  EXPECT_EQ(b.use_count(), 2U);
  EXPECT_EQ(a, b);
  EXPECT_NE(a, num(1));
  EXPECT_EQ(ref_to(*a), a);
  a = nullptr;
  EXPECT_EQ(b.use_count(), 1U);
  EXPECT_ERROR(*a, "null");
  EXPECT_ERROR(ref_to(Num{}), "make()");
}

TEST(Ref, CastsToTypesAndUndeclaredBases) {
  const Ref<> node = make<Interval>();
  EXPECT_TRUE(node.as<Interval>() && node.as<Located>() && node.as<Expr>() && node.as<Node>());
  EXPECT_FALSE(node.as<Num>() || node.as<Attr>() || E().as<Num>());
  EXPECT_EQ(cast<Expr>(node), node);
  EXPECT_ERROR(cast<Num>(node), "expected test::Num, found test.Interval");
}

TEST(Node, TakesBaseFieldsFirstAndRunsItsHooks) {
  const Ref<Interval> interval = make<Interval>(7, 9, 3);
  EXPECT_EQ(to_string(interval), "test.Interval(line=7, low=3, high=9)");
  EXPECT_EQ(make<Interval>(7, 1)->high, 100);
  EXPECT_EQ(modified(*interval, [](Interval& copy) { copy.low = 20; })->low, 9);
  EXPECT_ERROR(make<Interval>(0, 1, -1), "negative");
  EXPECT_ERROR(modified(*interval, [](Interval& copy) { copy.low = -1; }), "negative");
}

struct BindsAnything : Expr {
  E variable, body;
  CONGRU_NODE("test.BindsAnything", binds(variable, body));
};

TEST(Node, BindsOnlyVariables) {
  EXPECT_ERROR(make<BindsAnything>(num(1), num(2)), "field 'variable' must bind a variable, not test.Num");
  EXPECT_ERROR(fn({nullptr}, num(1)), "not null");
}

TEST(Node, CopiesWhatItWasLent) {
  std::string text = "borrowed";
  const Ref<Var> named = make<Var>(BorrowedString(text));
  text.assign(text.size(), '?');
  EXPECT_EQ(named->name, "borrowed");
}

TEST(Node, LeaksNothingWhenAnAllocationFails) {
  const E leaf = num(1);
  for (int nth = 1; !survives_fault(nth, [&] { (void)seq({leaf, add(leaf, leaf)}); }); ++nth)
    EXPECT_EQ(leaf.use_count(), 1U);
}

struct First : Node {
  CONGRU_NODE("test.Twice");
};
struct Second : Node {
  int field = 0;
  CONGRU_NODE("test.Twice", field);
};

TEST(Registry, RejectsTwoDeclarationsOfOneName) {
  EXPECT_TRUE(make<First>());
  EXPECT_ERROR(make<Second>(), "node type 'test.Twice' is declared twice");
}

struct NeverMade : Node {
  std::optional<std::pair<String, Ref<>>> field;
  CONGRU_NODE("test.NeverMade", ignored(field));
};

TEST(Registry, KnowsATypeThatNothingHasMade) {
  ASSERT_NE(find_type("test.NeverMade"), nullptr);
  EXPECT_EQ(signature(find_type("test.NeverMade")->fields), "{ignored field:({}|{string,ref})}");
  EXPECT_EQ(find_type("test.Absent"), nullptr);
}

TEST(Registry, TakesATypeThatIsDescribedAtRunTime) {
  struct Cell : Node {
    std::int64_t word = 0;
  };
  const Cell sample;
  NodeType type{{Kind::record, sizeof(Cell)}, "test.Dynamic"};
  type.fields.add({Kind::signed_integer, 8}, detail::offset_in(&sample, &sample.word)).name = "word";
  type.hooks.create = [](const NodeType&, const Node* from) -> Node* {
    return from ? new Cell(*static_cast<const Cell*>(from)) : new Cell;
  };
  type.hooks.destroy = [](const Node* node) noexcept { delete static_cast<const Cell*>(node); };
  const Ref<> node =
      make_node(register_type(std::move(type)), nullptr, [](Node& cell) { static_cast<Cell&>(cell).word = -4; });
  EXPECT_EQ(to_string(load(save(node))), "test.Dynamic(word=-4)");
}

TEST(String, HoldsAnyBytesAndSharesThem) {
  const String text = std::string("a\0b", 3);
  EXPECT_EQ(text.size(), 3U);
  EXPECT_EQ(String(text).data(), text.data());
  EXPECT_TRUE(text != "a" && "a" < text && String("").empty() && String("x") == std::string("x"));
  EXPECT_EQ(allocations_in([] { EXPECT_STREQ(String("").c_str(), ""); }), 0U);
}

TEST(Text, StaysText) {
  EXPECT_EQ(printable("caf\xC3\xA9 \"q\"\n\x1b[31m\xC2\x9B\xFF\xC0\xAF"), R"(café "q"\n\x1b[31m\xc2\x9b\xff\xc0\xaf)");
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    while (!random.one_in(8)) text += random.one_in(3) ? random.pick("\\\"nx\n") : static_cast<char>(random.below(256));
    const std::string quoted = quote(text);
    ASSERT_EQ(unescape(quoted.substr(1, quoted.size() - 2)), text);
    ASSERT_EQ(printable(quoted), quoted);
  }
  EXPECT_EQ(unescape("\\q"), std::nullopt);
  EXPECT_EQ(unescape("\\x1"), std::nullopt);
}

TEST(Bytes, LargePayloadsCompareAndHashByEveryByte) {
  const std::size_t size = (std::size_t{9} << 20U) + 5;
  const Bytes zeros = Bytes::build(size, [](std::span<std::byte>) {});
  EXPECT_EQ(Bytes::copy(zeros.span()).hash(), zeros.hash());
  EXPECT_TRUE(Bytes::copy(zeros.span()) == zeros && zeros.repeats_every(3));
  for (const std::size_t position : {std::size_t{0}, std::size_t{4097}, std::size_t{1} << 20U, size - 1}) {
    const Bytes other = Bytes::build(size, [&](std::span<std::byte> bytes) { bytes[position] = std::byte{1}; });
    EXPECT_FALSE(other == zeros || other.hash() == zeros.hash() || other.repeats_every(4)) << position;
  }
  EXPECT_ERROR(zeros.slice(size, 1), "outside");
  EXPECT_ERROR(Bytes::map_file("/no/such/file"), "/no/such/file: No such file");
}

}  // namespace
}  // namespace test
