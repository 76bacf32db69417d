#include "pattern_parts.hpp"

#include <algorithm>
#include <congru/reflect/type_builder.hpp>
#include <functional>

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
    return {type.parts[index].type, notes.parts[index], name, dicts, blank_part};
  }

  void* start_part(void* whole, std::size_t index) const {
    if (type.kind == Kind::record) return static_cast<std::byte*>(whole) + type.parts[index].offset;
    if (type.kind == Kind::choice) return type.emplace(whole, index);
    type.clear(whole);
    type.append(whole, [](void* /*element*/) {});
    const void* element = nullptr;
    detail::each_element(type, whole, [&](const void* only) { element = only; });
    return const_cast<void*>(element);
  }

  const FieldType& type;
  const Notes& notes;
  std::string name;
  Dicts dicts;
  std::function<std::shared_ptr<void>()> blank;  ///< A new value of that type, to write a literal into.
};

/// Only a node can make a value of every field's type, so a literal lives in one that is never finished.
Target target_for(const Class& native, const Member& member, Dicts dicts) {
  const auto blank = [&member] {
    const std::shared_ptr<Node> draft = reflect::draft(*member.owner);
    return std::shared_ptr<void>(draft, reinterpret_cast<std::byte*>(draft.get()) + member.field->offset);
  };
  return {member.field->type, member.notes, native.cls->tp_name + ('.' + member.field->name), dicts, blank};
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
  if (holds_pattern(given)) return true;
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

Pattern pattern_of_entries(const Target& target, const nb::dict& given) {
  const Target entry = target.part(0);
  std::vector<std::pair<Pattern, Pattern>> listed;
  for (const auto [key, value] : given)
    listed.emplace_back(pattern_for(entry.part(0), key), pattern_for(entry.part(1), value));
  return entries(listed);
}

/// A plain value is converted as the field would convert it, so it matches the nodes that were made with it.
Pattern pattern_for(const Target& target, nb::handle given) {
  if (nb::isinstance<Pattern>(given)) return nb::cast<Pattern>(given);
  if (target.type.is_map && PyDict_Check(given.ptr()) && (target.dicts == Dicts::list_entries || holds_pattern(given)))
    return pattern_of_entries(target, nb::borrow<nb::dict>(given));
  if (target.notes.is_value && holds_pattern(given)) return loose_pattern(given);
  const bool is_choice = target.type.kind == Kind::choice;
  if (is_choice && has_pattern(target, given)) return pattern_of_alternative(target, given);
  const nb::object parts = parts_of(target, given);
  if (parts && (is_listed(given) || has_pattern(target, given))) return pattern_of_parts(target, parts);
  const std::shared_ptr<void> literal = target.blank();
  if (const auto wrong = write(target.type, target.notes, literal.get(), given))
    fail_type(target.name + " cannot match that: " + *wrong);
  return Pattern(Pattern::Data{.is = Is::literal, .type = &target.type, .literal = literal});
}

}  // namespace

bool holds_pattern(nb::handle given, int levels) {
  if (nb::isinstance<Pattern>(given)) return true;
  const bool is_dict = PyDict_Check(given.ptr());
  if (levels == 0 || !(is_dict || is_listed(given))) return false;
  for (const nb::handle item : is_dict ? nb::borrow<nb::dict>(given).values() : nb::borrow(given)) {
    if (holds_pattern(item, levels - 1)) return true;
  }
  return false;
}

Pattern class_pattern(nb::handle cls, const nb::tuple& positional, const nb::dict& named, Dicts dicts) {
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
        pattern_for(target_for(native, member, dicts), given);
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

bool has_pattern(const Class& native, const nb::tuple& positional, const nb::dict& named) {
  const auto is_in = [&](const Member* member, nb::handle given) {
    return member ? has_pattern(target_for(native, *member, Dicts::list_entries), given) : holds_pattern(given);
  };
  for (std::size_t i = 0; i < positional.size(); ++i) {
    if (is_in(&native.members[i], positional[i])) return true;
  }
  for (const auto [name, given] : named) {
    if (is_in(native.member(name), given)) return true;
  }
  return false;
}

Pattern loose_pattern(nb::handle given) {
  if (nb::isinstance<Pattern>(given)) return nb::cast<Pattern>(given);
  if (PyDict_Check(given.ptr())) {
    std::vector<std::pair<Pattern, Pattern>> listed;
    for (const auto [key, value] : nb::borrow<nb::dict>(given))
      listed.emplace_back(loose_pattern(key), loose_pattern(value));
    return entries(listed);
  }
  if (is_listed(given) && holds_pattern(given)) {
    Pattern::Data list{.is = Is::parts};
    for (const nb::handle item : given) list.parts.push_back(loose_pattern(item));
    return Pattern(std::move(list));
  }
  const auto value = from_python<Value>(given, "a part of a pattern");
  if (const auto flag = value.get<bool>()) return *flag;
  if (const auto integer = value.get<std::int64_t>()) return *integer;
  if (const auto real = value.get<double>()) return *real;
  if (const auto text = value.get<String>()) return *text;
  if (const auto node = value.get<Ref<>>()) return *node;
  if (const auto integers = value.get<Array<std::int64_t>>()) return *integers;
  if (const auto reals = value.get<Array<double>>()) return *reals;
  if (const auto texts = value.get<Array<String>>()) return *texts;
  return value;
}

}  // namespace congru::python
