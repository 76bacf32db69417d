// The library's types are the process's, and their classes are one interpreter's. So this module is made only once.
// NB_MODULE would change nanobind's state before it could refuse, so the module is defined here.
#include "module.hpp"

#include "classes.hpp"

namespace congru::python {
namespace {

void bind_all(nb::module_ module) {
  nb::set_leak_warnings(false);  // Classes and their defaults last as long as their node types: for good.
  module.attr("version") = CONGRU_VERSION;
  bind_errors(module);
  bind_objects(module);
  bind_classes(module);
  bind_declaration(module);
  bind_map(module);
  bind_set(module);
  bind_array(module);
  bind_algorithms(module);
  bind_passes(module);
  bind_analysis(module);
  bind_tensors(module);
  bind_loops(module);
  bind_models(module);
  bind_graphs(module);
}

int refuse(const char* reason) {
  PyErr_SetString(PyExc_ImportError, reason);
  return -1;
}

/// An import after the package has left `sys.modules` puts back its first modules, which it lists in `modules`.
int import_module(PyObject* module) {
  constexpr const char* key = "congru.modules";
  static bool is_made = false;
  if (PyInterpreterState_Get() != PyInterpreterState_Main()) return refuse("congru cannot run in a subinterpreter");
  PyObject* state = PyInterpreterState_GetDict(PyInterpreterState_Get());
  if (PyObject* first = PyDict_GetItemString(state, key)) return PyDict_Update(PyImport_GetModuleDict(), first);
  if (std::exchange(is_made, true)) return refuse("congru can be set up only once in a process");
  if (!nb::register_module(module)) return -1;
  return guarded(-1, [&] {
    bind_all(nb::borrow<nb::module_>(module));
    const nb::dict modules;
    modules[nb::handle(module).attr("__name__")] = nb::handle(module);
    nb::handle(module).attr("modules") = modules;
    return PyDict_SetItemString(state, key, modules.ptr());
  });
}

}  // namespace
}  // namespace congru::python

PyMODINIT_FUNC PyInit__native() {  // NOLINT(readability-identifier-naming, bugprone-reserved-identifier): Python's.
  static PyModuleDef_Slot slots[] = {{Py_mod_exec, reinterpret_cast<void*>(congru::python::import_module)}, {}};
  static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT, .m_name = "_native", .m_slots = slots};
  return PyModuleDef_Init(&definition);
}
