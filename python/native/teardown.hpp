#pragma once

#include "errors.hpp"

namespace congru::python {

/// Calls `finish` on a dead object: at once, or after the objects around it if they nest deeply. So freeing takes
/// little stack. Python's own trashcan is only for objects that the cycle collector knows.
void tear_down(PyObject* dead, destructor finish) noexcept;

}  // namespace congru::python
