// The cycle collector is shown an analysis's handlers and facts, since either may refer back to it.
#include <congru/passes/analysis.hpp>

#include "classes.hpp"
#include "module.hpp"

namespace congru::python {
namespace {

struct Fact {
  friend bool is_handle_to(const Fact& fact, const Node* node) {
    return node_in(fact.object) == node && Py_REFCNT(fact.object.ptr()) == 1;
  }

  nb::object object;
};

struct AnalysisObject {
  AnalysisObject(nb::handle self, nb::handle given) {
    std::vector<Analysis<Fact>::Handler> handlers;
    const auto add = [&](const NodeType* family, nb::handle function) {
      if (PyCallable_Check(function.ptr()) == 0) fail_type("a handler is a function of a node and the analysis");
      functions.push_back(nb::borrow(function));
      handlers.push_back({family, [self, function](const Node& node, Analysis<Fact>& /*of*/) {
                            return Fact{run_hook([&] { return call(function, wrap(node), self); })};
                          }});
    };
    if (PyCallable_Check(given.ptr()) != 0) {
      add(nullptr, given);
    } else {
      for (const auto [cls, function] : to_dict(given)) add(class_at(cls).family, function);
    }
    facts = std::make_unique<Analysis<Fact>>(std::move(handlers));
  }

  std::vector<nb::object> functions;      // The handlers borrow them.
  std::unique_ptr<Analysis<Fact>> facts;  // Null once the cycle collector has cleared it.
};

int traverse_analysis(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (!nb::inst_ready(self)) return 0;
  const AnalysisObject& analysis = *nb::inst_ptr<AnalysisObject>(self);
  for (const nb::object& function : analysis.functions) Py_VISIT(function.ptr());
  int result = 0;
  const auto visit_fact = [&](const Fact& fact) { result = result != 0 ? result : visit(fact.object.ptr(), arg); };
  if (analysis.facts) analysis.facts->each_fact(visit_fact);
  return result;
}

int clear_analysis(PyObject* self) {
  if (!nb::inst_ready(self)) return 0;
  AnalysisObject& analysis = *nb::inst_ptr<AnalysisObject>(self);
  analysis.facts.reset();
  std::exchange(analysis.functions, {}).clear();
  return 0;
}

}  // namespace

void bind_analysis(nb::module_& module) {
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse_analysis)},
                                      {Py_tp_clear, reinterpret_cast<void*>(clear_analysis)},
                                      {}};
  nb::class_<AnalysisObject>(module, "Analysis", nb::type_slots(slots), nb::is_generic(), nb::is_weak_referenceable())
      .def("__init__", [](nb::pointer_and_handle<AnalysisObject> self,
                          nb::handle handlers) { new (self.p) AnalysisObject(self.h, handlers); })
      .def("__call__", [](AnalysisObject& self, const Node& node) { return (*self.facts)(node).object; })
      .def("collect", [](AnalysisObject& self) { self.facts->collect(); });
}

}  // namespace congru::python
