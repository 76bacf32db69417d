#include <congru/attr/dlpack.hpp>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using testing::ElementsAre;

std::vector<int> numbers(Bytes::Span bytes) {
  return to<std::vector<int>>(bytes | std::views::transform([](std::byte b) { return static_cast<int>(b); }));
}

class Dense : public testing::Test {
 protected:
  Ref<DenseAttr> raw(const TensorType& type, const std::vector<std::uint8_t>& bytes) {
    return DenseAttr::get_raw(context, type, std::as_bytes(std::span(bytes)));
  }
  Context context;
};

TEST(Types, HaveWidthsNamesAndCheckedShapes) {
  EXPECT_TRUE(bit_width(signed_int(17)) == 17 && storage_width(signed_int(17)) == 24 &&
              storage_width(unsigned_int(3)) == 3);
  EXPECT_TRUE(storage_width(DType::boolean) == 1 && bit_width(DType::complex128) == 128 &&
              signed_int(32) == DType::i32);
  EXPECT_EQ(to_string(TensorType{unsigned_int(7), {2, 3}}), "u7[2,3]");
  EXPECT_ERROR(signed_int(65), "1 to 64 bits");
  EXPECT_ERROR((TensorType{DType::f32, {2, -1}}.element_count()), "negative dimension");
  EXPECT_ERROR((TensorType{DType::f32, {1LL << 32U, 1LL << 32U}}.element_count()), "too many elements");
  EXPECT_ERROR((TensorType{DType::f32, {1LL << 62U}}.byte_size()), "too many bytes");
  EXPECT_ERROR((TensorType{static_cast<DType>(77), {}}.element_count()), "not an element type");
  EXPECT_EQ((TensorType{DType::f32, {1LL << 62U, 1LL << 62U, 0}}.element_count()), 0U);
}

TEST(Floats, EveryCodeSurvivesARoundTripAndTiesGoToEven) {
  using enum DType;
  // The largest finite values, from ONNX's float8 and float4 pages and the OCP microscaling formats.
  const std::pair<DType, double> formats[] = {
      {f16, 65504},        {bf16, 0x1.FEp127}, {f8e4m3fn, 448}, {f8e4m3fnuz, 240}, {f8e5m2, 57344},
      {f8e5m2fnuz, 57344}, {f8e8m0, 0x1p127},  {f6e2m3, 7.5},   {f6e3m2, 28},      {f4e2m1, 6}};
  for (const auto& [type, expected_largest] : formats) {
    double largest = 0;
    for (std::uint64_t code = 0; code >> bit_width(type) == 0; ++code) {
      const double value = decode_float(type, code);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(decode_float(type, encode_float(type, value)))
                                    : encode_float(type, value) == code)
          << to_string(type) << code;
      if (!std::isfinite(value) || value <= largest) continue;
      if (type != f8e8m0) {
        ASSERT_EQ(encode_float(type, (value + largest) / 2), code & ~std::uint64_t{1}) << to_string(type) << code;
      }
      largest = value;
    }
    EXPECT_EQ(largest, expected_largest);
    EXPECT_ERROR(encode_float(type, largest * 2), "does not fit");
  }
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    const double value = std::ldexp(static_cast<double>(random.below(1LL << 40U)), random.below(250) - 200);
    ASSERT_EQ(encode_float(f32, value), std::bit_cast<std::uint32_t>(static_cast<float>(value)));
  }
}

TEST_F(Dense, AViewFailsOnlyAtAnElementThatDoesNotFit) {
  std::vector<int> numbers(1500, 7);
  numbers[600] = 300;
  numbers[1499] = 9;
  const auto view = DenseAttr::get(context, {DType::i16, {1500}}, numbers)->values<std::uint8_t>();
  static_assert(std::ranges::random_access_range<decltype(view)> && std::ranges::view<std::decay_t<decltype(view)>>);
  auto at = view.begin();
  for (std::size_t i = 0; at != view.end(); ++at, ++i) {
    if (i != 600) {
      ASSERT_EQ(*at, numbers[i]);
    } else {
      EXPECT_ERROR(*at, "300");
    }
  }
  EXPECT_EQ(*--at, 9);
  at -= 512;
  EXPECT_EQ(*at++, 7);
  EXPECT_EQ(at[511], 9);
  EXPECT_EQ(view.end() - at, 512);
  const auto splat = DenseAttr::get_splat(context, {DType::i4, {1500}}, -3);
  EXPECT_EQ(std::ranges::count(splat->values<double>(), -3.0), 1500);
  EXPECT_EQ(std::ranges::count(splat->values<std::complex<float>>(), -3.0F), 1500);
}

