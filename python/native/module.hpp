#pragma once

#include "errors.hpp"

namespace congru::python {

void bind_algorithms(nb::module_& module);
void bind_patterns(nb::module_& module);
void bind_passes(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_map(nb::module_& module);
void bind_set(nb::module_& module);
void bind_array(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_loops(nb::module_& module);
void bind_models(nb::module_& module);
void bind_graphs(nb::module_& module);

}  // namespace congru::python
