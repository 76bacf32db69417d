#include "formats/onnx/raw_data.hpp"

#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

constexpr std::size_t spread_at_once = std::size_t{1} << 18U;  // Elements. Their packed form is whole bytes.

void spread(const DenseAttr& tensor, FunctionRef<void(std::string_view)> write) {
  Bytes block;
  for (std::size_t first = 0, size = tensor.size(); first < size; first += spread_at_once) {
    const std::size_t count = std::min(spread_at_once, size - first);
    if (tensor.type.dtype == DType::boolean) {
      block = Bytes::build(count, [&](std::span<std::byte> bytes) {
        for (std::size_t i = 0; i < count; ++i)
          bytes[i] = static_cast<std::byte>(read_bits(tensor.data.data(), tensor.splat ? 0 : first + i, 1));
      });
    } else if (first == 0 || count != spread_at_once) {
      const TensorType part{tensor.type.dtype, {static_cast<std::int64_t>(count)}};
      block = make<DenseAttr>(part, tensor.data, true)->expanded_bytes();
    }
    write(as_text(block.span()));
  }
}

}  // namespace

RawData::RawData(const DenseAttr& tensor) : bytes_(tensor.data), size_(raw_size(tensor.type)) {
  if (tensor.size() > 1 && (tensor.splat || tensor.type.dtype == DType::boolean)) packed_ = ref_to(tensor);
}

void RawData::add_to(Contents& contents) const {
  constexpr std::size_t largest_copied = 256;
  if (packed_) return contents.add(size_, [tensor = packed_](auto write) { spread(*tensor, write); });
  size_ <= largest_copied ? contents.add_copy(as_text(bytes_.span())) : contents.add(bytes_);
}

std::size_t DataFile::append(const RawData& payload) {
  constexpr std::size_t page_size = 4096;      // Lets a runtime map a range.
  constexpr std::size_t small_alignment = 16;  // Suits every element type.
  static constexpr char zeros[page_size] = {};
  const std::size_t alignment = payload.size() >= page_size ? page_size : small_alignment;
  if (payload.size() != 0) contents_.add({zeros, -contents_.size() % alignment});
  const std::size_t offset = contents_.size();
  payload.add_to(contents_);
  return offset;
}

std::size_t DataFile::share(const RawData& payload) {
  if (payload.size() == 0) return append(payload);
  const std::size_t* equal = offsets_.lookup(payload);
  shared_ += equal ? 1 : 0;
  return equal ? *equal : offsets_.get_or_set(payload, append(payload));
}

bool suits_external_data(const TensorType& type) {
  constexpr std::size_t smallest = 1024;
  const bool is_list = type.shape.size() <= 1 && (type.dtype == DType::i64 || type.dtype == DType::i32);
  return type.dtype != DType::string && !is_list && raw_size(type) >= smallest;
}

}  // namespace congru::formats::onnx
