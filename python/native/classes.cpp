#include "classes.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <congru/core/text.hpp>

namespace congru::python {
namespace {

Map<const NodeType*, Class*>& classes() {
  static auto& all = *new Map<const NodeType*, Class*>();
  return all;
}

Class* root = nullptr;

Class*& native_of(nb::handle cls) { return reinterpret_cast<ClassObject*>(cls.ptr())->native; }

Class& new_class(nb::handle cls, const NodeType* family) {
  auto* native = new Class{reinterpret_cast<PyTypeObject*>(cls.inc_ref().ptr()), family};
  if (family) classes().set(family, native);
  return *(native_of(cls) = native);
}

void show_members(Class& native) {
  const nb::handle cls(native.cls);
  nb::list positional;
  nb::list carried;
  for (Member& member : native.members) {
    member.accessor = {member.field->name.c_str(), get_member, nullptr, nullptr, &member};
    nb::setattr(cls, member.name, checked(PyDescr_NewGetSet(native.cls, &member.accessor)));
    if (!member.is_derived) (member.field->is_carried ? carried : positional).append(member.name);
  }
  cls.attr("__match_args__") = nb::tuple(positional);
  cls.attr("__signature__") = nb::module_::import_("congru._annotations").attr("signature_of")(positional, carried);
}

/// For notes of one shape, whose enums and structs have been run again.
void take_classes(Notes& notes, const Notes& newer) {
  notes.cls = newer.cls;
  notes.members = newer.members;
  for (std::size_t i = 0; i < notes.parts.size(); ++i) take_classes(notes.parts[i], newer.parts[i]);
}

/// What follows the last dot or colon.
std::string_view short_name(std::string_view name) { return name.substr(name.find_last_of(".:") + 1); }

/// An abstract base that is an instance of a template is only a way to write C++, and gets no class.
bool is_shown(const NodeType& type) { return type.hooks.create || !type.name.ends_with('>'); }

const Class& base_class_of(const NodeType& type) {
  const NodeType* base = type.base;
  while (base && !is_shown(*base)) base = base->base;
  return base ? class_of(*base) : *root;
}

Class& bind_cpp_class(nb::handle cls, const NodeType& type) {
  Class& native = new_class(cls, &type);
  if (type.hooks.create) give_type(native, type, {});
  return native;
}

const NodeType& type_named(std::string_view name) {
  const NodeType* type = find_type(name);
  if (!type) throw Error("no node type is called " + quote(name));
  return *type;
}

}  // namespace

const Member* Class::member(nb::handle name) const {
  for (const Member& one : members) {
    if (one.name.is(name)) return &one;
  }
  const auto found = std::ranges::find_if(members, [&](const Member& one) { return one.name.equal(name); });
  return found == members.end() ? nullptr : &*found;
}

std::size_t class_count() { return classes().size(); }

Class& class_at(nb::handle cls) {
  if (Py_TYPE(cls.ptr()) != &class_type) fail_type(from_text(nb::repr(cls)) + " is not a class of nodes");
  if (Class* native = native_of(cls)) return *native;
  const auto* made = reinterpret_cast<PyTypeObject*>(cls.ptr());
  const Class* base = nullptr;
  for (const nb::handle parent : nb::handle(made->tp_bases)) {
    if (Py_TYPE(parent.ptr()) != &class_type) continue;
    if (base) fail_type(std::string(made->tp_name) + " has two node classes as its bases, and can have one");
    base = &class_at(parent);
  }
  if (!base) return *(root = &new_class(cls, nullptr));
  // A class that a notebook has run again stays in its family.
  static auto& families = *new Map<std::pair<const NodeType*, std::string>, const NodeType*>();
  const std::pair key(base->family, from_text(cls.attr("__module__")) + '.' + from_text(cls.attr("__qualname__")));
  if (!families.contains(key)) families.set(key, &register_abstract(key.second, base->family));
  return new_class(cls, families.at(key));
}

Class& declared_class_at(nb::handle cls) {
  if (!class_at(cls).type) nb::module_::import_("congru._declare").attr("finish")(cls);
  return class_at(cls);
}

Class& class_of(const NodeType& type) {
  if (Class* const* known = classes().lookup(&type)) return **known;
  const Class& base = base_class_of(type);
  nb::dict body;
  body["__module__"] = "congru";

  const nb::object cls =
      nb::handle(&class_type)(to_text(short_name(type.name)), nb::make_tuple(nb::handle(base.cls)), body);
  return classes().contains(&type) ? *classes().at(&type) : bind_cpp_class(cls, type);
}

void give_type(Class& native, const NodeType& type, Map<String, Member> own) {
  native.members.reserve(NodeObject::field_count(type));  // Accessors and notes are known by their addresses.
  for (const bool is_derived : {false, true}) {
    std::vector<const Field*> fields;
    for (const Field& field : is_derived ? type.fields.derived : type.fields.parts) fields.push_back(&field);
    std::ranges::sort(fields, {}, [](const Field* field) { return std::pair(field->is_carried, field->offset); });
    for (const Field* field : fields) {
      const Member* given = own.lookup(field->name);
      Member& member = native.members.emplace_back(given ? *given : Member{.notes = Notes::of(field->type)});
      if (!given) member.annotation = annotation_of(field->type, member.notes);
      member.index = native.members.size() - 1;
      member.owner = &type;
      member.field = field;
      member.name = checked(PyUnicode_InternFromString(field->name.c_str()));
      member.is_derived = is_derived;
      remember_notes(field->type, member.notes);
      if (!is_derived && !field->is_carried) ++native.settable;
      if (member.is_required && !is_derived) native.required = native.settable;
    }
  }
  native.type = &type;
  classes().set(&type, &native);
  show_members(native);
}

void succeed(nb::handle cls, Class& native, const Map<String, Member>& own) {
  for (Member& member : native.members) {
    if (const Member* given = own.lookup(member.field->name)) take_classes(member.notes, given->notes);
  }
  PyTypeObject* old = std::exchange(native.cls, reinterpret_cast<PyTypeObject*>(cls.inc_ref().ptr()));
  native_of(cls) = &native;
  show_members(native);
  change_class(old, native.cls);
}

void add_classes(nb::handle module, std::string_view prefix) {
  nb::module_::import_("congru");
  for (const std::string& name : type_names()) {
    if (!name.starts_with(prefix)) continue;
    for (const NodeType* type : type_named(name).lineage) {
      if (!is_shown(*type)) continue;
      const nb::handle cls(class_of(*type).cls);
      nb::setattr(module, to_text(short_name(type->name)), cls);
      if (nb::object(cls.attr("__module__")).equal(nb::str("congru")) && type->name.starts_with(prefix))
        cls.attr("__module__") = module.attr("__name__");
    }
  }
}

void bind_classes(nb::module_& module) {
  module.def("add_classes", &add_classes);
  module.def("set_root", [](nb::handle cls) { class_at(cls); });
  module.def("base_of", [](std::string_view name) { return nb::handle(base_class_of(type_named(name)).cls); });
  module.def("bind", [](nb::handle cls, std::string_view name) {
    const NodeType& type = type_named(name);
    if (classes().contains(&type) || native_of(cls)) throw Error(quote(name) + " has a class already");
    bind_cpp_class(cls, type);
  });
}

}  // namespace congru::python
