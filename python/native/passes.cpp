#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <congru/graph/model.hpp>
#include <congru/passes.hpp>

#include "environment.hpp"
#include "match.hpp"
#include "module.hpp"
#include "pattern_parts.hpp"

namespace congru::python {
namespace {

struct LentCursor {
  Cursor& operator*() const {
    if (!cursor) throw Error("a Cursor lasts only for the call that it is given to");
    return *cursor;
  }

  Cursor* cursor = nullptr;
  const PassEnvironment* environment = nullptr;
};

nb::object wrap_or_none(const Node* node) { return node ? wrap(*node) : nb::none(); }

Ref<> mutate_with(Ref<> term, nb::handle leave, nb::handle enter, nb::handle use, nb::handle environment) {
  const PassEnvironment inside(environment);
  const nb::object object = nb::cast(LentCursor{nullptr, &inside});
  const auto caller = [&](const Callbacks& callbacks) {
    return [&, &lent = nb::cast<LentCursor&>(object)](const Node& node, Cursor& cursor) {
      const Loan loan(lent.cursor, cursor);
      return replacement(callbacks(node, nb::handle(object)));
    };
  };
  const Callbacks given[] = {Callbacks(enter), Callbacks(leave), Callbacks(use)};
  const std::array callers{caller(given[0]), caller(given[1]), caller(given[2])};
  const congru::detail::MutateCallback erased[] = {callers[0], callers[1], callers[2]};
  const auto at = [&](std::size_t moment) { return given[moment].all().empty() ? nullptr : &erased[moment]; };
  const auto types = [&] { return given[0].types() | given[1].types() | given[2].types(); };
  congru::detail::mutate(field_type<Ref<>>(), &term, {at(0), at(1), at(2), true, types});
  return term;
}

void bind_cursor(nb::module_& module) {
  nb::class_<LentCursor>(module, "Cursor")
      .def_prop_ro("original", [](const LentCursor& at) { return wrap((*at).original()); })
      .def_prop_ro("parent", [](const LentCursor& at) { return wrap_or_none((*at).parent()); })
      .def("ancestor", [](const LentCursor& at, std::size_t steps) { return wrap_or_none((*at).ancestor(steps)); })
      .def("enclosing",
           [](const LentCursor& at, nb::handle cls) {
             const NodeType* family = class_at(cls).family;
             return wrap_or_none(family ? (*at).enclosing(*family) : (*at).parent());
           })
      .def_prop_ro("field",
                   [](const LentCursor& at) {
                     const std::string field((*at).field());
                     return field.empty() ? std::nullopt : std::optional(field);
                   })
      .def_prop_ro("index", [](const LentCursor& at) { return (*at).index(); })
      .def_prop_ro("environment",
                   [](const LentCursor& at) {
                     const Cursor& cursor = *at;
                     return cursor.environment(at.environment->native()).object;
                   })
      .def("uses", [](const LentCursor& at, const Node& node) { return (*at).uses(node); })
      .def("binder", [](const LentCursor& at, const Node& variable) { return wrap_or_none((*at).binder(variable)); })
      .def("definition", [](const LentCursor& at, const Node& variable) { return (*at).definition(variable); })
      .def("map", [](const LentCursor& at, const Ref<>& variable, const Ref<>& term) { (*at).map(variable, term); })
      .def("skip", [](const LentCursor& at) { (*at).skip(); })
      .def("match", [](nb::handle at, const Pattern& shape, const Ref<>& node) {
        const std::optional<Match> found = (*nb::cast<const LentCursor&>(at)).match(shape, *node);
        return found ? KeptMatch::kept(shape, *found, at) : nb::none();
      });
}

/// A list stands for several roots.
Pattern rule_side(nb::handle given) {
  if (!PyList_Check(given.ptr()) && !PyTuple_Check(given.ptr())) return loose_pattern(given);
  std::vector<Pattern> each;
  for (const nb::handle root : given) each.push_back(loose_pattern(root));
  return roots(each);
}

Ref<> replacements(nb::handle given) {
  if (!PyList_Check(given.ptr()) && !PyTuple_Check(given.ptr())) return replacement(nb::borrow(given));
  return detail::box_of_roots(from_python<Array<Ref<>>>(given, "a replacement"));
}

/// The functions are borrowed from the Python class around this, where the cycle collector can see them.
struct SharedRules {
  void add(const std::string& name, nb::handle wanted, nb::handle result, nb::handle guard) {
    const Pattern shape = rule_side(wanted);
    Rule rule{name, shape};
    const auto ask = [shape](nb::handle function, const Match& match) {
      return KeptMatch::ask(function, shape, match);
    };
    if (PyCallable_Check(result.ptr()) != 0 && !node_in(result)) {
      const bool has_several = !nb::isinstance<Pattern>(wanted) && nb::len(wanted) > 1;
      rule.build = [=](const Match& match) {
        return has_several ? replacements(ask(result, match)) : replacement(ask(result, match));
      };
    } else {
      rule.replacement = rule_side(result);
    }
    if (nb::isinstance<Pattern>(guard)) {
      rule.condition = nb::cast<Pattern>(guard);
    } else if (!guard.is_none()) {
      rule.guard = [=](const Match& match) { return bool(nb::bool_(ask(guard, match))); };
    }
    if (rules.use_count() != 1) rules = std::make_shared<Rules>(*rules);  // They are being applied.
    rules->add(std::move(rule));
  }

