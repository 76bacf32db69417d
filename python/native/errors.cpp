#include "errors.hpp"

#include <congru/core/interrupt.hpp>

namespace congru::python {
namespace {

PyObject* error_class = nullptr;

void raise(PyObject* kind, const char* message) { PyErr_SetObject(kind, to_text(message).ptr()); }

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  if (!thrown) stop_thread();  // It is no C++ exception, but Python ending a thread: see gil.hpp.
  try {
    std::rethrow_exception(thrown);
  } catch (Refusal& refusal) {
    nb::python_error(refusal.original).restore();
  } catch (const Error& error) {
    raise(error_class, error.what());
  }
}

}  // namespace

Refusal::Refusal(const nb::python_error& error) : Error(from_text(nb::repr(error.value()))), original(error) {}

void raise_in_python() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const nb::builtin_exception& error) {
    raise(error.type() == nb::exception_type::attribute_error ? PyExc_AttributeError : PyExc_TypeError, error.what());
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
  const nb::object bytes = checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<std::size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

void check_signals() {
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void bind_errors(nb::module_& module) {
  error_class = PyErr_NewExceptionWithDoc("congru.Error", "What congru refuses, and why.", nullptr, nullptr);
  module.attr("Error") = nb::handle(error_class);
  nb::register_exception_translator(translate);
  set_interrupt_check(check_signals);
}

}  // namespace congru::python
