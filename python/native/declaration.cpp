#include <nanobind/stl/string.h>

#include <congru/reflect/type_builder.hpp>

#include "classes.hpp"

namespace congru::python {
namespace {

constexpr const char* commutes_field = "_commutes";

/// What that method says of a node that is being made. Null if the class has none.
nb::object ask_hook(const Class& native, const Node& node, PyObject* name) {
  const nb::object hook = nb::borrow(_PyType_Lookup(native.cls, name));  // A miss makes no exception.
  if (!hook) return {};
  const LentDraft self(node, native.cls);
  return PyFunction_Check(hook.ptr()) ? call(hook, self.object()) : call(nb::getattr(self.object(), name));
}

void prepare(const Class& native, Node& node) {
  static PyObject* const canonicalize = interned("canonicalize");
  static PyObject* const commutes = interned("commutes");
  static PyObject* const check = interned("check");
  if (const nb::object changes = ask_hook(native, node, canonicalize); changes && !changes.is_none()) {
    // Converting a value may run code that changes a dict which others hold.
    const bool is_own_dict = PyDict_CheckExact(changes.ptr()) && Py_REFCNT(changes.ptr()) == 1;
    set_members(native, node, is_own_dict ? nb::borrow<nb::dict>(changes) : to_dict(changes), true);
  }
  if (const nb::object answer = ask_hook(native, node, commutes))
    reflect::set(node, commutes_field, bool(nb::bool_(answer)));
  ask_hook(native, node, check);
}

bool has_nodes_as_keys(const FieldType& type, const Notes& notes) {
  if (type.kind == Kind::unordered &&
      (notes.is_map ? type.parts[0].type.parts[0].type : type.parts[0].type).holds_nodes)
    return true;
  for (std::size_t i = 0; i < type.parts.size(); ++i) {
    if (has_nodes_as_keys(type.parts[i].type, notes.parts[i])) return true;
  }
  return false;
}

/// A rewrite may make two keys equal. They then merge, as they would in a set or a dict.
void drop_repeated_keys(Node& node, const std::string& name) {
  const Class& native = class_of(type_of(node));
  const Member& member = *native.member(to_text(name));
  set_member(native, member, node,
             read(member.field->type, member.notes, reinterpret_cast<const std::byte*>(&node) + member.field->offset));
}

/// Each of `fields` is a name, a layout, an annotation's text, and a tuple that is empty or has the default.
void declare(nb::handle cls, const std::string& name, const std::string& identity, const nb::list& fields,
             const std::string& line) {
  Class& native = class_at(cls);
  reflect::TypeBuilder builder(name, identity == "variable"   ? Identity::variable
                                     : identity == "distinct" ? Identity::distinct
                                                              : Identity::structural);
  builder.base(*native.family);
  Map<String, Member> members;
  const std::string default_of = "the default of " + name + '.';
  for (const nb::handle field : fields) {
    Layout layout = parse_layout(field[1]);
    const std::string own = from_text(field[0]);
    if (has_nodes_as_keys(layout.type, layout.notes))
      builder.prepare([own](Node& node) { run_hook([&] { drop_repeated_keys(node, own); }); });
    const Member member{.notes = std::move(layout.notes),
                        .annotation = from_text(field[2]),
                        .is_required = nb::len(nb::object(field[3])) == 0};
    builder.field(own, std::move(layout.type), [&](const FieldType& type, void* value) {
      if (const auto wrong = member.is_required ? std::nullopt : write(type, member.notes, value, field[3][0]))
        fail_type(default_of + own + " must be " + member.annotation + ", but " + *wrong);
    });
    if (member.is_required) builder.required();
    members.set(own, member);
  }
  const bool may_commute = nb::hasattr(cls, "commutes");
  if (may_commute) builder.field<bool>(commutes_field).commutes_if(commutes_field);
  if (may_commute || nb::hasattr(cls, "check") || nb::hasattr(cls, "canonicalize"))
    builder.prepare([&native](Node& node) { run_hook([&] { prepare(native, node); }); });
  builder.own_line(may_commute ? line + ", derived(" + commutes_field + ')' : line);
  give_type(native, builder.declare_again(), std::move(members));
}

}  // namespace

void bind_declaration(nb::module_& module) {
  [[maybe_unused]] const nb::class_<Value> held(module, "Value");
  module.def("declare", declare);
  module.def("family_key", [](nb::handle cls) { return std::bit_cast<std::uintptr_t>(class_at(cls).family); });
  module.def("succeed", [](nb::handle cls, nb::handle old, const nb::list& fields) {
    Map<String, Member> members;
    for (const nb::handle field : fields)
      members.set(from_text(field[0]), Member{.notes = parse_layout(field[1]).notes});
    succeed(cls, class_at(old), members);
  });
  module.def("replace", [](const Node& node, const nb::dict& changes) {
    const Class& native = class_of(type_of(node));
    return wrap_new(make_node(type_of(node), &node, [&](Node& copy) { set_members(native, copy, changes); }),
                    native.cls);
  });
}

}  // namespace congru::python
