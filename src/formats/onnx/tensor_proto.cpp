#include "formats/onnx/tensor_proto.hpp"

#include <congru/attr/element.hpp>
#include <congru/core/text.hpp>

#include "formats/onnx/types.hpp"
#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

using namespace tensor_field;

constexpr std::uint64_t external_location = 1;

/// A checksum is of the whole file. ONNX Runtime's pre-packed copies of a weight lie in it too, and it packs again
/// without them.
bool describes_the_file(std::string_view key) {
  return key == "location" || key == "offset" || key == "length" || key == "checksum" || key.starts_with("prepacked");
}

Key typed_field_for(DType type) {
  switch (type) {
    case DType::f32:
    case DType::complex64:
      return float_data;
    case DType::f64:
    case DType::complex128:
      return double_data;
    case DType::i64:
      return int64_data;
    case DType::u32:
    case DType::u64:
      return uint64_data;
    default:
      return int32_data;
  }
}

template <class F>
void each_occurrence(std::string_view message, Key key, const F& f) {
  each_field(message, [&](const WireField& field) {
    if (field.key == key || field.key == packed(key)) f(field);
  });
}

std::optional<Bytes> join_fixed(std::string_view message, Key key, std::size_t size, const InputFile& file) {
  std::size_t total = 0;
  std::string_view last;
  each_occurrence(message, key, [&](const WireField& field) { total += (last = field.payload).size(); });
  if (total != size) return std::nullopt;
  if (last.size() == size) return file.slice(last);  // One packed field is laid out as raw data already.
  return Bytes::build(size, [&](std::span<std::byte> joined) {
    auto* next = reinterpret_cast<char*>(joined.data());
    each_occurrence(message, key,
                    [&](const WireField& field) { next += field.payload.copy(next, field.payload.size()); });
  });
}

std::optional<Bytes> join_varints(std::string_view message, Key key, const TensorType& type) {
  // Each holds one element, except that 2-bit and 4-bit elements come already packed into bytes.
  const bool six_bits = bit_width(type.dtype) == 6;
  const std::size_t width = six_bits ? 6 : std::max<std::size_t>(8, bit_width(type.dtype));
  const std::size_t expected = six_bits ? type.element_count() : raw_size(type) / (width / 8);
  if (expected > message.size()) return std::nullopt;  // Before any memory is spent on a shape that lies.

  std::size_t count = 0;
  bool fits = true;
  Bytes joined = Bytes::build(raw_size(type), [&](std::span<std::byte> bytes) {
    const auto store = [&](std::int64_t value) {
      // Writers differ on whether a narrow value is sign-extended.
      fits &= count < expected && (width == 64 || value >> width == 0 || (!six_bits && value >> (width - 1) == -1));
      if (fits) write_bits(bytes.data(), width * count++, width, static_cast<std::uint64_t>(value));
    };
    each_occurrence(message, key, [&](const WireField& field) { each_integer(field, store); });
  });
  return fits && count == expected ? std::optional(std::move(joined)) : std::nullopt;
}

}  // namespace

bool is_data_field(Key key) {
  for (const Key data : {raw_data, float_data, int32_data, string_data, int64_data, double_data, uint64_data}) {
    if (key == data || key == packed(data)) return true;
  }
  return false;
}

TensorProto::TensorProto(std::string_view message) : message(message) {
  each_field(message, [&](const WireField& field) {
    switch (field.key) {
      case tensor_field::dims:
      case packed(tensor_field::dims):
        return each_integer(field, [&](std::int64_t dimension) { dims.push_back(dimension); });
      case tensor_field::data_type:
        data_type = field.integer();
        return;
      case tensor_field::raw_data:
        raw_data = field.payload;
        return;
      case data_location:
        if (field.value > external_location) break;
        is_external = field.value == external_location;
        return;
      case external_data: {
        const std::string_view key = last_payload(field.payload, entry_field::key);
        const std::string_view value = last_payload(field.payload, entry_field::value);
        if (key == "location") location = value;
        if (key == "offset") offset = value;
        if (key == "length") length = value;
        if (!describes_the_file(key) && key != "basepath") unknown_key = key;
        return;
      }
      case name:
      case doc_string:
      case metadata:
        return;
      default:
        if (!is_data_field(field.key)) break;
        const bool is_empty_pack = field.key == packed(field.key) && field.key != string_data && field.payload.empty();
        if (!is_empty_pack) typed_fields |= 1U << number_of(field.key);
        return;
    }
    unknown_fields += field.whole;
  });
}

std::optional<TensorType> TensorProto::type() const {
  const std::optional<DType> dtype = element_type(data_type);
  if (!dtype) return std::nullopt;
  TensorType type{*dtype, dims};
  (void)type.byte_size();
  return type;
}

std::optional<Bytes> TensorProto::decode_typed(const TensorType& type, const InputFile& file) const {
  const Key key = typed_field_for(type.dtype);
  if ((typed_fields & ~(1U << number_of(key))) != 0) return std::nullopt;
  if (key == float_data || key == double_data) return join_fixed(message, key, raw_size(type), file);
  return join_varints(message, key, type);
}

std::vector<std::string_view> TensorProto::strings() const {
  std::vector<std::string_view> values;
  each_occurrence(message, string_data, [&](const WireField& field) { values.push_back(field.payload); });
  return values;
}

std::string without_elements(std::string_view message) {
  std::string result;
  each_field(message, [&](const WireField& field) {
    if (field.key == raw_data) add_field(result, raw_data, {});
    if (field.key == external_data && describes_the_file(last_payload(field.payload, entry_field::key))) return;
    if (!is_data_field(field.key)) result += field.whole;
  });
  return result;
}

std::string with_external_data(std::string_view message, std::string_view location, std::size_t offset,
                               std::size_t length) {
  if (const std::optional<std::string_view> key = TensorProto(message).unknown_key)
    throw Error("its data must move, but its external_data has the unknown key " + quote(*key));
  std::string result;
  each_field(message, [&](const WireField& field) {
    if (field.key == external_data && describes_the_file(last_payload(field.payload, entry_field::key))) return;
    if (field.key != data_location && !is_data_field(field.key)) result += field.whole;
  });
  add_entry(result, external_data, "location", location);
  add_entry(result, external_data, "offset", std::to_string(offset));
  add_entry(result, external_data, "length", std::to_string(length));
  add_integer(result, data_location, external_location);
  return result;
}

}  // namespace congru::formats::onnx
