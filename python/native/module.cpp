#include "module.hpp"

#include "classes.hpp"

NB_MODULE(_native, module) {
  using namespace congru::python;
  nanobind::set_leak_warnings(false);  // Classes and their defaults last as long as their node types: for good.
  module.attr("version") = CONGRU_VERSION;
  bind_errors(module);
  bind_objects(module);
  bind_classes(module);
  bind_declaration(module);
  bind_containers(module);
  bind_algorithms(module);
  bind_passes(module);
  bind_tensors(module);
  bind_loops(module);
  bind_models(module);
  bind_graphs(module);
}
