#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <congru/loops.hpp>
#include <congru/python.hpp>

#include "module.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

using namespace loops;

nb::object run(const Kernel& kernel, nb::handle given, nb::handle intrinsics) {
  const auto arguments = from_python<Arguments>(given, "an argument");
  IntrinsicHandler handler;
  if (!intrinsics.is_none()) {
    handler = [&](std::string_view format, std::span<const Value> values) {
      const WithGil gil;
      return from_python<Value>(call(intrinsics, python::to_text(format), read_any(Array<Value>(values))),
                                "the result of an intrinsic");
    };
  }
  Context context;
  return read_any(unlocked([&] { return Arguments(interpret(context, kernel, arguments, handler)); }));
}

}  // namespace

void bind_loops(nb::module_& module) {
  module.def("parse", parse, Unlocked());
  module.def("to_text", [](const Kernel& kernel) { return loops::to_text(kernel); }, Unlocked());
  module.def("to_text", [](const Stmt& stmt) { return loops::to_text(stmt); });
  module.def("to_text", [](const Expr& expr) { return loops::to_text(expr); });
  module.def("simplify", nb::overload_cast<const Ref<Kernel>&>(simplify), Unlocked());
  module.def("simplify", nb::overload_cast<const Ref<Stmt>&>(simplify), Unlocked());
  module.def("simplify", nb::overload_cast<const Ref<Expr>&>(simplify), Unlocked());
  module.def("specialize", [](const Ref<Kernel>& kernel, nb::handle values) {
    return specialize(kernel, from_python<Map<String, Value>>(values, "values"));
  });
  module.def("unroll", unroll, Unlocked());
  module.def(
      "cse", [](const Ref<Kernel>& kernel) { return eliminate_common_subexpressions(kernel).kernel; }, Unlocked());
  module.def("interpret", run, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace congru::python
