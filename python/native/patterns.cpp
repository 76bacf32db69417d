#include "patterns.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <numeric>

#include "classes.hpp"

namespace congru::python {
namespace {

using Is = Pattern::Is;

Pattern part_for(const FieldType& type, const Notes& notes, nb::handle given, const std::string& place);

Pattern parts_for(const FieldType& type, const Notes& notes, nb::handle given, const std::string& place) {
  std::vector<std::size_t> order(type.parts.size());
  std::iota(order.begin(), order.end(), 0U);
  if (notes.cls) std::ranges::sort(order, {}, [&](std::size_t i) { return type.parts[i].offset; });
  Pattern::Data data{.is = Is::parts};
  for (const nb::handle item : given) {
    if (type.kind == Kind::record && data.parts.size() == order.size())
      fail_type(place + " has fewer parts than its pattern");
    const std::size_t i = type.kind == Kind::record ? order[data.parts.size()] : 0;
    data.parts.push_back(part_for(type.parts[i].type, notes.parts[i], item, place));
  }
  return Pattern(std::move(data));
}

/// For a union, the first alternative that the value can stand for.
Pattern alternative_for(const FieldType& type, const Notes& notes, nb::handle given, const std::string& place) {
  if (notes.is_value) {
    const auto value = from_python<Value>(given, place);
    return Pattern(value);
  }
  for (std::size_t i = 0; i + 1 < type.parts.size(); ++i) {
    try {
      return Pattern(Pattern::Data{
          .is = Is::alternative, .index = i, .parts = {part_for(type.parts[i].type, notes.parts[i], given, place)}});
    } catch (const nb::builtin_exception&) {  // NOLINT(bugprone-empty-catch): the next may take it.
    }
  }
  const std::size_t last = type.parts.size() - 1;
  return Pattern(Pattern::Data{.is = Is::alternative,
                               .index = last,
                               .parts = {part_for(type.parts[last].type, notes.parts[last], given, place)}});
}

Pattern part_for(const FieldType& type, const Notes& notes, nb::handle given, const std::string& place) {
  if (nb::isinstance<Pattern>(given)) return nb::cast<Pattern>(given);
  const bool has_parts = type.kind == Kind::list || (type.kind == Kind::record && !type.parts.empty());
  if (has_parts && (PyList_Check(given.ptr()) || PyTuple_Check(given.ptr())))
    return parts_for(type, notes, given, place);
  if (type.kind == Kind::record && notes.cls && given.type().is(notes.cls)) {
    nb::list fields;
    for (const nb::handle name : given.attr("__match_args__")) fields.append(given.attr(name));
    return parts_for(type, notes, fields, place);
  }
  if (type.kind == Kind::choice) return alternative_for(type, notes, given, place);
  const auto literal = [&]<class T>(T value) {
    const auto held = std::make_shared<T>(std::move(value));
    if (const auto wrong = write(type, notes, held.get(), given)) fail_type(place + " cannot match that: " + *wrong);
    return Pattern(Pattern::Data{
        .is = Is::literal, .type = type.kind == Kind::ref ? &field_type<Ref<>>() : &type, .literal = held});
  };
  if (type.kind == Kind::ref) return literal(Ref<>());
  if (type.kind == Kind::string) return literal(String());
  if (type.kind == Kind::std_string) return literal(std::string());
  if (type.kind == Kind::bytes) return literal(Bytes());
  if (!type.parts.empty()) fail_type(place + " needs a hole, or a list of parts");
  return literal(std::uint64_t{0});
}

Pattern class_pattern(nb::handle cls, const nb::args& positional, const nb::kwargs& named) {
  const bool asks_nothing = positional.size() + named.size() == 0;
  if (asks_nothing && !class_at(cls).family) return Hole<>();
  if (asks_nothing) return pattern(class_at(cls).type ? *class_at(cls).type : *class_at(cls).family);
  const Class& native = declared_class_at(cls);
  if (positional.size() > native.settable)
    fail_type(std::string(native.cls->tp_name) + " has fewer fields than its pattern");
  // The library takes them in the order of the struct, derived ones included.
  std::vector<const Member*> members;
  members.reserve(native.members.size());
  for (const Member& member : native.members) members.push_back(&member);
  std::ranges::sort(members, {}, [](const Member* member) { return member->field->offset; });
  std::vector<Pattern> parts(members.size());
  const auto set = [&](const Member& member, nb::handle given) {
    parts[static_cast<std::size_t>(std::ranges::find(members, &member) - members.begin())] =
        part_for(member.field->type, member.notes, given, native.cls->tp_name + ('.' + member.field->name));
  };
  for (std::size_t i = 0; i < positional.size(); ++i) set(native.members[i], positional[i]);
  for (const auto [name, given] : named) {
    const Member* member = native.member(name);
    if (!member) fail_type(std::string(native.cls->tp_name) + " has no field " + from_text(nb::repr(name)));
    set(*member, given);
  }
  return pattern(*native.type, parts);
}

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

}  // namespace

KeptMatch::KeptMatch(const Pattern& shape, const Match& match) : root(wrap(match.root())), shape_(shape) {
  keep(shape, match);
}

void KeptMatch::keep(const Pattern& part, const Match& match) {
  if (part->is == Is::rest) {
    nb::list items;
    for (const AnyView value : match.values(part)) items.append(read_any(value));
    taken_.emplace_back(part.get(), nb::tuple(items));
  } else if (part->is == Is::hole) {
    const Node* node = match.node(part);
    taken_.emplace_back(part.get(), node ? wrap(*node) : read_any(match.values(part).at(0)));
  } else {
    for (const Pattern& inner : part->parts) keep(inner, match);
  }
}

nb::object KeptMatch::at(const Pattern& hole) const {
  const auto found = std::ranges::find(taken_, hole.get(), &std::pair<const Pattern::Data*, nb::object>::first);
  if (found == taken_.end()) throw nb::key_error("that hole is not in the pattern that matched");
  return found->second;
}

Pattern node_pattern(nb::handle given) {
  static const Notes& notes = *new Notes;
  return part_for(field_type<Ref<>>(), notes, given, "an operand");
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
      .def("__repr__", [](const Pattern& self) { return to_string(self); })
      .def("__and__", [](const Pattern& self, const Pattern& other) {
        return Pattern(Pattern::Data{.is = Is::both, .parts = {self, other}});
      });
  nb::class_<KeptMatch>(module, "Match").def("__getitem__", &KeptMatch::at).def_ro("root", &KeptMatch::root);
  module.attr("anything") = Pattern();
  module.def("pattern", class_pattern);
  module.def("through", through);
  module.def(
      "match",
      [](const Pattern& shape, const Ref<>& term, nb::handle guard) {
        const auto holds = [&](const Match& found) {
          return guard.is_none() || nb::bool_(call(guard, nb::cast(KeptMatch(shape, found))));
        };
        const std::optional<Match> found = match(shape, term, holds);
        return found ? nb::cast(KeptMatch(shape, *found)) : nb::none();
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace congru::python