  /// With `is_program`, as `Model::apply` does.
  [[nodiscard]] Ref<> apply(const Ref<>& term, nb::handle steps, nb::handle environment, bool is_program) const {
    const PassEnvironment inside(environment);
    const std::shared_ptr<const Rules> held = rules;
    Trace trace;
    Trace* wanted = steps.is_none() ? nullptr : &trace;
    Ref<> result =
        is_program ? graph::Model{cast<graph::Program>(term)}.apply(*held, wanted).program : held->apply(term, wanted);
    for (const auto& [rule, before, after] : trace.steps)
      steps.attr("append")(nb::make_tuple(to_text(rule), before, after));
    return result;
  }

  [[nodiscard]] nb::object explain(const Ref<>& node, const Ref<>& within, nb::handle environment) const {
    const PassEnvironment inside(environment);
    const std::shared_ptr<const Rules> held = rules;
    return read_any(held->explain(node, within));
  }

  std::shared_ptr<Rules> rules = std::make_shared<Rules>();
};

}  // namespace

void bind_passes(nb::module_& module) {
  bind_patterns(module);
  bind_cursor(module);
  module.def("mutate", mutate_with, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none());
  module.def("freshen", [](const Ref<>& term) { return freshen(term); }, Unlocked());
  module.def("unique_names", [](const Ref<>& term, nb::handle reserved) {
    return read_any(unique_names(term, from_python<Set<String>>(reserved, "reserved")));
  });
  nb::class_<Uses>(module, "Uses")
      .def("__init__", [](Uses* self, const Ref<>& term) { new (self) Uses(term); })
      .def("count", [](const Uses& uses, const Node& node) { return uses.count(node); })
      .def("users", [](const Uses& uses, const Node& node) {
        const Array<Ref<>> users = through_boxes(node, [&](const Node& used) { return uses.users(used); });
        const Set<Ref<>> distinct(users.begin(), users.end());
        return read_any(Array<Ref<>>(distinct.begin(), distinct.end()));
      });
  nb::class_<SharedRules>(module, "RuleSet")
      .def(nb::init<>())
      .def("add", &SharedRules::add, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("__add__", [](const SharedRules& a,
                         const SharedRules& b) { return SharedRules{std::make_shared<Rules>(*a.rules + *b.rules)}; })
      .def("apply", &SharedRules::apply, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg())
      .def("explain", &SharedRules::explain, nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace congru::python
