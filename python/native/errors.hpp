#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <congru/core/error.hpp>

#include "gil.hpp"

namespace congru::python {

namespace nb = nanobind;

/// What a node's Python `check` or handler raised. The library may catch it as one of its own, and otherwise it is
/// raised again.
struct Refusal : Error {
  explicit Refusal(const nb::python_error& error);

  nb::python_error original;
};

/// What Python raised that is no verdict on a node, such as Ctrl-C. It is no `std::exception`, so that the library
/// neither mends it nor words it anew.
struct Interruption {
  nb::python_error original;
};

/// Runs Python's part in making or analysing a node. What it raises refuses the node, unless it says nothing of the
/// node.
template <class Work>
auto run_hook(const Work& work) {
  const WithGil gil;
  try {
    return work();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_RecursionError) || error.matches(PyExc_MemoryError))
      throw Interruption{error};
    throw Refusal(error);
  }
}

/// A RecursionError if this thread's stack is nearly used up. Python's limit counts only its own frames, and a pass
/// puts tens of kilobytes between two of those.
void require_stack();

/// One level of recursion on Python's data, for as long as it lives.
class Nested {
 public:
  explicit Nested(const char* where) {
    require_stack();
    if (Py_EnterRecursiveCall(where) != 0) throw nb::python_error();
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() { Py_LeaveRecursiveCall(); }
};

[[noreturn]] inline void fail_type(const std::string& message) { throw nb::type_error(message.c_str()); }

/// Takes a new reference from the C API, where null means that an error is set.
inline nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

template <class... Arguments>
nb::object call(nb::handle function, const Arguments&... given) {
  require_stack();
  const std::array<PyObject*, sizeof...(given)> arguments{given.ptr()...};
  return checked(surviving_shutdown<PyObject_Vectorcall>(function.ptr(), arguments.data(), arguments.size(), nullptr));
}

/// A name for a static variable. It is never freed.
inline PyObject* interned(const char* name) { return checked(PyUnicode_InternFromString(name)).release().ptr(); }

inline nb::dict to_dict(nb::handle mapping) { return nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(mapping)); }

/// Makes the exception that is being handled Python's.
void raise_in_python() noexcept;

/// For the slots of a type, which nanobind does not call.
template <class Result, class Work>
Result guarded(Result failure, const Work& work) noexcept {
  try {
    return work();
  } catch (...) {
    raise_in_python();
    return failure;
  }
}

template <class Work>
PyObject* guarded(const Work& work) noexcept {
  return guarded<PyObject*>(nullptr, [&] { return work().release().ptr(); });
}

/// Bytes that are not UTF-8 become lone surrogates, as in a file's name, and go back the same way.
nb::object to_text(std::string_view text);
std::string from_text(nb::handle text);
/// For a `str` that is known to be ASCII.
inline std::string_view ascii_in(nb::handle text) {
  return {static_cast<const char*>(PyUnicode_DATA(text.ptr())),
          static_cast<std::size_t>(PyUnicode_GET_LENGTH(text.ptr()))};
}

/// Raises KeyboardInterrupt, or whatever else a pending signal's handler does. It takes the GIL.
void check_signals();

void bind_errors(nb::module_& module);

}  // namespace congru::python
