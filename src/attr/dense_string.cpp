#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/dense_string.hpp>
#include <cstring>

#include "attr/tensor_text.hpp"

namespace congru {
namespace {

constexpr std::size_t offset_size = sizeof(std::uint64_t);

Bytes pack(std::span<const std::string_view> values) {
  std::size_t size = values.size() * offset_size;
  for (const std::string_view value : values) size += value.size();
  return Bytes::build(size, [&](std::span<std::byte> packed) {
    char* characters = reinterpret_cast<char*>(packed.data()) + values.size() * offset_size;
    std::uint64_t end = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      end += values[i].copy(characters + end, values[i].size());
      std::memcpy(packed.data() + i * offset_size, &end, offset_size);
    }
  });
}

/// Where the strings before `index` end.
std::uint64_t start_of(const Bytes& data, std::size_t index) {
  std::uint64_t offset = 0;
  if (index != 0) std::memcpy(&offset, data.data() + (index - 1) * offset_size, offset_size);
  return offset;
}

std::string_view stored_at(const Bytes& data, std::size_t stored, std::size_t index) {
  const char* characters = reinterpret_cast<const char*>(data.data()) + stored * offset_size;
  return {characters + start_of(data, index), characters + start_of(data, index + 1)};
}

}  // namespace

Ref<DenseStringAttr> DenseStringAttr::get(Context& context, Array<std::int64_t> shape,
                                          const std::vector<std::string_view>& values) {
  const TensorType type{DType::string, shape};
  if (type.element_count() != values.size()) {
    throw Error(fmt::format("{} takes {} values, not {}", to_string(type), type.element_count(), values.size()));
  }
  return context.make<DenseStringAttr>(std::move(shape), pack(values));
}

Ref<DenseStringAttr> DenseStringAttr::get_splat(Context& context, Array<std::int64_t> shape, std::string_view value) {
  return context.make<DenseStringAttr>(std::move(shape), pack({&value, 1}), true);
}

std::string_view DenseStringAttr::at(std::size_t index) const {
  const std::size_t count = size();
  if (index >= count) detail::fail_index(index, count);
  return splat ? stored_at(data, 1, 0) : stored_at(data, count, index);
}

std::string DenseStringAttr::congru_text() const {
  return detail::tensor_text(type(), splat, [&](std::size_t i) { return quote(at(i)); });
}

void DenseStringAttr::canonicalize() {
  const std::size_t count = size();
  const std::size_t stored = splat ? 1 : count;
  bool valid = stored <= data.size() / offset_size && start_of(data, stored) == data.size() - stored * offset_size;
  for (std::size_t i = 0; valid && i < stored; ++i) valid = start_of(data, i) <= start_of(data, i + 1);
  if (!valid) throw Error(fmt::format("the data of a {} is malformed", to_string(type())));
  if (count == 0) {
    data = {};
    splat = false;
    return;
  }
  const std::string_view first = stored_at(data, stored, 0);
  splat = std::ranges::all_of(std::views::iota(std::size_t{1}, stored),
                              [&](std::size_t i) { return stored_at(data, stored, i) == first; });
  if (splat && stored > 1) data = pack({&first, 1});
}

}  // namespace congru

CONGRU_COMPILE_NODE(congru::DenseStringAttr)
