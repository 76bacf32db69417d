// Exchanging tensors through DLPack. This header alone needs <dlpack/dlpack.h>, so congru.hpp leaves it out.
#pragma once

#include <dlpack/dlpack.h>

#include <algorithm>
#include <congru/attr/dense.hpp>

namespace congru {
namespace detail {

// The codes from 6 up are kDLBool and the kDLFloat8 ones, which older headers do not name.
inline constexpr std::pair<DType, DLDataType> dlpack_types[] = {
    {DType::i8, {kDLInt, 8, 1}},
    {DType::i16, {kDLInt, 16, 1}},
    {DType::i32, {kDLInt, 32, 1}},
    {DType::i64, {kDLInt, 64, 1}},
    {DType::u8, {kDLUInt, 8, 1}},
    {DType::u16, {kDLUInt, 16, 1}},
    {DType::u32, {kDLUInt, 32, 1}},
    {DType::u64, {kDLUInt, 64, 1}},
    {DType::f16, {kDLFloat, 16, 1}},
    {DType::f32, {kDLFloat, 32, 1}},
    {DType::f64, {kDLFloat, 64, 1}},
    {DType::bf16, {kDLBfloat, 16, 1}},
    {DType::complex64, {kDLComplex, 64, 1}},
    {DType::complex128, {kDLComplex, 128, 1}},
    {DType::boolean, {6, 8, 1}},
    {DType::f8e4m3fn, {10, 8, 1}},
    {DType::f8e4m3fnuz, {11, 8, 1}},
    {DType::f8e5m2, {12, 8, 1}},
    {DType::f8e5m2fnuz, {13, 8, 1}},
    {DType::f8e8m0, {14, 8, 1}},
    {DType::index, {kDLInt, 64, 1}},
};

/// The elements in row-major order. They are copied only if they do not lie that way already.
inline Bytes row_major(const std::shared_ptr<DLManagedTensor>& owner, std::size_t count) {
  const DLTensor& tensor = owner->dl_tensor;
  const std::int64_t size = tensor.dtype.bits / 8;
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  if (count == 0) return {};
  const std::byte* first = static_cast<const std::byte*>(tensor.data) + tensor.byte_offset;
  bool is_compact = true;
  std::int64_t compact_stride = 1;
  for (std::size_t axis = rank; tensor.strides && axis-- > 0; compact_stride *= tensor.shape[axis]) {
    is_compact &= tensor.shape[axis] == 1 || tensor.strides[axis] == compact_stride;
  }
  const std::size_t bytes = count * static_cast<std::size_t>(size);
  if (is_compact) return Bytes::wrap({first, bytes}, owner);
  return Bytes::build(bytes, [&](std::span<std::byte> out) {
    for (std::size_t i = 0; i < count; ++i) {
      auto rest = static_cast<std::int64_t>(i);
      std::int64_t offset = 0;
      for (std::size_t axis = rank; axis-- > 0; rest /= tensor.shape[axis])
        offset += rest % tensor.shape[axis] * tensor.strides[axis];
      std::copy_n(first + offset * size, size, out.data() + i * static_cast<std::size_t>(size));
    }
  });
}

}  // namespace detail

/// A CPU tensor that shares the payload. A splat is expanded, and booleans take a byte each. The consumer must
/// not write to it, and must call its deleter once. A packed type, or an odd width, is an error.
[[nodiscard]] inline DLManagedTensor* to_dlpack(const Ref<DenseAttr>& tensor) {
  const DType dtype = tensor->type.dtype;
  const auto* entry = std::ranges::find(detail::dlpack_types, dtype, [](const auto& pair) { return pair.first; });
  if (entry == std::end(detail::dlpack_types)) throw Error("to_dlpack does not export " + to_string(dtype));

  struct Exported {
    DLManagedTensor managed{};
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    Bytes data;
  };
  auto exported = std::make_unique<Exported>();
  exported->shape.assign(tensor->type.shape.begin(), tensor->type.shape.end());
  exported->strides.assign(exported->shape.size() + 1, 1);  // One more, so that the pointer is never null.
  for (std::size_t axis = exported->shape.size(); axis > 1 && tensor->size() != 0; --axis)
    exported->strides[axis - 2] = exported->strides[axis - 1] * exported->shape[axis - 1];
  const auto unpack = [&](std::span<std::byte> out) {
    std::ranges::copy(tensor->values<std::uint8_t>(), reinterpret_cast<std::uint8_t*>(out.data()));
  };
  exported->data = dtype == DType::boolean ? Bytes::build(tensor->size(), unpack) : tensor->expanded_bytes();
  DLTensor& view = exported->managed.dl_tensor;
  view.data = const_cast<std::byte*>(exported->data.data());
  view.device = {kDLCPU, 0};
  view.ndim = static_cast<int>(exported->shape.size());
  view.dtype = entry->second;
  view.shape = exported->shape.data();
  view.strides = exported->strides.data();
  exported->managed.manager_ctx = exported.get();
  exported->managed.deleter = [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); };
  return &exported.release()->managed;
}

/// Takes ownership of a CPU tensor, even if it throws, and calls its deleter exactly once. A compact
/// tensor is not copied, so its producer must not write to it afterwards.
[[nodiscard]] inline Ref<DenseAttr> from_dlpack(Context& context, DLManagedTensor* managed) {
  if (!managed) throw Error("the DLPack tensor is null");
  const std::shared_ptr<DLManagedTensor> owner(managed, [](DLManagedTensor* self) {
    if (self->deleter) self->deleter(self);
  });
  const DLTensor& tensor = managed->dl_tensor;
  if (tensor.device.device_type != kDLCPU) throw Error("the DLPack tensor is not in CPU memory");
  const auto* entry = std::ranges::find_if(detail::dlpack_types, [&](const auto& pair) {
    return pair.second.code == tensor.dtype.code && pair.second.bits == tensor.dtype.bits && tensor.dtype.lanes == 1;
  });
  if (entry == std::end(detail::dlpack_types) || tensor.ndim < 0)
    throw Error("the DLPack tensor's type is not supported");

  TensorType type{entry->first, Array<std::int64_t>(tensor.shape, tensor.shape + tensor.ndim)};
  (void)type.byte_size();  // Refuses a shape whose size overflows.
  Bytes data = detail::row_major(owner, type.element_count());
  if (type.dtype == DType::boolean)
    return DenseAttr::get(context, type, std::span(reinterpret_cast<const std::uint8_t*>(data.data()), data.size()));
  return DenseAttr::get(context, type, std::move(data));
}

}  // namespace congru
