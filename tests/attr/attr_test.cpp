#include <numeric>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

TEST(DenseString, KeepsBoundariesAndDetectsSplats) {
  Context context;
  const auto tensor = DenseStringAttr::get(context, {2}, {"ab", "c"});
  EXPECT_NE(tensor, DenseStringAttr::get(context, {2}, {"a", "bc"}));
  EXPECT_EQ(tensor, DenseStringAttr::get(context, {2}, std::vector<std::string>{"ab", "c"}));
  EXPECT_TRUE(std::ranges::equal(tensor->values(), std::array{"ab", "c"}) && !tensor->is_splat());
  EXPECT_EQ(DenseStringAttr::get(context, {3}, {"", "", ""}), DenseStringAttr::get_splat(context, {3}, ""));
  EXPECT_EQ(DenseStringAttr::get(context, {0}, {}), DenseStringAttr::get_splat(context, {0}, "x"));
  EXPECT_EQ(DenseStringAttr::get_splat(context, {1LL << 40U}, "x")->at(12345), "x");
  EXPECT_ERROR(DenseStringAttr::get(context, {2}, {"a"}), "takes 2 values, not 1");
  EXPECT_ERROR(make<DenseStringAttr>(Array<std::int64_t>{3}, tensor->data), "malformed");
}

TEST(StringAttr, HasAnOptionalTypeAndKnowsALaterDialect) {
  Context context;
  const auto name = StringAttr::get(context, "llvm.noalias");
  EXPECT_EQ(name, StringAttr::get(context, std::string("llvm.noalias")));
  EXPECT_NE(name, StringAttr::get(context, "llvm.noalias", TypeAttr::get(context, {DType::i8, {}})));
  EXPECT_EQ(name->dialect(context), nullptr);
  Dialect::get(context, "llvm");
  Dialect::get(context, "ai.onnx");
  Dialect::get(context, "ai.onnx.ml");
  context.collect();
  EXPECT_EQ(name->dialect(context)->name, "llvm");
  EXPECT_EQ(StringAttr::get(context, "ai.onnx.ml.ZipMap")->dialect(context)->name, "ai.onnx.ml");
  for (const char* text : {"llvm", ".llvm", "llvmx.y", ""})
    EXPECT_EQ(StringAttr::get(context, text)->dialect(context), nullptr);
}

TEST(DistinctAttr, IsEqualOnlyToItselfAndOutlivesItsThread) {
  Context context;
  const auto name = StringAttr::get(context, "scope");
  Ref<DistinctAttr> first;
  on_threads(1, [&](int) { first = DistinctAttr::create(name); });
  const auto second = DistinctAttr::create(name);
  EXPECT_TRUE(first->referenced == name && !structural_equal(first, second) && context.intern(first) == first);
  EXPECT_EQ(
      to_string(Array<Ref<>>{second, first, second}),
      R"([%0=congru.DistinctAttr(referenced=%1=congru.StringAttr(value="scope", type=null)), %2=congru.DistinctAttr(referenced=%1), %0])");
  EXPECT_EQ(save(Array<Ref<>>{first, second}), save(Array<Ref<>>{second, first}));
}

TEST(SmallAttrs, HaveOneFormForEachValue) {
  Context context;
  const Ref<Attr> yes = BoolAttr::get(context, true);
  const Ref<Attr> one = IntegerAttr::get(context, DType::i8, 1);
  EXPECT_NE(one, IntegerAttr::get(context, DType::u8, 1));
  EXPECT_EQ(IntegerAttr::get(context, DType::u64, ~std::uint64_t{0})->value, -1);
  EXPECT_EQ(FloatAttr::get(context, DType::f32, 0.1), FloatAttr::get(context, DType::f32, 0.1F));
  EXPECT_NE(FloatAttr::get(context, DType::f16, 0.0), FloatAttr::get(context, DType::f16, -0.0));
  EXPECT_NE(ArrayAttr::get(context, {yes, one}), ArrayAttr::get(context, {one, yes}));
  EXPECT_EQ(DictionaryAttr::get(context, {{"b", yes}, {"a", one}}),
            DictionaryAttr::get(context, {{"a", one}, {"b", yes}}));
  EXPECT_ERROR(IntegerAttr::get(context, DType::i8, 128), "128 does not fit i8");
  EXPECT_ERROR(IntegerAttr::get(context, DType::u64, -1), "does not fit");
  EXPECT_ERROR(IntegerAttr::get(context, DType::f32, 1), "not an integer type");
  EXPECT_ERROR(FloatAttr::get(context, DType::i32, 1), "not a float type");
  EXPECT_ERROR(TypeAttr::get(context, {DType::f32, {-1}}), "negative");
}

