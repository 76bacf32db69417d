#pragma once

#include <congru/attr/attr.hpp>
#include <congru/attr/element.hpp>
#include <congru/containers/convert.hpp>
#include <cstring>

namespace congru {

/// A constant tensor of numbers. Each value has one stored form however it was built: elements are packed,
/// low bits first, padding bits are zero, and a tensor whose elements are all alike stores only one.
struct DenseAttr : Attr {
  TensorType type;
  Bytes data;
  bool splat = false;  ///< `data` is one element. Set for every tensor that allows it.
  CONGRU_NODE("congru.DenseAttr", type, contents(data, splat));

  /// From one number for each element. Floats round to the nearest, and integers must fit.
  template <std::ranges::sized_range Values>
    requires detail::Number<std::ranges::range_value_t<Values>>
  [[nodiscard]] static Ref<DenseAttr> get(Context& context, TensorType type, const Values& values) {
    check_count(type, std::ranges::size(values));
    Bytes packed = pack(type.dtype, values);
    return context.make<DenseAttr>(std::move(type), std::move(packed));
  }
  template <detail::Number T>
  [[nodiscard]] static Ref<DenseAttr> get(Context& context, TensorType type, std::initializer_list<T> values) {
    return get(context, std::move(type), std::span(values));
  }
  /// From packed elements. Nothing is copied: see `Bytes::wrap` and `Bytes::map_file`.
  [[nodiscard]] static Ref<DenseAttr> get(Context& context, TensorType type, Bytes packed) {
    return context.make<DenseAttr>(std::move(type), std::move(packed));
  }
  /// From packed elements, which are copied only if the tensor is new.
  [[nodiscard]] static Ref<DenseAttr> get_raw(Context& context, TensorType type, Bytes::Span packed) {
    return get(context, std::move(type), Bytes::borrow(packed));
  }
  /// Every element the same. O(1) at any size.
  template <detail::Number T>
  [[nodiscard]] static Ref<DenseAttr> get_splat(Context& context, TensorType type, T value) {
    Bytes packed = pack(type.dtype, std::span<const T>(&value, 1));
    return context.make<DenseAttr>(std::move(type), std::move(packed), true);
  }

  [[nodiscard]] std::size_t size() const { return type.element_count(); }
  /// True for one element, and false for none.
  [[nodiscard]] bool is_splat() const noexcept { return splat; }
  [[nodiscard]] Bytes::Span stored_bytes() const noexcept { return data.span(); }
  /// All elements, packed. It is the stored payload unless this is a splat.
  [[nodiscard]] Bytes expanded_bytes() const;

  /// An element by its row-major index, converted as `to<T>` does.
  template <detail::Number T>
  [[nodiscard]] T at(std::size_t index) const {
    if (const std::size_t count = size(); index >= count) detail::fail_index(index, count);
    return unchecked_at<T>(index);
  }
  /// A random-access view of the elements, which keeps the tensor alive.
  template <detail::Number T>
  [[nodiscard]] auto values() const {
    return std::views::iota(std::size_t{0}, size()) |
           std::views::transform([self = ref_to(*this)](std::size_t i) { return self->unchecked_at<T>(i); });
  }

  /// The same elements in another shape. It shares the payload.
  [[nodiscard]] Ref<DenseAttr> reshape(Context& context, Array<std::int64_t> shape) const;
  /// The same bits as another type of the same width. It shares the payload.
  [[nodiscard]] Ref<DenseAttr> bit_cast(Context& context, DType dtype) const;

  void canonicalize();
  [[nodiscard]] std::string congru_text() const;

 private:
  static void check_count(const TensorType& type, std::size_t count);

  template <class Values>
  static Bytes pack(DType dtype, const Values& values) {
    using T = std::ranges::range_value_t<Values>;
    if constexpr (std::ranges::contiguous_range<Values>) {
      if (detail::is_layout_of<T>(dtype)) return Bytes::borrow(std::as_bytes(std::span(values)));
    }
    const TensorType flat{dtype, {static_cast<std::int64_t>(std::ranges::size(values))}};
    return Bytes::build(flat.byte_size(), [&](std::span<std::byte> packed) {
      std::size_t index = 0;
      try {
        for (const T value : values) write_element(dtype, packed.data(), index++, detail::widen(value));
      } catch (const Error& cause) {
        detail::fail_element(index - 1, cause);
      }
    });
  }

  template <class T>
  [[nodiscard]] T unchecked_at(std::size_t index) const {
    if (splat) index = 0;
    if (detail::is_layout_of<T>(type.dtype)) {
      T value;
      std::memcpy(static_cast<void*>(&value), data.data() + index * sizeof(T), sizeof(T));
      return value;
    }
    const auto convert = []<class From>(From value) -> T {
      if constexpr (detail::Complex<T>) {
        return {to<typename T::value_type>(std::real(value)), to<typename T::value_type>(std::imag(value))};
      } else if constexpr (detail::Complex<From>) {
        detail::fail("a complex element must be read as a std::complex");
      } else {
        return to<T>(value);
      }
    };
    return std::visit(convert, read_element(type.dtype, data.data(), index));
  }
};

}  // namespace congru

CONGRU_EXTERN_NODE(congru::DenseAttr)
