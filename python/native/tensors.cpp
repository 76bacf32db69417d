#include "tensors.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <congru/python.hpp>

#include "module.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

/// The elements as bytes that cannot be written to. Those of under a byte are spread out, and a splat has only one.
nb::object stored_elements(const DenseAttr& tensor) {
  const std::size_t width = storage_width(tensor.type.dtype);
  const auto spread = [&](std::span<std::byte> bytes) {
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<std::byte>(read_bits(tensor.data.data(), i * width, width));
  };
  auto* held = new Bytes(width < 8 ? Bytes::build(tensor.splat ? 1 : tensor.size(), spread) : tensor.data);
  const nb::capsule owner(held, [](void* bytes) noexcept { delete static_cast<Bytes*>(bytes); });
  static constexpr std::uint8_t nothing = 0;
  const auto* first = held->empty() ? &nothing : reinterpret_cast<const std::uint8_t*>(held->data());
  return nb::cast(nb::ndarray<nb::memview, const std::uint8_t>(first, {held->size()}, owner));
}

template <class Number>
Ref<DenseAttr> converted(Context& context, const nb::ndarray<const Number, nb::c_contig, nb::device::cpu>& array,
                         std::string_view dtype) {
  const TensorType type{parse_dtype(dtype), Array<std::int64_t>(array.shape_ptr(), array.shape_ptr() + array.ndim())};
  return DenseAttr::get(context, type, std::span(array.data(), array.size()));
}

/// The same memory, with another DLPack code for its elements.
template <class... Access>
nb::object typed_as(nb::handle array, std::uint8_t code) {
  using Given = nb::ndarray<Access...>;
  // It holds what `array` exported, which may be a copy that `array` does not hold.
  const auto* given = new Given(nb::cast<Given>(array));
  const nb::capsule owner(given, [](void* held) noexcept { delete static_cast<Given*>(held); });
  const std::vector<std::size_t> shape(given->shape_ptr(), given->shape_ptr() + given->ndim());
  return nb::cast(nb::ndarray<nb::array_api, Access...>(
      given->data(), shape.size(), shape.data(), owner, given->stride_ptr(),
      {code, given->dtype().bits, given->dtype().lanes}, given->device_type(), given->device_id()));
}

}  // namespace

std::pair<TensorType, Bytes> elements_of(const Elements& array, std::string_view dtype) {
  const TensorType type{parse_dtype(dtype), Array<std::int64_t>(array.shape_ptr(), array.shape_ptr() + array.ndim())};
  const std::size_t width = storage_width(type.dtype);
  if (array.itemsize() != std::max<std::size_t>(1, width / 8))
    fail_type("the array's elements do not have the size of " + std::string(dtype));
  const Bytes::Span bytes(static_cast<const std::byte*>(array.data()), array.nbytes());
  if (width >= 8) return {type, Bytes::borrow(bytes)};
  return {type, Bytes::build(type.byte_size(), [&](std::span<std::byte> packed) {
            for (std::size_t i = 0; i < bytes.size(); ++i) {
              const auto bits = static_cast<std::uint64_t>(bytes[i]);
              write_bits(packed.data(), i * width, width,
                         type.dtype == DType::boolean ? bits != 0 : bits & ((1U << width) - 1));
            }
          })};
}

void bind_tensors(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def(nb::init<>())
      .def(
          "intern", [](Context& context, const Ref<>& term) { return context.intern(term); }, Unlocked())
      .def("collect", &Context::collect, Unlocked())
      .def("__len__", [](const Context& context) { return context.stats().objects; });
  module.def("dense", [](Context& context, const Elements& array, std::string_view dtype) {
    // The copy comes first, so that a writer on another thread cannot part the tensor from its hash.
    auto [type, bytes] = elements_of(array, dtype);
    const WithoutGil released;
    bytes.own();
    return DenseAttr::get(context, type, std::move(bytes));
  });
  module.def("converted", converted<std::int64_t>, Unlocked());
  module.def("converted", converted<std::uint64_t>, Unlocked());
  module.def("converted", converted<double>, Unlocked());
  module.def("converted", converted<std::complex<double>>, Unlocked());
  module.def("is_packed", [](const DenseAttr& tensor) { return storage_width(tensor.type.dtype) < 8; });
  module.def("stored_elements", stored_elements);
  module.def("typed_as", [](nb::handle array, std::uint8_t code, bool is_copy) {
    return is_copy ? typed_as<>(array, code) : typed_as<nb::ro>(array, code);
  });
  module.def("dlpack_code", [](nb::handle given) {
    nb::ndarray<nb::ro> array;
    return nb::try_cast(given, array) ? nb::object(nb::int_(array.dtype().code)) : nb::none();
  });
}

}  // namespace congru::python