struct Fraction : Attr {
  int numerator = 0, denominator = 1;
  CONGRU_NODE("test.Fraction", numerator, denominator);

  void canonicalize() {
    const int divisor = std::gcd(numerator, denominator);
    numerator /= divisor;
    denominator /= divisor;
  }
};

TEST(UserAttr, IsCanonicalisedBeforeLookup) {
  Context context;
  EXPECT_EQ(context.make<Fraction>(2, 4), context.make<Fraction>(3, 6));
  EXPECT_EQ(context.stats().objects, 1U);
}

TEST(Attrs, AllGoThroughStructure) {
  Context context;
  std::vector<int> ramp(1000);
  std::iota(ramp.begin(), ramp.end(), 0);
  const Array<Ref<Attr>> all{BoolAttr::get(context, true),
                             IntegerAttr::get(context, signed_int(3), -4),
                             FloatAttr::get(context, DType::bf16, 1.5),
                             TypeAttr::get(context, {DType::string, {2}}),
                             StringAttr::get(context, "s"),
                             ArrayAttr::get(context, {nullptr}),
                             DictionaryAttr::get(context, {{"k", context.make<Fraction>(1, 2)}}),
                             DenseStringAttr::get(context, {2}, {"a", "b"}),
                             DenseAttr::get(context, {DType::i16, {1000}}, ramp)};
  Set<Fingerprint> fingerprints;
  for (const Ref<Attr>& attr : all) {
    EXPECT_EQ(context.intern(load<Attr>(save(attr))), attr);
    EXPECT_TRUE(fingerprints.insert(fingerprint(attr)));
    EXPECT_EQ(diff(attr, all[0]).empty(), attr == all[0]);
  }
  EXPECT_EQ(to_string(all.back()), "i16[1000]{0, 1, 2, 3, 4, 5, 6, 7, ...}");
}

TEST(Attr, TensorsPrintAndDifferAsValues) {
  Context context;
  const auto pair = DenseAttr::get(context, {DType::f32, {2}}, {0.1, -2.0});
  EXPECT_EQ(to_string(pair), "f32[2]{0.1, -2.0}");
  EXPECT_EQ(to_string(DenseAttr::get_splat(context, {DType::i4, {3, 3}}, -1)), "i4[3,3]{all -1}");
  EXPECT_EQ(to_string(DenseAttr::get_splat(context, {DType::boolean, {}}, true)), "bool[]{true}");
  EXPECT_EQ(to_string(DenseAttr::get_splat(context, {DType::f64, {0}}, 1)), "f64[0]{}");
  EXPECT_EQ(to_string(DenseAttr::get_splat(context, {DType::complex64, {1}}, std::complex(1.0, -0.5))),
            "complex64[1]{1.0-0.5i}");
  EXPECT_EQ(to_string(DenseStringAttr::get(context, {2}, {"a", "\n"})), R"(string[2]{"a", "\n"})");
  EXPECT_EQ(diff(pair, DenseAttr::get(context, {DType::f32, {2}}, {0.1, 3.0})).at(0).str(),
            "data: f32[2]{0.1, -2.0} -> f32[2]{0.1, 3.0}");
  const std::vector<std::byte> long_payload(40, std::byte{0xAB});
  EXPECT_THAT(to_string(Bytes::copy(long_payload), 100), testing::MatchesRegex(R"(<(ab){32}\.\.\. 40 bytes>)"));
}

}  // namespace
}  // namespace test
