// Fingerprints and saved IR: what users keep.
#include <congru/reflect.hpp>

#include "structure/stored/saved_format.hpp"
#include "support/checks.hpp"
#include "support/faults.hpp"
#include "support/language.hpp"

namespace test {
namespace {

E sample() {
  const auto x = var("x");
  const E token = make<Token>();
  const Map<String, Value> attrs{{"n", -2}, {"list", Array<Value>{true, "s"}}};
  return fn({x}, seq({add(x, num(-0.0)), token, make<Call>(attrs), token}));
}

// tests/cli/test_fingerprint_spec.py derives these from the text of docs/formats.md.
TEST(Fingerprint, IsPinned) {
  Context context;
  EXPECT_EQ(fingerprint(sample()).hex(), "6d2e72464ebfe862cdf6bc7ce80fe495f9c1b1282ffc0b8acb5a31f53f039f41");
  EXPECT_EQ(fingerprint(DenseAttr::get(context, {DType::u8, {2}}, {1, 2})).hex(),
            "7355c3f8aaecf2f1528b8bed66bf343cff43ee4e689635fc3b575c9cbbad4f32");
}

TEST(Fingerprint, NeedsFreeVariablesInOrder) {
  const auto x = var("x");
  const auto y = var("y");
  EXPECT_EQ(fingerprint(sub(x, y), {x, y}), fingerprint(sub(y, x), {y, x}));
  EXPECT_NE(fingerprint(sub(x, y), {x, y}), fingerprint(sub(y, x), {x, y}));
  EXPECT_ERROR(fingerprint(sub(x, y), {x}), R"(the free variable test.Var(name="y", type=null) is not listed)");
  EXPECT_ERROR(fingerprint(x, {num(1)}), "only variables");
}

TEST(Fingerprint, NumbersDistinctNodesByAppearance) {
  const E a = make<Token>();
  const E b = make<Token>();
  EXPECT_EQ(fingerprint(seq({a, b, a})), fingerprint(seq({b, a, b})));
  EXPECT_NE(fingerprint(seq({a, b, a})), fingerprint(seq({a, b, b})));
  EXPECT_NE(fingerprint(add(a, b)), fingerprint(add(a, a)));
  EXPECT_EQ(fingerprint(add(seq({a}), sub(b, a))), fingerprint(add(sub(b, a), seq({a}))));
  EXPECT_EQ(fingerprint(seq({a, add(a, b)})), fingerprint(seq({a, add(b, a)})));
}

/// Sums and bags over a few distinct nodes. `shape` fixes the term, and `order` only how it is laid out.
E tied_term(Random shape, Random order) {
  std::vector<E> terms(2 + shape.below(5U));
  for (E& token : terms) token = make<Token>();
  Array<E> roots;
  for (int i = 0; i < 8; ++i) {
    std::array operands{shape.pick(terms), shape.pick(terms)};
    const bool commutes = !shape.one_in(4);
    if (commutes) std::ranges::shuffle(operands, order.engine());
    const auto build = [&] { return commutes ? add(operands[0], operands[1]) : sub(operands[0], operands[1]); };
    if (shape.one_in(2)) terms.push_back(build());
    const E root = order.one_in(2) ? build() : merge_equal(build());
    roots = order.one_in(2) ? concat(roots, Array{root}) : concat(Array{root}, roots);
  }
  return bag(roots);
}

TEST(Fingerprint, CanOrderTiesByUse) {
  const auto by_use = [](const E& term) { return fingerprint(term, {}, TensorContents::included, Ties::by_use); };
  int needed = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    const E a = tied_term(Random(seed), Random(1));
    const E b = tied_term(Random(seed), Random(2));
    ASSERT_EQ(by_use(a), by_use(b)) << a << '\n' << b;
    needed += fingerprint(a) != fingerprint(b) ? 1 : 0;
  }
  EXPECT_GT(needed, 100);
  const E r = make<Token>();
  const E s = make<Token>();
  EXPECT_EQ(by_use(seq({add(r, s), mul(s, r)})), fingerprint(seq({add(r, s), mul(s, r)})));
  EXPECT_NE(by_use(seq({add(r, s), r, r})), by_use(seq({add(r, s), r, s})));
}

TEST(Fingerprint, LeavesOutAnImpliedFieldThatEqualitySees) {
  const auto declare = [](const char* line) -> const NodeType& {
    return reflect::TypeBuilder("test.Versioned").field<int>("code").field<int>("version").line(line).declare_again();
  };
  const NodeType& old = reflect::TypeBuilder("test.Versioned").field<int>("code").line("code").declare_again();
  const Fingerprint stored = fingerprint(reflect::make(old, {{"code", 7}}));
  const NodeType& type = declare("code, implied(version)");
  const Ref<> first = reflect::make(type, {{"code", 7}, {"version", 1}});
  const Ref<> second = reflect::make(type, {{"code", 7}, {"version", 2}});
  EXPECT_FALSE(structural_equal(first, second));
  EXPECT_TRUE(structural_equal(load(save(second)), second));
  EXPECT_EQ(fingerprint(first), stored);
  EXPECT_EQ(fingerprint(second), stored);
  EXPECT_ERROR(declare("code, implied(ignored(version))"), "is in implied()");
}

TEST(Fingerprint, CanLeaveOutTensorContents) {
  Context context;
  const auto shape_only = [](const Ref<>& tensor) { return fingerprint(tensor, {}, TensorContents::left_out); };
  const auto varied = DenseAttr::get(context, {DType::f32, {2}}, {1, 2});
  const auto splat = DenseAttr::get(context, {DType::f32, {2}}, {3, 3});
  EXPECT_EQ(shape_only(varied), shape_only(splat));
  EXPECT_NE(shape_only(varied), shape_only(varied->reshape(context, {1, 2})));
  EXPECT_NE(fingerprint(varied), fingerprint(splat));
}

TEST(Save, KeepsSharingIdentityIgnoredFieldsAndBits) {
  const E term = seq({sample(), make<Num>(std::bit_cast<double>(0x7FF0000000000123U), 9)});
  const E loaded = load<Expr>(save(term));
  EXPECT_EQ(to_string(loaded), to_string(term));
  EXPECT_THAT(to_string(loaded), testing::HasSubstr("value=nan(0x7ff0000000000123), line=9"));
  EXPECT_EQ(save(loaded), save(term));
  EXPECT_EQ(load(save(E())), nullptr);
  EXPECT_EQ(load<Array<String>>(save(Array<String>{"a", "", "a"})), (Array<String>{"a", "", "a"}));
}

TEST(Save, VersionOneStillLoads) {
  constexpr std::string_view digits =
      "636f6e6772754952010000000000000047b947cd775c3fa20502000000000000dd010000000000000a2c0a08746573742e56617210011a"
      "1e7b69676e6f726564206e616d653a737472696e672c747970653a7265667d0a2a0a08746573742e4e756d10001a1c7b76616c75653a66"
      "36342c69676e6f726564206c696e653a6933327d0a370a08746573742e41646410001a297b636f6d6d75746174697665206c68733a7265"
      "662c636f6d6d75746174697665207268733a7265667d0a1b0a0a746573742e546f6b656e10021a0b7b696e6e65723a7265667d0a5c0a30"
      "636f6e6772752e426f787b6974656d733a5b287b7d7c626f6f6c7c6936347c6636347c737472696e677c726566295d7d10041a267b6974"
      "656d733a5b287b7d7c626f6f6c7c6936347c6636347c737472696e677c726566295d7d0a3e0a09746573742e43616c6c10001a2f7b6174"
      "7472733a3c7b737472696e672c287b7d7c626f6f6c7c6936347c6636347c737472696e677c726566297d3e7d0a1b0a08746573742e5365"
      "7110001a0d7b6974656d733a5b7265665d7d0a2b0a07746573742e466e10001a1e7b62696e64733120706172616d733a5b7265665d2c62"
      "6f64793a7265667d12017812017312016e12046c69737420082a03726566322d0000000180808080808080808001000202010300040201"
      "01040105020202030305010604040301030701070101";
  std::string saved;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    saved += static_cast<char>(std::stoi(std::string(digits.substr(i, 2)), nullptr, 16));
  EXPECT_EQ(to_string(load(saved)), to_string(sample()));
}

TEST(Save, TensorsAreAlignedAndStayInAMappedFile) {
  Context context;
  const Array<Ref<DenseAttr>> tensors{DenseAttr::get(context, {DType::u8, {3}}, {1, 2, 3}),
                                      DenseAttr::get(context, {DType::f32, {2}}, {1, 2})};
  const std::string saved = save(tensors);
  const Bytes file = Bytes::copy(std::as_bytes(std::span(saved)));
  const auto loaded = load<Array<Ref<DenseAttr>>>(file);
  EXPECT_TRUE(structural_equal(loaded, tensors));
  for (const auto& tensor : loaded) {
    const std::ptrdiff_t offset = tensor->data.data() - file.data();
    EXPECT_TRUE(offset > 0 && offset < std::ssize(saved) && offset % 64 == 0);
  }
}

/// Damage that the checksum does not give away.
std::string resealed(std::string saved) {
  const std::uint64_t checksum = detail::saved::checksum(Bytes::borrow(std::as_bytes(std::span(saved))));
  std::memcpy(saved.data() + offsetof(detail::saved::Header, checksum), &checksum, sizeof checksum);
  return saved;
}

std::string replaced(std::string saved, std::string_view from, std::string_view to) {
  return resealed(saved.replace(saved.rfind(from), from.size(), to));
}

TEST(Load, NamesWhatIsWrong) {
  const std::string saved = save(sub(num(0), nullptr));
  std::string newer = saved;
  newer[offsetof(detail::saved::Header, version)] = 3;
  EXPECT_ERROR(load(newer), "format version 3, from a newer congru");
  EXPECT_ERROR(load("<html>"), "not saved IR");
  EXPECT_ERROR(load(saved + "x"), "more bytes follow");
  EXPECT_ERROR(load(replaced(saved, "test.Sub", "test.Zub")), R"("test.Zub", which this program does not declare)");
  EXPECT_ERROR(load(replaced(saved, "value:f64", "value:i64")),
               "test.Num.value was saved as i64, but is declared as f64");
  EXPECT_ERROR(load(replaced(saved, {"\1\1\0\1", 4}, {"\1\2\0\1", 4})), "as in a cycle");
  EXPECT_ERROR(load<Num>(saved), "expected test::Num, found test.Sub");
  EXPECT_ERROR(load<Array<int>>(saved), "its root was saved as ref, but is declared as [i32]");
}

TEST(Load, RefusesEveryCutAndFlippedBit) {
  const std::string saved = save(sample());
  for (std::size_t i = 0; i < saved.size(); ++i) {
    EXPECT_ERROR(load(saved.substr(0, i)), "cut off");
    std::string damaged = saved;
    damaged[i] = static_cast<char>(damaged[i] ^ 1 << i % 8);
    EXPECT_ERROR(load(damaged), "cannot load IR");
  }
}

TEST(Load, CraftedInputTakesMemoryInProportionToItsSize) {
  Context context;
  const std::string saved = save(Array<Ref<>>{sample(), DenseStringAttr::get(context, {2}, {"a", "bc"}),
                                              DenseAttr::get(context, {DType::i4, {3}}, {1, 2, 3})});
  Random random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = saved;
    damaged[saved.size() - 1 - random.below(260U)] = static_cast<char>(random.one_in(3) ? 0xFF : random.below(12));
    const std::size_t before = allocated_bytes;
    refused += error_of([&] { (void)load<Array<Ref<>>>(resealed(damaged)); }) != "(no error)" ? 1 : 0;
    ASSERT_LT(allocated_bytes - before, 200 * saved.size());
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace test
