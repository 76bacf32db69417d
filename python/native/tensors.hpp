#pragma once

#include <nanobind/ndarray.h>

#include <congru/attr/dense.hpp>

#include "errors.hpp"

namespace congru::python {

using Elements = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

/// From an array that has a byte for each element of under a byte. The payload is borrowed from it, unless it is
/// packed.
std::pair<TensorType, Bytes> elements_of(const Elements& array, std::string_view dtype);

}  // namespace congru::python
