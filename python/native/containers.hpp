#pragma once

#include "errors.hpp"

namespace congru::python {

/// A `congru.Map` of pairs, and a `congru.Set`.
nb::object new_map(nb::handle items);
nb::object new_set(nb::handle items);

}  // namespace congru::python
