#include "patterns.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <congru/structure/infix.hpp>

#include "environment.hpp"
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

bool takes_something(const Pattern& part) { return part->is == Is::hole || part->is == Is::rest || part->is_one_value; }

void add_holes(const Pattern& part, std::vector<const Pattern*>& holes) {
  if (takes_something(part)) holes.push_back(&part);
  if (part->is == Is::rest) return;
  for (const Pattern& inner : part->parts) add_holes(inner, holes);
}

bool has_hole(const Pattern& part, const Pattern& hole) {
  if (part.get() == hole.get()) return takes_something(part);
  return std::ranges::any_of(part->parts, [&](const Pattern& inner) { return has_hole(inner, hole); });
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

nb::object taken_by(const Pattern& hole, const Match& match) {
  if (hole->is != Is::rest && !match.has(hole)) return nb::none();
  if (hole->is != Is::rest) return match.node(hole) ? wrap(*match.node(hole)) : read_any(match.values(hole).at(0));
  nb::list items;
  for (const AnyView value : match.values(hole)) items.append(read_any(value));
  return nb::tuple(items);
}

}  // namespace

nb::object KeptMatch::ask(nb::handle function, const Pattern& shape, const Match& match) {
  const nb::object object = nb::cast(KeptMatch(shape, match));
  const auto end_loan = [&] {
    if (Py_REFCNT(object.ptr()) > 1) nb::cast<KeptMatch&>(object).keep();
  };
  nb::object result;
  try {
    result = call(function, object);
  } catch (...) {
    end_loan();  // A traceback may hold the match.
    throw;
  }
  end_loan();
  return result;
}

nb::object KeptMatch::kept(const Pattern& shape, const Match& match, nb::handle cursor) {
  KeptMatch kept(shape, match);
  kept.keep();
  kept.cursor_ = nb::borrow(cursor);
  return nb::cast(std::move(kept));
}

void KeptMatch::keep() {
  const Match& match = *std::exchange(lent_, nullptr);
  roots_ = read_any(match.roots());
  std::vector<const Pattern*> holes;
  add_holes(shape_, holes);
  for (const Pattern* hole : holes) taken_.emplace_back(hole->get(), taken_by(*hole, match));
}

nb::object KeptMatch::at(const Pattern& hole) const {
  if (lent_ && has_hole(shape_, hole)) return taken_by(hole, *lent_);
  const auto found = std::ranges::find(taken_, hole.get(), &std::pair<const Pattern::Data*, nb::object>::first);
  if (found == taken_.end()) throw nb::key_error("that hole is not in the pattern that matched");
  return found->second;
}

nb::handle KeptMatch::cursor() const {
  if (!cursor_) throw Error("a Match knows its uses and its environment only in the call that it is given to");
  return cursor_;
}

nb::object KeptMatch::uses(const Pattern& hole) const {
  return lent_ ? nb::int_(lent_->uses(hole)) : cursor().attr("uses")(at(hole));
}

nb::object KeptMatch::environment() const {
  return lent_ ? lent_->environment(PassEnvironment::current()).object : nb::object(cursor().attr("environment"));
}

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
  nb::class_<KeptMatch>(module, "Match")
      .def("__getitem__", &KeptMatch::at)
      .def_prop_ro("root", &KeptMatch::root)
      .def_prop_ro("roots", &KeptMatch::roots)
      .def("uses", &KeptMatch::uses)
      .def_prop_ro("environment", &KeptMatch::environment);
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
