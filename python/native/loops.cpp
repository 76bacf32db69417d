#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <congru/loops.hpp>
#include <congru/python.hpp>

#include "module.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

using namespace loops;

template <class F>
auto by_kind(const Node& node, const F& f) {
  if (const auto* kernel = as<Kernel>(node)) return f(ref_to(*kernel));
  if (const auto* stmt = as<Stmt>(node)) return f(ref_to(*stmt));
  if (const auto* expr = as<Expr>(node)) return f(ref_to(*expr));
  fail_type(type_of(node).name + " is no kernel, statement or expression of the loop IR");
}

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
  module.def(
      "to_text", [](const Node& node) { return by_kind(node, [](const auto& own) { return loops::to_text(*own); }); },
      Unlocked());
  module.def(
      "simplify", [](const Node& node) { return by_kind(node, [](const auto& own) { return Ref<>(simplify(own)); }); },
      Unlocked());
  module.def("specialize", [](const Ref<Kernel>& kernel, nb::handle values) {
    return specialize(kernel, from_python<Map<String, Value>>(values, "values"));
  });
  module.def("unroll", unroll, Unlocked());
  module.def(
      "cse", [](const Ref<Kernel>& kernel) { return eliminate_common_subexpressions(kernel).kernel; }, Unlocked());
  module.def("interpret", run, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace congru::python
