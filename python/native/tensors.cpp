#include "tensors.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <congru/python.hpp>

#include "module.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

/// The elements as bytes that cannot be written to. Those of under a byte are spread out, and a splat has only one.
nb::object stored_elements(const DenseAttr& tensor) {
  const DType dtype = tensor.type.dtype;
  const auto spread = [&](std::span<std::byte> bytes) {
    (void)detail::unpack_array(dtype, tensor.data.data(), 0, dtype, bytes.data(), bytes.size());  // All fit.
  };
  auto* held =
      new Bytes(storage_width(dtype) < 8 ? Bytes::build(tensor.splat ? 1 : tensor.size(), spread) : tensor.data);
  const nb::capsule owner(held, [](void* bytes) noexcept { delete static_cast<Bytes*>(bytes); });
  static constexpr std::uint8_t nothing = 0;
  const auto* first = held->empty() ? &nothing : reinterpret_cast<const std::uint8_t*>(held->data());
  return nb::cast(nb::ndarray<nb::memview, const std::uint8_t>(first, {held->size()}, owner));
}

nb::object shape_of(const DenseAttr& tensor) {
  nb::object shape = checked(PyTuple_New(std::ssize(tensor.type.shape)));
  Py_ssize_t axis = 0;
  for (const std::int64_t length : tensor.type.shape)
    PyTuple_SET_ITEM(shape.ptr(), axis++, nb::int_(length).release().ptr());
  return shape;
}

/// A contiguous array's memory. To borrow it this way costs a fraction of what `nb::ndarray` does.
class Buffer {
 public:
  Buffer(nb::handle array, int flags) : is_held_(PyObject_GetBuffer(array.ptr(), &view_, PyBUF_ND | flags) == 0) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (is_held_) PyBuffer_Release(&view_);
  }

  /// If it is not, Python's error is set.
  [[nodiscard]] bool is_held() const { return is_held_; }
  const Py_buffer* operator->() const { return &view_; }

 private:
  Py_buffer view_{};
  bool is_held_;
};

/// Null unless the format, in the notation of `struct`, is one real type of C in this machine's byte order.
std::optional<DType> c_type_of(const Buffer& buffer) {
  const std::string_view format = buffer->format;
  const auto is_among = [&](std::string_view codes) {
    return format.size() == 1 && codes.find(format[0]) != codes.npos;
  };
  const int bits = 8 * static_cast<int>(buffer->itemsize);
  if (is_among("fd")) return bits == 32 ? DType::f32 : DType::f64;
  if (is_among("bhilq")) return signed_int(bits);
  if (is_among("BHILQ")) return unsigned_int(bits);
  return is_among("?") ? std::optional(DType::boolean) : std::nullopt;
}

DType element_type(std::string_view name, std::size_t item_size) {
  const DType dtype = parse_dtype(name);
  if (item_size != std::max<std::size_t>(1, storage_width(dtype) / 8))
    fail_type("the array's elements do not have the size of " + std::string(name));
  return dtype;
}

/// It borrows an array that is in that form already.
Bytes payload_of(const TensorType& type, DType array_type, Bytes::Span array) {
  if (type.dtype == array_type && storage_width(array_type) >= 8) return Bytes::borrow(array);
  return Bytes::build(type.byte_size(), [&](std::span<std::byte> packed) {
    detail::pack_array(array_type, array.data(), type.element_count(), type.dtype, packed.data());
  });
}

Ref<DenseAttr> intern(Context& context, const Buffer& buffer, DType array_type, std::optional<std::string_view> dtype) {
  const TensorType type{dtype ? parse_dtype(*dtype) : array_type,
                        Array<std::int64_t>(buffer->shape, buffer->shape + buffer->ndim)};
  const Bytes::Span array(static_cast<const std::byte*>(buffer->buf), static_cast<std::size_t>(buffer->len));
  const WithoutGil released;
  Bytes payload = payload_of(type, array_type, array);
  payload.own();  // The copy comes first, so that a writer on another thread cannot part the tensor from its hash.
  return DenseAttr::get(context, type, std::move(payload));
}

Ref<DenseAttr> dense(Context& context, nb::handle array, std::string_view own, std::optional<std::string_view> dtype) {
  const Buffer buffer(array, 0);
  if (!buffer.is_held()) throw nb::python_error();
  return intern(context, buffer, element_type(own, static_cast<std::size_t>(buffer->itemsize)), dtype);
}

/// Null unless it is a contiguous NumPy array of a type of C, which needs no preparing in Python.
Ref<DenseAttr> dense_if_plain(Context& context, nb::handle values, std::optional<std::string_view> dtype) {
  if (std::string_view(Py_TYPE(values.ptr())->tp_name) != "numpy.ndarray") return nullptr;
  const Buffer buffer(values, PyBUF_FORMAT);
  if (!buffer.is_held()) {
    PyErr_Clear();
    return nullptr;
  }
  const std::optional<DType> array_type = c_type_of(buffer);
  return array_type ? intern(context, buffer, *array_type, dtype) : nullptr;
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
  const TensorType type{element_type(dtype, array.itemsize()),
                        Array<std::int64_t>(array.shape_ptr(), array.shape_ptr() + array.ndim())};
  return {type, payload_of(type, type.dtype, {static_cast<const std::byte*>(array.data()), array.nbytes()})};
}

void bind_tensors(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def(nb::init<>())
      .def(
          "intern", [](Context& context, const Ref<>& term) { return context.intern(term); }, Unlocked())
      .def("collect", &Context::collect, Unlocked())
      .def("__len__", [](const Context& context) { return context.stats().objects; });
  module.def("dense", dense, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("dense_if_plain", dense_if_plain, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("shape_of", shape_of);
  module.def("dtype_of", [](const DenseAttr& tensor) { return to_string(tensor.type.dtype); });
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
