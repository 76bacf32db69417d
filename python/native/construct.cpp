#include <algorithm>
#include <utility>

#include "pattern_parts.hpp"

namespace congru::python {
namespace {

[[noreturn]] void fail_call(const Class& native, const std::string& what) {
  fail_type(native.cls->tp_name + ("() " + what));
}

const Member& settable_member(const Class& native, nb::handle name, bool with_derived) {
  const Member* member = native.member(name);
  if (!member) fail_call(native, "has no field " + from_text(nb::repr(name)));
  if (member->is_derived && !with_derived) fail_call(native, "derives its field " + from_text(nb::repr(name)));
  return *member;
}

void set_keywords(const Class& native, Node& node, std::size_t positional, PyObject* const* values, PyObject* names) {
  std::size_t required_given = 0;  // Python lets no keyword repeat.
  for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i) {
    const Member& member = settable_member(native, PyTuple_GET_ITEM(names, i), false);
    if (member.index < positional) fail_call(native, "got its field '" + member.field->name + "' twice");
    set_member(native, member, node, values[i]);
    if (member.is_required) ++required_given;
  }
  const auto rest = std::span(native.members).subspan(positional);
  const auto is_needed = [](const Member& member) { return member.is_required && !member.is_derived; };
  if (std::cmp_equal(std::ranges::count_if(rest, is_needed), required_given)) return;
  for (const Member& member : rest) {
    if (is_needed(member) && (!names || PySequence_Contains(names, member.name.ptr()) != 1))
      fail_call(native, "needs its field '" + member.field->name + "'");
  }
}

/// Null unless a pattern is among the arguments.
nb::object pattern_from(const Class& native, std::span<PyObject* const> given, PyObject* names) {
  nb::list positional;
  for (PyObject* argument : given) positional.append(nb::handle(argument));
  nb::dict named;
  for (Py_ssize_t i = 0; names && i < PyTuple_GET_SIZE(names); ++i)
    named[PyTuple_GET_ITEM(names, i)] = nb::handle(given.data()[std::ssize(given) + i]);
  if (!has_pattern(native, nb::tuple(positional), named)) return {};
  return nb::cast(
      class_pattern(reinterpret_cast<PyObject*>(native.cls), nb::tuple(positional), named, Dicts::list_entries));
}

}  // namespace

void set_member(const Class& native, const Member& member, Node& node, nb::handle value) {
  if (const auto wrong =
          write(member.field->type, member.notes, reinterpret_cast<std::byte*>(&node) + member.field->offset, value))
    fail_type(std::string(native.cls->tp_name) + '.' + member.field->name + " must be " + member.annotation + ", but " +
              *wrong);
}

void set_members(const Class& native, Node& node, const nb::dict& values, bool with_derived) {
  for (const auto [name, value] : values) set_member(native, settable_member(native, name, with_derived), node, value);
}

PyObject* construct(PyObject* cls, PyObject* const* arguments, std::size_t flagged_count, PyObject* keywords) noexcept {
  return guarded([&] {
    const Class* known = reinterpret_cast<ClassObject*>(cls)->native;
    const Class& native = known && known->type ? *known : declared_class_at(cls);
    const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(flagged_count));
    if (count > native.settable)
      fail_call(native, "takes " + std::to_string(native.settable) + " fields, not " + std::to_string(count));
    const auto fill = [&](Node& node) {
      auto member = native.members.begin();
      for (std::size_t i = 0; i < count; ++i) set_member(native, *member++, node, arguments[i]);
      if (keywords || count < native.required) set_keywords(native, node, count, arguments + count, keywords);
    };
    try {
      return wrap_new(make_node(*native.type, nullptr, fill), native.cls);
    } catch (const nb::builtin_exception&) {
      // No field takes a pattern, so making a node pays nothing for this.
      if (nb::object shape = pattern_from(native, {arguments, count}, keywords)) return shape;
      throw;
    }
  });
}

}  // namespace congru::python
