// Whole tensors against single elements.
#include <deque>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

constexpr DType types[] = {DType::boolean,    DType::i4,     DType::i8,     DType::u8,         DType::i16,
                           DType::u16,        DType::i32,    DType::u32,    DType::i64,        DType::u64,
                           DType::f16,        DType::bf16,   DType::f32,    DType::f64,        DType::f8e4m3fn,
                           DType::f8e5m2,     DType::f8e8m0, DType::f6e2m3, DType::f8e4m3fnuz, DType::f4e2m1,
                           DType::f8e5m2fnuz, DType::index};

/// Any bits, or a number near a power of two, or halfway between two short floats.
template <class T>
T any_number(Random& random) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>((std::uint64_t{1} << random.below(64)) * (random.one_in(2) ? 1 : -1ULL) + random.below(3U) -
                          1);
  } else {
    using Limits = std::numeric_limits<T>;
    if (random.one_in(10)) return std::bit_cast<T>(static_cast<decltype(detail::bits_of(T{}))>(random.engine()()));
    if (random.one_in(10))
      return random.pick(std::array{Limits::infinity(), -Limits::infinity(), -Limits::quiet_NaN(), T{-0.0}});
    const auto value = static_cast<T>(std::ldexp(
        random.below(8192) - 4096, random.below(random.one_in(4) ? 300 : 40) - (random.one_in(4) ? 160 : 30)));
    return random.one_in(3) ? std::nextafter(value, T{0}) : value;
  }
}

template <class T>
void expect_packing(DType type, Random& random) {
  Context context;
  std::vector<T> fitting;
  std::optional<T> misfit;
  std::vector<std::byte> expected(8 * 700);
  for (int i = 0; i < 700; ++i) {
    const T value = any_number<T>(random);
    const bool fits =
        error_of([&] { write_element(type, expected.data(), fitting.size(), detail::widen(value)); }) == "(no error)";
    fits ? fitting.push_back(value) : void(misfit = value);
  }
  const TensorType flat{type, {std::ssize(fitting)}};
  if (detail::is_layout_of<T>(type) || fitting.empty()) return;
  const auto one_by_one = DenseAttr::get_raw(context, flat, std::span(expected).first(flat.byte_size()));
  EXPECT_EQ(DenseAttr::get(context, flat, fitting), one_by_one) << to_string(type);
  EXPECT_EQ(DenseAttr::get(context, flat, std::deque(fitting.begin(), fitting.end())), one_by_one) << to_string(type);
  if (!misfit) return;
  const std::size_t place = random.below(fitting.size());
  fitting[place] = *misfit;
  EXPECT_ERROR(DenseAttr::get(context, flat, fitting), "index " + std::to_string(place) + ":");
}

TEST(Property, PackingATensorIsPackingEachElement) {
  Random random(1);
  for (const DType type : types) {
    expect_packing<float>(type, random), expect_packing<double>(type, random);
    expect_packing<std::int64_t>(type, random), expect_packing<std::uint64_t>(type, random);
    expect_packing<std::int8_t>(type, random), expect_packing<std::uint32_t>(type, random);
  }
}

template <class T>
void expect_reading(const DenseAttr& tensor) {
  for (std::size_t first = 0; first < tensor.size();) {
    std::vector<T> expected;
    const std::string error = error_of([&] {
      while (first + expected.size() < tensor.size()) expected.push_back(tensor.at<T>(first + expected.size()));
    });
    std::vector<T> values(expected.size());
    tensor.read(std::span(values), first);
    ASSERT_TRUE(Equal{}(values, expected)) << to_string(tensor.type);
    if (first + expected.size() == tensor.size()) break;
    values.emplace_back();
    ASSERT_EQ(error_of([&] { tensor.read(std::span(values), first); }), error);
    first += values.size() + tensor.size() / 20;
  }
}

