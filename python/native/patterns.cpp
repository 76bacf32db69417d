#include <nanobind/stl/string.h>

#include <congru/structure/infix.hpp>

#include "match.hpp"
#include "module.hpp"
#include "pattern_parts.hpp"

namespace congru::python {
namespace {

using Is = Pattern::Is;

/// `layout` is kept for good, so Python asks once for each annotation.
struct HoleType {
  Pattern::Data data;
};

HoleType hole_type(nb::handle spec) {
  Layout layout = parse_layout(spec);
  if (!layout.notes.only.empty()) fail_type("a hole takes one class of nodes, and not a union; use a base and a guard");
  if (layout.type.kind == Kind::ref) return {{.is = Is::hole, .node_type = layout.type.target}};
  return {{.is = Is::hole, .type = new FieldType(std::move(layout.type))}};
}

/// The class of the nodes that a pattern matches, or None if it does not say.
nb::object class_matched(const Pattern& shape) {
  const Node* literal =
      shape->is == Is::literal && shape->type->kind == Kind::ref ? detail::node_at(shape->literal.get()) : nullptr;
  if (const NodeType* type = literal ? &type_of(*literal) : shape->node_type)
    return nb::borrow(reinterpret_cast<PyObject*>(class_of(*type).cls));
  for (const Pattern& part : shape->parts) {
    if (nb::object cls = class_matched(part); !cls.is_none()) return cls;
  }
  return nb::none();
}

std::vector<Pattern> loose_patterns(nb::handle given) {
  std::vector<Pattern> parts;
  for (const nb::handle part : given) parts.push_back(loose_pattern(part));
  return parts;
}

void bind_arithmetic(nb::module_& module) {
  using enum Pattern::Operation;
  nb::enum_<Pattern::Operation> operations(module, "Operation");
  for (const auto& [name, operation] :
       std::initializer_list<std::pair<const char*, Pattern::Operation>>{{"add", add},
                                                                         {"subtract", subtract},
                                                                         {"multiply", multiply},
                                                                         {"true_divide", true_divide},
                                                                         {"floor_divide", floor_divide},
                                                                         {"modulo", modulo},
                                                                         {"shift_left", shift_left},
                                                                         {"shift_right", shift_right},
                                                                         {"least", least},
                                                                         {"greatest", greatest},
                                                                         {"negate", negate},
                                                                         {"equal", equal},
                                                                         {"less", less},
                                                                         {"less_equal", less_equal},
                                                                         {"logical_and", logical_and},
                                                                         {"logical_or", logical_or},
                                                                         {"logical_not", logical_not}})
    operations.value(name, operation);
  module.def("compute", [](Pattern::Operation operation, nb::handle operands) {
    return detail::compute(operation, loose_patterns(operands));
  });
  module.def("is_number", [](const Pattern& shape) {
    return shape->type && detail::is_scalar(shape->type->kind) && !shape->type->is_enum;
  });
  module.def("is_computed", [](const Pattern& shape) { return shape->is == Is::computed; });
  module.def("class_matched", class_matched);
}

}  // namespace

void bind_patterns(nb::module_& module) {
  nb::class_<HoleType>(module, "HoleType").def("__init__", [](HoleType* self, nb::handle spec) {
    new (self) HoleType(hole_type(spec));
  });
  nb::class_<Pattern>(module, "Pattern")
      .def("__init__",
           [](Pattern* self, const HoleType& type, bool is_rest) {
             Pattern::Data rest{.is = Is::rest};
             rest.parts.emplace_back(type.data);
             new (self) Pattern(is_rest ? rest : type.data);
           })
      .def("__repr__", [](const Pattern& self) { return to_string(self); });
  KeptMatch::bind(module);
  module.attr("anything") = Pattern();
  module.def("pattern", [](nb::handle cls, const nb::args& positional, const nb::kwargs& named) {
    return class_pattern(cls, positional, named, Dicts::are_exact);
  });
  module.def("both", [](const Pattern& a, nb::handle b) { return a & loose_pattern(b); });
  module.def(
      "either",
      [](nb::handle first, const nb::args& others) {
        std::vector<Pattern> parts = loose_patterns(others);
        parts.insert(parts.begin(), loose_pattern(first));
        return Pattern(Pattern::Data{.is = Is::either, .parts = std::move(parts)});
      },
      nb::arg().none(), nb::arg());
  module.def("maybe", [](nb::handle part) { return maybe(loose_pattern(part)); });
  module.def("through", through);
  module.def("only_use", only_use);
  module.def("in_order", in_order);
  bind_arithmetic(module);
  module.def(
      "match",
      [](const Pattern& shape, const Ref<>& term, nb::handle guard) {
        const auto holds = [&](const Match& found) {
          if (nb::isinstance<Pattern>(guard)) return found.holds(nb::cast<const Pattern&>(guard));
          return guard.is_none() || nb::bool_(KeptMatch::ask(guard, shape, found));
        };
        const std::optional<Match> found = match(shape, term, holds);
        return found ? KeptMatch::kept(shape, *found) : nb::none();
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace congru::python
