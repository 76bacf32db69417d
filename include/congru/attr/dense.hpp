#pragma once

#include <congru/attr/attr.hpp>
#include <congru/attr/bulk.hpp>
#include <congru/attr/element_view.hpp>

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
  [[nodiscard]] static Ref<DenseAttr> get(Context& context, const TensorType& type, const Values& values) {
    return context.make<DenseAttr>(type, pack_each(type, values));
  }
  template <std::ranges::sized_range Values>
    requires detail::Number<std::ranges::range_value_t<Values>>
  [[nodiscard]] CONGRU_DETAIL_LASTING static const DenseAttr& get(Context::Scope& scope, const TensorType& type,
                                                                  const Values& values) {
    return scope.make<DenseAttr>(type, pack_each(type, values));
  }
  template <detail::Number T>
  [[nodiscard]] static Ref<DenseAttr> get(Context& context, const TensorType& type, std::initializer_list<T> values) {
    return get(context, type, std::span(values));
  }
  /// From packed elements. Nothing is copied: see `Bytes::wrap` and `Bytes::map_file`.
  [[nodiscard]] static Ref<DenseAttr> get(Context& context, const TensorType& type, Bytes packed) {
    return context.make<DenseAttr>(type, std::move(packed));
  }
  /// From packed elements, which are copied only if the tensor is new.
  [[nodiscard]] static Ref<DenseAttr> get_raw(Context& context, const TensorType& type, Bytes::Span packed) {
    return get(context, type, Bytes::borrow(packed));
  }
  /// Every element the same. O(1) at any size.
  template <detail::Number T>
  [[nodiscard]] static Ref<DenseAttr> get_splat(Context& context, const TensorType& type, T value) {
    return context.make<DenseAttr>(type, pack(type.dtype, std::span<const T>(&value, 1)), true);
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
  /// A random-access view of the elements, which keeps the tensor alive. It is fastest when walked by `++`.
  template <detail::Number T>
  [[nodiscard]] detail::ElementView<DenseAttr, T> values() const {
    return detail::ElementView<DenseAttr, T>(*this);
  }

  /// Fills `out` with the elements from `first` on, as `at` gives them, but many times as fast.
  template <detail::Number T, std::size_t extent>
  void read(std::span<T, extent> out, std::size_t first = 0) const {
    const std::size_t count = size();
    if (first > count || out.size() > count - first) detail::fail_index(std::max(first, count), count);
    if (detail::try_read(*this, std::span<T>(out), first)) return;
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = unchecked_at<T>(first + i);
  }

  /// The same elements in another shape. It shares the payload.
  [[nodiscard]] Ref<DenseAttr> reshape(Context& context, Array<std::int64_t> shape) const;
  /// The same bits as another type of the same width. It shares the payload.
  [[nodiscard]] Ref<DenseAttr> bit_cast(Context& context, DType dtype) const;

  void canonicalize();
  [[nodiscard]] std::string congru_text() const;
  using CongruVouches = DenseAttr;
  /// A small tensor is looked for as it is given. A large one would be hashed in vain if it were a splat.
  static bool congru_may_be_canonical(const TensorType& /*type*/, const Bytes& data = {}, bool /*splat*/ = false) {
    return data.size() <= 1024;
  }

 private:
  template <class, class>
  friend class detail::ElementIterator;

  static void check_count(const TensorType& type, std::size_t count);
  static std::size_t packed_size(DType dtype, std::size_t count);

  template <class Values>
  static Bytes pack_each(const TensorType& type, const Values& values) {
    const std::size_t count = std::ranges::size(values);
    if (type.shape.size() != 1 || std::cmp_not_equal(type.shape[0], count)) check_count(type, count);
    return pack(type.dtype, values);
  }

  template <class Values>
  static Bytes pack(DType dtype, const Values& values) {
    using T = std::ranges::range_value_t<Values>;
    if constexpr (std::ranges::contiguous_range<Values>) {
      if (detail::is_layout_of<T>(dtype)) return Bytes::borrow(std::as_bytes(std::span(values)));
    }
    return Bytes::build(packed_size(dtype, std::ranges::size(values)),
                        [&](std::span<std::byte> packed) { detail::pack(dtype, values, packed.data()); });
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
