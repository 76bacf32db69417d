#include <fmt/format.h>

#include <congru/attr/dense.hpp>

#include "attr/tensor_text.hpp"

namespace congru {
namespace {

/// Clears the bits of each `stride` bytes that lie past the first `used_bits`. Copies only if any is set.
Bytes without_padding(Bytes bytes, std::size_t stride, std::size_t used_bits) {
  if (used_bits % 8 == 0) return bytes;
  const auto padding = static_cast<std::byte>(0xFFU << (used_bits % 8));
  std::size_t last = stride - 1;
  while (last < bytes.size() && (bytes.data()[last] & padding) == std::byte{0}) last += stride;
  if (last >= bytes.size()) return bytes;
  return Bytes::build(bytes.size(), [&](std::span<std::byte> clean) {
    std::memcpy(clean.data(), bytes.data(), clean.size());
    for (std::size_t i = last; i < clean.size(); i += stride) clean[i] &= ~padding;
  });
}

bool all_alike(const Bytes& packed, std::size_t count, std::size_t width) {
  if (width % 8 == 0) return packed.repeats_every(width / 8);
  // Eight elements fill whole bytes. So compare the first eight and the ragged end singly, and the rest as bytes.
  const auto is_like_first = [&](std::size_t i) {
    return i >= count || read_bits(packed.data(), i * width, width) == read_bits(packed.data(), 0, width);
  };
  for (std::size_t i = 0; i < 8; ++i) {
    if (!is_like_first(i) || !is_like_first(count / 8 * 8 + i)) return false;
  }
  return packed.slice(0, count / 8 * width).repeats_every(width);
}

}  // namespace

void DenseAttr::canonicalize() {
  if (type.dtype == DType::string) throw Error("a tensor of strings is a DenseStringAttr");
  const std::size_t count = type.element_count();
  const std::size_t width = storage_width(type.dtype);
  const std::size_t element_size = (width + 7) / 8;
  const __uint128_t size = splat ? element_size : (__uint128_t{count} * width + 7) / 8;
  if (data.size() != size) {
    throw Error(
        fmt::format("{}{} takes {} bytes, not {}", splat ? "a splat of " : "", to_string(type), size, data.size()));
  }
  if (count == 0) {
    data = {};
    splat = false;
    return;
  }
  if (width > bit_width(type.dtype)) data = without_padding(std::move(data), element_size, bit_width(type.dtype));
  splat = splat || all_alike(data, count, width);
  if (splat && data.size() > element_size) {
    // A copy lets go of the large buffer.
    data = data.is_borrowed() ? data.slice(0, element_size) : Bytes::copy(data.span().first(element_size));
  }
  if (width < 8) {
    const std::size_t stored_size = data.size();
    data = without_padding(std::move(data), stored_size, splat ? width : count * width);
  }
}

std::string DenseAttr::congru_text() const {
  return detail::tensor_text(type, splat, [&](std::size_t i) { return element_text(type.dtype, data.data(), i); });
}

void DenseAttr::check_count(const TensorType& type, std::size_t count) {
  if (count != type.element_count()) {
    throw Error(fmt::format("{} takes {} values, not {}", to_string(type), type.element_count(), count));
  }
}

std::size_t DenseAttr::packed_size(DType dtype, std::size_t count) {
  return TensorType{dtype, {static_cast<std::int64_t>(count)}}.byte_size();
}

Bytes DenseAttr::expanded_bytes() const {
  const std::size_t count = size();
  if (!splat || count == 1) return data;
  const std::size_t width = storage_width(type.dtype);
  return Bytes::build(type.byte_size(), [&](std::span<std::byte> packed) {
    // Start with enough elements to fill whole bytes, and keep doubling them.
    std::size_t filled = std::min(packed.size(), width < 8 ? width : width / 8);
    if (width >= 8) std::memcpy(packed.data(), data.data(), filled);
    for (std::size_t i = 0; width < 8 && i < std::min<std::size_t>(count, 8); ++i) {
      write_bits(packed.data(), i * width, width, read_bits(data.data(), 0, width));
    }
    for (; filled < packed.size(); filled *= 2) {
      std::memcpy(packed.data() + filled, packed.data(), std::min(filled, packed.size() - filled));
    }
    if (const std::size_t used = count * width % 8; used != 0)
      packed.back() &= static_cast<std::byte>((1U << used) - 1);
  });
}

Ref<DenseAttr> DenseAttr::reshape(Context& context, Array<std::int64_t> shape) const {
  TensorType reshaped{type.dtype, std::move(shape)};
  if (reshaped.element_count() != size()) {
    throw Error(fmt::format("cannot reshape {} to {}", to_string(type), to_string(reshaped)));
  }
  return context.make<DenseAttr>(std::move(reshaped), data, splat);
}

Ref<DenseAttr> DenseAttr::bit_cast(Context& context, DType dtype) const {
  if (bit_width(dtype) != bit_width(type.dtype)) {
    throw Error(fmt::format("cannot bit-cast {} to {}: their widths differ", to_string(type.dtype), to_string(dtype)));
  }
  return context.make<DenseAttr>(TensorType{dtype, type.shape}, data, splat);
}

}  // namespace congru

CONGRU_COMPILE_NODE(congru::DenseAttr)
