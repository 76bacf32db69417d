#include "formats/weights.hpp"

#include <congru/attr/dense.hpp>
#include <numeric>

namespace congru::formats {
namespace {

Ref<Attr> pack_booleans(Context& context, const TensorType& type, const Bytes& raw) {
  std::byte seen{0};
  Bytes packed = Bytes::build(type.byte_size(), [&](std::span<std::byte> bits) {
    constexpr std::size_t block = std::size_t{1} << 20U;
    for (std::size_t start = 0; start < raw.size(); start += block) {
      const Bytes::Visit visit(raw, start, std::min(block, raw.size() - start));
      const Bytes::Span part = visit.span();
      seen |= std::reduce(part.begin(), part.end(), std::byte{0}, std::bit_or());
      congru::detail::pack_array(DType::boolean, part.data(), part.size(), DType::boolean, bits.data(), start);
    }
  });
  return seen <= std::byte{1} ? DenseAttr::get(context, type, std::move(packed)) : nullptr;
}

}  // namespace

DenseReader::DenseReader(Context& context, const ReadOptions& options) : context_(context) {
  if (!options.similar) return;
  for (const graph::Weight& weight : options.similar->weights) {
    // A splat stores one element, whose byte could pass for several packed ones.
    const auto* tensor = weight.value.as<DenseAttr>();
    if (tensor && !tensor->splat) similar_.set(weight.name, weight.value);
  }
}

Ref<Attr> DenseReader::read(std::string_view name, const TensorType& type, const Bytes& raw) {
  if (type.dtype == DType::boolean) return pack_booleans(context_, type, raw);
  const Ref<Attr> namesake = similar_.get(name).value_or(nullptr);
  // Payloads that compare equal share their hash, which saves a pass over this one.
  const bool is_twin = namesake && namesake.as<DenseAttr>()->type == type && namesake.as<DenseAttr>()->data == raw;
  Ref<Attr> tensor = DenseAttr::get(context_, type, raw);
  if (is_twin) twins.set(tensor, namesake);
  return tensor;
}

bool is_structural(const TensorType& type) {
  const bool is_shape_type = type.dtype == DType::i64 || type.dtype == DType::i32 || type.dtype == DType::boolean;
  return type.dtype == DType::string || (is_shape_type && type.element_count() <= most_structural_elements);
}

}  // namespace congru::formats
