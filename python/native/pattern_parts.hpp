// From Python's values to patterns, by the fields that they are to match.
#pragma once

#include <congru/structure/pattern.hpp>

#include "classes.hpp"

namespace congru::python {

/// What a dict with no pattern in it asks of a map.
enum class Dicts : bool { are_exact, list_entries };

Pattern class_pattern(nb::handle cls, const nb::tuple& positional, const nb::dict& named, Dicts dicts);

/// Within lists, tuples and dicts, for so many levels: such a one may hold itself.
bool holds_pattern(nb::handle given, int levels = 32);

/// Whether a pattern is among those arguments of a class, at any depth.
bool has_pattern(const Class& native, const nb::tuple& positional, const nb::dict& named);

/// Where no field is known yet: a pattern, a list or a dict of those, or what a `Value` can hold.
Pattern loose_pattern(nb::handle given);

}  // namespace congru::python
