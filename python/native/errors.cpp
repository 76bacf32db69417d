#include "errors.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <congru/core/interrupt.hpp>

namespace congru::python {
namespace {

PyObject* error_class = nullptr;

void raise(PyObject* kind, const char* message) { PyErr_SetObject(kind, to_text(message).ptr()); }

PyObject* class_of_error(nb::exception_type type) {
  switch (type) {
    case nb::exception_type::attribute_error:
      return PyExc_AttributeError;
    case nb::exception_type::index_error:
      return PyExc_IndexError;
    case nb::exception_type::key_error:
      return PyExc_KeyError;
    case nb::exception_type::value_error:
      return PyExc_ValueError;
    default:
      return PyExc_TypeError;
  }
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  if (!thrown) stop_thread();  // It is no C++ exception, but Python ending a thread: see gil.hpp.
  try {
    std::rethrow_exception(thrown);
  } catch (Refusal& refusal) {
    nb::python_error(refusal.original).restore();
  } catch (Interruption& interruption) {
    nb::python_error(interruption.original).restore();
  } catch (const Error& error) {
    raise(error_class, error.what());
  }
}

/// The end of a thread's stack, in which no call into Python starts.
struct Reserve {
  /// Half of a small stack, so that whatever fitted before a call has room to happen once more inside it.
  static Reserve of_this_thread() {
    constexpr std::size_t largest = std::size_t{2} << 20U;
    void* end = nullptr;
    std::size_t size = 0;
    if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &end, &size);
      pthread_attr_destroy(&attributes);
    }
    return {std::bit_cast<std::uintptr_t>(end), std::min(size / 2, largest)};
  }

  [[nodiscard]] bool holds(const void* frame) const { return std::bit_cast<std::uintptr_t>(frame) - start < size; }

  std::uintptr_t start = 0;
  std::size_t size = ~std::size_t{0};  ///< Until it is measured, it holds every frame.
};

}  // namespace

void require_stack() {
  static constinit thread_local Reserve reserve;
  const void* frame = __builtin_frame_address(0);
  if (!reserve.holds(frame)) return;
  reserve = Reserve::of_this_thread();  // The main thread's limit may also have been raised.
  if (!reserve.holds(frame)) return;
  PyErr_SetString(PyExc_RecursionError, "passes or containers nest too deep for this thread's stack");
  throw nb::python_error();
}

Refusal::Refusal(const nb::python_error& error) : Error(from_text(nb::repr(error.value()))), original(error) {}

void raise_in_python() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    raise(class_of_error(error.type()), error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    raise(PyExc_RuntimeError, error.what());
  }
}

nb::object to_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

std::string from_text(nb::handle text) {
  if (PyUnicode_Check(text.ptr()) && PyUnicode_IS_ASCII(text.ptr())) return std::string(ascii_in(text));
  const nb::object bytes = checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

void check_signals() {
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw Interruption{nb::python_error()};
}

void bind_errors(nb::module_& module) {
  error_class = PyErr_NewExceptionWithDoc("congru.Error", "What congru refuses, and why.", nullptr, nullptr);
  module.attr("Error") = nb::handle(error_class);
  nb::register_exception_translator(translate);
  set_interrupt_check(check_signals);
}

}  // namespace congru::python
