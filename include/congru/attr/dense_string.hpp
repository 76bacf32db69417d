#pragma once

#include <congru/attr/attr.hpp>
#include <ranges>

namespace congru {

/// A constant tensor of strings, in one allocation. If all are alike, it stores only one.
struct DenseStringAttr : Attr {
  Array<std::int64_t> shape;
  Bytes data;          ///< Where each string ends, as 64-bit offsets, and then all the characters.
  bool splat = false;  ///< `data` is one string. Set for every tensor that allows it.
  CONGRU_NODE("congru.DenseStringAttr", shape, contents(data, splat));

  /// From one string for each element.
  [[nodiscard]] static Ref<DenseStringAttr> get(Context& context, Array<std::int64_t> shape,
                                                const std::vector<std::string_view>& values);
  template <std::ranges::forward_range Values>
    requires std::is_reference_v<std::ranges::range_reference_t<const Values>>
  [[nodiscard]] static Ref<DenseStringAttr> get(Context& context, Array<std::int64_t> shape, const Values& values) {
    return get(context, std::move(shape), std::vector<std::string_view>(std::begin(values), std::end(values)));
  }
  /// Every element the same. O(1) at any size.
  [[nodiscard]] static Ref<DenseStringAttr> get_splat(Context& context, Array<std::int64_t> shape,
                                                      std::string_view value);

  [[nodiscard]] TensorType type() const { return {DType::string, shape}; }
  [[nodiscard]] std::size_t size() const { return type().element_count(); }
  [[nodiscard]] bool is_splat() const noexcept { return splat; }
  /// An element by its row-major index. It lasts as long as the tensor.
  [[nodiscard]] std::string_view at(std::size_t index) const;
  /// A random-access view of the elements, which keeps the tensor alive.
  [[nodiscard]] auto values() const {
    return std::views::iota(std::size_t{0}, size()) |
           std::views::transform([self = ref_to(*this)](std::size_t i) { return self->at(i); });
  }

  void canonicalize();
  [[nodiscard]] std::string congru_text() const;
};

}  // namespace congru

CONGRU_EXTERN_NODE(congru::DenseStringAttr)
