#include "patterns.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <congru/reflect/type_builder.hpp>
#include <functional>

#include "environment.hpp"

namespace congru::python {
namespace {

using Is = Pattern::Is;

/// A field, or a part of one, for which a pattern is being made.
struct Target {
  /// For a list, that is an element.
  [[nodiscard]] Target part(std::size_t index) const {
    const auto blank_part = [outer = *this, index] {
      const std::shared_ptr<void> whole = outer.blank();
      return std::shared_ptr<void>(whole, outer.start_part(whole.get(), index));
    };
    return {type.parts[index].type, notes.parts[index], name, blank_part};
  }

  void* start_part(void* whole, std::size_t index) const {
    if (type.kind == Kind::record) return static_cast<std::byte*>(whole) + type.parts[index].offset;
    if (type.kind == Kind::choice) return type.emplace(whole, index);
    type.clear(whole);
    type.append(whole, [](void* /*element*/) {});
    return const_cast<void*>(type.data(whole));
  }

  const FieldType& type;
  const Notes& notes;
  std::string name;
  std::function<std::shared_ptr<void>()> blank;  ///< A new value of that type, to write a literal into.
};

/// Only a node can make a value of every field's type, so a literal lives in one that is never finished.
Target target_for(const Class& native, const Member& member) {
  const auto blank = [&member] {
    const std::shared_ptr<Node> draft = reflect::draft(*member.owner);
    return std::shared_ptr<void>(draft, reinterpret_cast<std::byte*>(draft.get()) + member.field->offset);
  };
  return {member.field->type, member.notes, native.cls->tp_name + ('.' + member.field->name), blank};
}

bool is_listed(nb::handle given) { return PyList_Check(given.ptr()) || PyTuple_Check(given.ptr()); }

/// What was given for each part of a list, a tuple or a struct, in the order of its constructor. Null for all else.
nb::object parts_of(const Target& target, nb::handle given) {
  if (target.type.kind != Kind::list && (target.type.kind != Kind::record || target.type.parts.empty())) return {};
  if (is_listed(given)) return nb::tuple(given);
  if (!target.notes.cls || !given.type().is(target.notes.cls)) return {};
  nb::list fields;
  for (const std::size_t i : target.notes.order) fields.append(given.attr(target.type.parts[i].name.c_str()));
  return nb::tuple(fields);
}

bool has_pattern(const Target& target, nb::handle given) {
  if (nb::isinstance<Pattern>(given)) return true;
  for (std::size_t i = 0; target.type.kind == Kind::choice && i < target.type.parts.size(); ++i) {
    if (has_pattern(target.part(i), given)) return true;
  }
  const nb::object parts = parts_of(target, given);
  const bool is_list = target.type.kind == Kind::list;
  for (std::size_t i = 0; parts && i < nb::len(parts) && (is_list || i < target.type.parts.size()); ++i) {
    if (has_pattern(target.part(is_list ? 0 : target.notes.part_at(i)), parts[i])) return true;
  }
  return false;
}

Pattern pattern_for(const Target& target, nb::handle given);

/// The library takes a struct's parts by their offsets.
Pattern pattern_of_parts(const Target& target, const nb::object& given) {
  const std::vector<Field>& fields = target.type.parts;
  Pattern::Data data{.is = Is::parts};
  if (target.type.kind == Kind::list) {
    for (const nb::handle item : given) data.parts.push_back(pattern_for(target.part(0), item));
    return Pattern(std::move(data));
  }
  if (nb::len(given) > fields.size()) fail_type(target.name + " has fewer parts than its pattern");
  data.parts.resize(fields.size() + target.type.derived.size());
  for (std::size_t i = 0; i < nb::len(given); ++i) {
    const std::size_t own = target.notes.part_at(i);
    const auto is_before = [&](const Field& other) { return other.offset < fields[own].offset; };
    const auto rank = std::ranges::count_if(fields, is_before) + std::ranges::count_if(target.type.derived, is_before);
    data.parts[target.notes.cls ? static_cast<std::size_t>(rank) : i] = pattern_for(target.part(own), given[i]);
  }
  return Pattern(std::move(data));
}

/// For a union, the first alternative that a list or a struct with patterns in it can stand for.
Pattern pattern_of_alternative(const Target& target, nb::handle given) {
  for (std::size_t i = 0; i < target.type.parts.size(); ++i) {
    try {
      if (has_pattern(target.part(i), given))
        return Pattern(Pattern::Data{.is = Is::alternative, .index = i, .parts = {pattern_for(target.part(i), given)}});
    } catch (const nb::builtin_exception&) {  // NOLINT(bugprone-empty-catch): the next may take it.
    }
  }
  fail_type(target.name + " cannot match that: it fits none of the alternatives");
}

/// A plain value is converted as the field would convert it, so it matches the nodes that were made with it.
Pattern pattern_for(const Target& target, nb::handle given) {
  if (nb::isinstance<Pattern>(given)) return nb::cast<Pattern>(given);
  const bool is_choice = target.type.kind == Kind::choice;
  if (is_choice && has_pattern(target, given)) return pattern_of_alternative(target, given);
  const nb::object parts = parts_of(target, given);
  if (parts && (is_listed(given) || has_pattern(target, given))) return pattern_of_parts(target, parts);
  const std::shared_ptr<void> literal = target.blank();
  if (const auto wrong = write(target.type, target.notes, literal.get(), given))
    fail_type(target.name + " cannot match that: " + *wrong);
  return Pattern(Pattern::Data{.is = Is::literal, .type = &target.type, .literal = literal});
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
        pattern_for(target_for(native, member), given);
  };
  for (std::size_t i = 0; i < positional.size(); ++i) set(native.members[i], positional[i]);
  for (const auto [name, given] : named) {
    const Member* member = native.member(name);
    if (!member) fail_type(std::string(native.cls->tp_name) + " has no field " + from_text(nb::repr(name)));
    for (std::size_t i = 0; i < positional.size(); ++i) {
      if (member == &native.members[i])
        fail_type(std::string(native.cls->tp_name) + "'s pattern has its field " + from_text(nb::repr(name)) +
                  " twice");
    }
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

void add_holes(const Pattern& part, std::vector<const Pattern*>& holes) {
  if (part->is == Is::hole || part->is == Is::rest) return holes.push_back(&part);
  for (const Pattern& inner : part->parts) add_holes(inner, holes);
}

bool has_hole(const Pattern& part, const Pattern& hole) {
  if (part->is == Is::hole || part->is == Is::rest) return part.get() == hole.get();
  return std::ranges::any_of(part->parts, [&](const Pattern& inner) { return has_hole(inner, hole); });
}

nb::object taken_by(const Pattern& hole, const Match& match) {
  if (hole->is == Is::hole) return match.node(hole) ? wrap(*match.node(hole)) : read_any(match.values(hole).at(0));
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
  root_ = wrap(match.root());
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

Pattern node_pattern(nb::handle given) {
  static const Notes& notes = *new Notes;
  return pattern_for({field_type<Ref<>>(), notes, "an operand", [] { return std::make_shared<Ref<>>(); }}, given);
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
      .def("__and__", [](const Pattern& self, const Pattern& other) { return self & other; });
  nb::class_<KeptMatch>(module, "Match")
      .def("__getitem__", &KeptMatch::at)
      .def_prop_ro("root", &KeptMatch::root)
      .def("uses", &KeptMatch::uses)
      .def_prop_ro("environment", &KeptMatch::environment);
  module.attr("anything") = Pattern();
  module.def("pattern", class_pattern);
  module.def("through", through);
  module.def(
      "match",
      [](const Pattern& shape, const Ref<>& term, nb::handle guard) {
        const auto holds = [&](const Match& found) {
          return guard.is_none() || nb::bool_(KeptMatch::ask(guard, shape, found));
        };
        const std::optional<Match> found = match(shape, term, holds);
        return found ? KeptMatch::kept(shape, *found) : nb::none();
      },
      nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace congru::python
