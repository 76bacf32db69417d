#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <congru/attr/builtin.hpp>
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

/// The bits of an integer that is too large for a `Value`, and fits a `u64`.
std::optional<std::int64_t> bits_if_large(nb::handle given) {
  std::uint64_t number = 0;
  const bool is_large = PyIndex_Check(given.ptr()) != 0 && nb::try_cast(given, number) && number >> 63U != 0;
  return is_large ? std::optional(static_cast<std::int64_t>(number)) : std::nullopt;
}

Ref<Kernel> specialized(const Ref<Kernel>& kernel, nb::handle given) {
  Map<String, Value> values;
  for (const auto [name, value] : to_dict(given)) {
    const std::optional<std::int64_t> bits = bits_if_large(value);
    values.set(from_python<String>(name, "a parameter's name"),
               bits ? Value(make<IntegerAttr>(DType::u64, *bits)) : from_python<Value>(value, "a parameter's value"));
  }
  return specialize(kernel, values);
}

Value call_intrinsic(nb::handle handler, const Intrinsic& intrinsic, std::span<const Value> values) {
  const WithGil gil;
  nb::list arguments;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool is_by_bits = facts_of(*intrinsic.arguments[i]).type == DType::u64;
    arguments.append(is_by_bits ? nb::int_(static_cast<std::uint64_t>(values[i].as<std::int64_t>()))
                                : read_any(values[i]));
  }
  const nb::object result = call(handler, python::to_text(intrinsic.format), nb::tuple(arguments));
  const std::optional<std::int64_t> bits = intrinsic.type == DType::u64 ? bits_if_large(result) : std::nullopt;
  return bits ? Value(*bits) : from_python<Value>(result, "the result of an intrinsic");
}

nb::object run(const Kernel& kernel, nb::handle given, nb::handle intrinsics) {
  const auto arguments = from_python<Arguments>(given, "an argument");
  TypedIntrinsicHandler handler;
  if (!intrinsics.is_none()) handler = std::bind_front(call_intrinsic, intrinsics);
  Context context;
  return read_any(unlocked([&] { return Arguments(interpret_typed(context, kernel, arguments, handler)); }));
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
  module.def("specialize", specialized);
  module.def("unroll", unroll, Unlocked());
  module.def(
      "cse", [](const Ref<Kernel>& kernel) { return eliminate_common_subexpressions(kernel).kernel; }, Unlocked());
  module.def("interpret", run, nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace congru::python