TEST(Property, ReadingATensorIsReadingEachElement) {
  Context context;
  std::vector<std::uint16_t> codes(1U << 16U);
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = static_cast<std::uint16_t>(i * 40'503);
  for (const DType type : types) {
    const TensorType flat{type, {bit_width(type) == 16 && kind_of(type) == DTypeKind::floating ? 1 << 16U : 2000}};
    const auto tensor = DenseAttr::get_raw(context, flat, std::as_bytes(std::span(codes)).first(flat.byte_size()));
    expect_reading<float>(*tensor), expect_reading<double>(*tensor);
    expect_reading<std::int64_t>(*tensor), expect_reading<std::uint16_t>(*tensor);
  }
  const auto splat = DenseAttr::get_splat(context, {DType::f16, {5}}, 1.5);
  expect_reading<float>(*splat);
  std::array<float, 3> three{};
  EXPECT_ERROR(splat->read(std::span(three), 3), "5");
}

std::vector<DType> real_types() {
  std::vector<DType> all(std::begin(types), std::end(types));
  all.insert(all.end(), {DType::f6e3m2, DType::u2, DType::u4});
  for (const int width : {1, 2, 3, 5, 6, 7, 12, 24, 25, 33, 48, 53, 63})
    all.push_back(width % 4 == 1 && width > 8 ? unsigned_int(width) : signed_int(width));
  return all;
}

/// Elements in both forms, each written alone.
struct Sample {
  explicit Sample(DType type) : type(type) {}

  bool try_to_add(const Element& value) {
    std::array<std::byte, 8> lane{};
    try {
      write_element(type, lane.data(), 0, value);
    } catch (const Error&) {
      return false;
    }
    packed.resize(((count + 1) * storage_width(type) + 7) / 8);
    write_bits(packed.data(), count * storage_width(type), bit_width(type), std::bit_cast<std::uint64_t>(lane));
    array.insert(array.end(), lane.begin(), lane.begin() + static_cast<int>(storage_width(type) + 7) / 8);
    ++count;
    return true;
  }

  DType type;
  std::size_t count = 0;
  std::vector<std::byte> packed, array;
};

/// Whole numbers near powers of two, so that the loops meet each end of each range, and a few that are not whole.
Element edge_value(Random& random) {
  const auto whole = any_number<std::int64_t>(random) >> (random.one_in(2) ? random.below(64) : 0);
  if (random.one_in(8)) return static_cast<double>(whole) / 4;
  return random.one_in(8) ? Element(static_cast<std::uint64_t>(whole)) : Element(whole);
}

constexpr DType array_types[] = {DType::boolean, DType::i8,  DType::u8,  DType::i16, DType::u16, DType::i32,
                                 DType::u32,     DType::i64, DType::u64, DType::f32, DType::f64};

TEST(Property, AnArrayOfAnyTypeIsPackedAsEachElementIs) {
  Random random(3);
  std::vector<DType> sources(std::begin(array_types), std::end(array_types));
  sources.insert(sources.end(), {DType::i4, DType::u2, DType::f4e2m1, DType::f16, DType::bf16, DType::f8e5m2});
  for (const DType from : sources) {
    Sample given(from);
    while (given.count < 12) given.try_to_add(edge_value(random));
    for (const DType to : real_types()) {
      // One at a time, since a value that the loops refuse would take its neighbours from them too.
      for (std::size_t i = 0; i < given.count; ++i) {
        std::array<std::byte, 8> expected{};
        std::array<std::byte, 8> packed{};
        const std::byte* element = &given.array[i * given.array.size() / given.count];
        const bool fits =
            error_of([&] { write_element(to, expected.data(), 0, read_element(from, element, 0)); }) == "(no error)";
        const std::string error = error_of([&] { detail::pack_array(from, element, 1, to, packed.data()); });
        ASSERT_TRUE(fits ? packed == expected && error == "(no error)" : error.starts_with("index 0:"))
            << element_text(from, element, 0) << " from " << to_string(from) << " to " << to_string(to) << error;
      }
    }
  }
}

/// The loops may refuse an element, but not give another value than `at`, or one where that has none.
template <class T>
bool is_unpacked_as_alone(const DenseAttr& tensor, std::size_t index) {
  T value{};
  if (!detail::try_read(tensor, std::span(&value, 1), index)) return true;
  return Equal{}(value, tensor.at<T>(index));
}

TEST(Property, AnElementIsUnpackedToAnyTypeAsItIsAlone) {
  Context context;
  Random random(4);
  for (const DType type : real_types()) {
    Sample sample(type);
    while (sample.count < 100)
      sample.try_to_add(bit_width(type) < 8 ? Element(random.below(17) - 8.0) : edge_value(random));
    const auto tensor = DenseAttr::get_raw(context, {type, {100}}, sample.packed);
    for (const auto is_right :
         {is_unpacked_as_alone<bool>, is_unpacked_as_alone<std::int8_t>, is_unpacked_as_alone<std::uint16_t>,
          is_unpacked_as_alone<std::int32_t>, is_unpacked_as_alone<std::int64_t>, is_unpacked_as_alone<std::uint64_t>,
          is_unpacked_as_alone<float>, is_unpacked_as_alone<double>}) {
      for (std::size_t i = 0; i < sample.count; ++i) ASSERT_TRUE(is_right(*tensor, i)) << to_string(type) << " " << i;
    }
  }
}

TEST(Property, TheLoopsTakeEveryWidthFromAnyStart) {
  Context context;
  Random random(5);
  for (const DType type : real_types()) {
    if (type == DType::f8e8m0) continue;
    Sample sample(type);
    Sample alphabet(type);
    for (std::int64_t value = -8; value < 64; ++value) alphabet.try_to_add(value);
    std::vector<float> values(1100 + random.below(8U));
    for (float& value : values) {
      const Element element = read_element(type, alphabet.packed.data(), random.below(alphabet.count));
      sample.try_to_add(element);
      value = std::visit([](auto number) { return static_cast<float>(std::real(number)); }, element);
    }
    const auto tensor = DenseAttr::get_raw(context, {type, {std::ssize(values)}}, sample.packed);
    ASSERT_EQ(DenseAttr::get(context, tensor->type, values), tensor) << to_string(type);
    ASSERT_TRUE(std::ranges::equal(tensor->values<float>(), values)) << to_string(type);
    for (std::size_t first = 0; first < 10; ++first) {
      std::vector<float> part(random.one_in(2) ? values.size() - first : random.below(20U));
      ASSERT_TRUE(detail::try_read(*tensor, std::span(part), first)) << to_string(type);
      ASSERT_TRUE(std::equal(part.begin(), part.end(), &values[first])) << to_string(type) << " from " << first;
    }
  }
}

TEST(Property, AWideIntegerIsRoundedOnce) {
  Context context;
  Random random(2);
  for (int round = 0; round < 500; ++round) {
    const std::uint64_t near_tie = ((random.below(1ULL << 24U) << 1U | 1U) << random.below(40U)) + random.below(3U) - 1;
    const auto negative = -static_cast<std::int64_t>(near_tie >> 1U | 1U);
    ASSERT_EQ(DenseAttr::get_splat(context, {DType::f32, {}}, near_tie)->at<float>(0), static_cast<float>(near_tie));
    ASSERT_EQ(DenseAttr::get_splat(context, {DType::complex64, {}}, negative)->at<std::complex<float>>(0),
              static_cast<float>(negative));
  }
}

}  // namespace
}  // namespace test