TEST_F(Dense, DetectsSplatsAndNamesBothSizes) {
  const auto ones = DenseAttr::get(context, TensorType{DType::f32, {2, 3}}, std::vector<float>(6, 1.0F));
  EXPECT_TRUE(ones->is_splat() && ones->at<float>(4) == 1.0F);
  EXPECT_TRUE(ones->stored_bytes().size() == 4 && ones->expanded_bytes().size() == 24);
  EXPECT_EQ(ones, DenseAttr::get_splat(context, ones->type, 1));
  EXPECT_FALSE(DenseAttr::get(context, {DType::f32, {2}}, {0.0, -0.0})->is_splat());
  const auto huge = DenseAttr::get_splat(context, {DType::f16, {1'000'000, 1'000'000}}, 0.5);
  EXPECT_TRUE(huge->stored_bytes().size() == 2 && huge->values<double>()[999'999'999'999] == 0.5);
  EXPECT_ERROR(ones->at<float>(6), "index 6 is out of range");
}

TEST_F(Dense, ShapesAndTypesCount) {
  using enum DType;
  Set<Ref<>> zeros;
  for (const TensorType& type :
       {TensorType{f32, {}}, {f32, {1}}, {f32, {0}}, {f32, {0, 3}}, {f32, {2, 3}}, {f32, {3, 2}}, {i32, {2, 3}}}) {
    const auto tensor = raw(type, std::vector<std::uint8_t>(type.byte_size()));
    EXPECT_TRUE(zeros.insert(tensor));
    EXPECT_EQ(tensor->is_splat(), tensor->size() != 0);
    EXPECT_EQ(tensor, DenseAttr::get_splat(context, type, 0));
  }
}

TEST_F(Dense, PacksLowBitsFirstAndIgnoresPadding) {
  EXPECT_THAT(numbers(DenseAttr::get(context, {DType::i4, {3}}, {1, 2, 3})->stored_bytes()), ElementsAre(0x21, 0x03));
  EXPECT_EQ(raw({DType::boolean, {3}}, {0x07}), raw({DType::boolean, {3}}, {0x0F}));
  EXPECT_EQ(raw({DType::boolean, {3}}, {0x07}), DenseAttr::get_splat(context, {DType::boolean, {3}}, true));
  EXPECT_EQ(raw({signed_int(12), {2}}, {0xFF, 0xFF, 0xFF, 0x0F}),
            DenseAttr::get_splat(context, {signed_int(12), {2}}, -1));
}

TEST_F(Dense, RefusesDataThatDoesNotFit) {
  EXPECT_ERROR(raw({DType::f32, {2}}, {0, 0, 0, 0}), "f32[2] takes 8 bytes, not 4");
  EXPECT_ERROR(raw({DType::f64, {1LL << 61U}}, {}), "takes 18446744073709551616 bytes");
  EXPECT_ERROR(DenseAttr::get(context, {DType::f32, {3}}, {1, 2}), "takes 3 values, not 2");
  EXPECT_ERROR(DenseAttr::get(context, {DType::i4, {2}}, {7, 8}), "index 1: 8 does not fit i4");
  EXPECT_ERROR(DenseAttr::get(context, {DType::u8, {1}}, {0.5}), "does not fit");
  EXPECT_ERROR(DenseAttr::get(context, {DType::i32, {1}}, {300})->at<std::int8_t>(0), "300 does not fit");
  EXPECT_ERROR(raw({DType::string, {0}}, {}), "DenseStringAttr");
}

TEST_F(Dense, ConvertsALargeTensorInParts) {
  std::vector<double> values(1'100'001);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i);
  const TensorType type{DType::f32, {std::ssize(values)}};
  std::vector<double> back(values.size());
  DenseAttr::get(context, type, values)->read(std::span(back));
  EXPECT_TRUE(back == values);
  values.back() = 1e300;
  EXPECT_ERROR(DenseAttr::get(context, type, values), "1100000");
}

TEST_F(Dense, HoldsComplexAndIndexElements) {
  const auto tensor =
      DenseAttr::get(context, {DType::complex64, {2}}, {std::complex(1.0, 2.0), std::complex(1.0, -2.0)});
  EXPECT_EQ(tensor->at<std::complex<float>>(1), std::complex(1.0F, -2.0F));
  EXPECT_ERROR(tensor->at<float>(0), "complex");
  EXPECT_EQ(DenseAttr::get(context, {DType::index, {2}}, {-1, 5})->at<int>(0), -1);
}

TEST(Property, PackedIntegersOfEveryWidthAgreeWithAVector) {
  Random random(1);
  for (int round = 0; round < 3000; ++round) {
    Context context;
    const int bits = 1 + round % 64;
    const auto draw = [&] { return static_cast<std::int64_t>(random.engine()()) >> (64 - bits); };
    std::vector<std::int64_t> values(random.below(40U), draw());
    for (int changes = random.below(3); changes > 0 && !values.empty(); --changes)
      values[random.below(values.size())] = draw();
    const TensorType type{signed_int(bits), {std::ssize(values)}};
    const auto tensor = DenseAttr::get(context, type, values);
    ASSERT_TRUE(std::ranges::equal(tensor->values<std::int64_t>(), values));
    ASSERT_EQ(tensor->is_splat(), Set<std::int64_t>(values).size() == 1);
    ASSERT_EQ(DenseAttr::get(context, type, tensor->expanded_bytes()), tensor);
    if (values.empty()) continue;
    values.back() ^= -1;
    ASSERT_NE(DenseAttr::get(context, type, values), tensor);
  }
}

TEST_F(Dense, ReshapeAndBitCastShareAnAlignedPayload) {
  const auto tensor = DenseAttr::get(context, {DType::f32, {2, 2}}, {1, 2, 3, 4});
  EXPECT_EQ(std::bit_cast<std::uintptr_t>(tensor->data.data()) % 64, 0U);
  EXPECT_EQ(tensor->reshape(context, {4})->data.data(), tensor->data.data());
  EXPECT_EQ(tensor->bit_cast(context, DType::u32)->data.data(), tensor->data.data());
  EXPECT_EQ(tensor->bit_cast(context, DType::u32)->at<std::uint32_t>(0), 0x3F800000U);
  EXPECT_ERROR(tensor->reshape(context, {3}), "cannot reshape f32[2,2] to f32[3]");
  EXPECT_ERROR(tensor->bit_cast(context, DType::f16), "widths differ");
}

TEST_F(Dense, WrapsABufferAndReleasesItOnce) {
  const std::array buffer{1.0F, 2.0F};
  int releases = 0;
  const auto wrap = [&] {
    const std::shared_ptr<const void> owner(&buffer, [&](const void*) { ++releases; });
    return DenseAttr::get(context, {DType::f32, {2}}, Bytes::wrap(std::as_bytes(std::span(buffer)), owner));
  };
  Ref<DenseAttr> tensor = wrap();
  EXPECT_EQ(static_cast<const void*>(tensor->data.data()), buffer.data());
  EXPECT_TRUE(wrap() == tensor && releases == 1);
  tensor = nullptr;
  context.collect();
  EXPECT_EQ(releases, 2);
}

TEST_F(Dense, MemoryComesBackByItself) {
  std::vector<std::int32_t> values(1U << 18U);
  std::size_t peak = 0;
  for (int i = 1; i <= 200; ++i) {
    values[0] = i;
    EXPECT_EQ(DenseAttr::get(context, {DType::i32, {std::ssize(values)}}, values)->at<int>(0), i);
    peak = std::max(peak, context.stats().bytes);
  }
  EXPECT_LT(peak, std::size_t{32} << 20U);
}

TEST_F(Dense, GoesThroughDlpackWithoutACopy) {
  const auto tensor = DenseAttr::get(context, {DType::f32, {2, 3}}, {1, 2, 3, 4, 5, 6});
  DLManagedTensor* exported = to_dlpack(tensor);
  EXPECT_TRUE(exported->dl_tensor.data == tensor->data.data() && exported->dl_tensor.dtype.code == kDLFloat);
  Context other;
  EXPECT_EQ(from_dlpack(other, exported)->data.data(), tensor->data.data());
  for (const auto& changed : {DenseAttr::get_splat(context, {DType::bf16, {5}}, 2),
                              DenseAttr::get(context, {DType::boolean, {2}}, {true, false})}) {
    EXPECT_EQ(from_dlpack(context, to_dlpack(changed)), changed);
  }
  EXPECT_ERROR(to_dlpack(DenseAttr::get_splat(context, {DType::i4, {}}, 1)), "does not export i4");
}

TEST_F(Dense, ExportsStridesAndEightBitFloats) {
  for (const auto& [dtype, code] : {std::pair(DType::f8e4m3fn, 10),
                                    {DType::f8e4m3fnuz, 11},
                                    {DType::f8e5m2, 12},
                                    {DType::f8e5m2fnuz, 13},
                                    {DType::f8e8m0, 14}}) {
    const auto tensor = DenseAttr::get(context, {dtype, {2, 1, 3}}, {1, 2, 4, 8, 16, 32});
    DLManagedTensor* exported = to_dlpack(tensor);
    EXPECT_TRUE(exported->dl_tensor.dtype.code == code && exported->dl_tensor.dtype.bits == 8);
    EXPECT_THAT(std::vector(exported->dl_tensor.strides, exported->dl_tensor.strides + 3), ElementsAre(3, 3, 1));
    EXPECT_EQ(from_dlpack(context, exported), tensor);
  }
}

TEST_F(Dense, ImportsStridesAndAlwaysCallsTheDeleter) {
  std::array<std::int32_t, 7> data{0, 1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> shape{3, 2};
  std::array<std::int64_t, 2> strides{1, 3};
  int deletions = 0;
  DLManagedTensor managed{{data.data(), {kDLCPU, 0}, 2, {kDLInt, 32, 1}, shape.data(), strides.data(), 4},
                          &deletions,
                          [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  EXPECT_THAT(to<std::vector<int>>(from_dlpack(context, &managed)->values<int>()), ElementsAre(1, 4, 2, 5, 3, 6));
  managed.dl_tensor.device.device_type = kDLCUDA;
  EXPECT_ERROR(from_dlpack(context, &managed), "not in CPU memory");
  EXPECT_EQ(deletions, 2);
}

}  // namespace
}  // namespace test
