#include "objects.hpp"

#include <algorithm>
#include <congru/reflect/view.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/print.hpp>

#include "classes.hpp"
#include "object_table.hpp"
#include "teardown.hpp"

namespace congru::python {
namespace {

/// Only a whole text marks what is shared, and so which variable is which.
std::string short_text(const Ref<>& term) {
  constexpr std::size_t longest = 4000;
  const std::string cut = to_string(term, longest);
  return cut.size() < longest && !cut.ends_with("...") ? to_string(term) : cut;
}

/// It is made with the module, and never destroyed.
constinit ObjectTable* object_table = nullptr;

NodeObject& object_at(PyObject* self) { return *reinterpret_cast<NodeObject*>(self); }

/// It has no node yet.
NodeObject& new_object(const NodeType& type, PyTypeObject* cls) {
  void* memory = PyObject_Malloc(sizeof(NodeObject) + NodeObject::field_count(type) * sizeof(PyObject*));
  if (!memory) throw std::bad_alloc();
  NodeObject& object = *new (memory) NodeObject{.type = &type};
  std::ranges::fill(object.fields(), nullptr);
  PyObject_Init(&object.head, cls);
  return object;
}

/// A lent draft gives way to a copy, since only a finished node can be a term.
const Node& finished_node(NodeObject& object) {
  if (!object.lender) return *object.node;
  if (!object.node) throw Error("this node could not be made");
  object_table->make_room();
  object.node = reflect::held_or_copied(*object.node).detach();
  object.lender = nullptr;
  object_table->insert(&object);
  return *object.node;
}

/// Null in place of an error. Making the node will raise that.
const Node* try_to_finish(NodeObject& object) noexcept {
  try {
    return &finished_node(object);
  } catch (const std::exception&) {
    return nullptr;
  }
}

Ref<> term_at(PyObject* self) { return ref_to(finished_node(object_at(self))); }

void free_object(PyObject* self);

/// Calls `f` with the object of each node that a field's value is, or has as an item of a tuple.
template <class F>
void each_operand(PyObject* value, const F& f) {
  std::span<PyObject* const> items(&value, 1);
  if (PyTuple_CheckExact(value))
    items = {reinterpret_cast<PyTupleObject*>(value)->ob_item, static_cast<std::size_t>(PyTuple_GET_SIZE(value))};
  for (PyObject* item : items) {
    if (Py_TYPE(item)->tp_dealloc == free_object) f(object_at(item));
  }
}

/// For a value that has just been read, and will be kept. An object that existed before keeps its count.
void borrow_operands(PyObject* value) {
  each_operand(value, [](NodeObject& operand) {
    if (Py_REFCNT(&operand.head) != 1) return;
    operand.is_borrowed = true;
    congru::detail::release(operand.node);
  });
}

/// It comes before the object that keeps the value lets go of that, or of its node.
void return_operands(PyObject* value) {
  if (!value) return;
  each_operand(value, [](NodeObject& operand) {
    if (std::exchange(operand.is_borrowed, false)) congru::detail::header(*operand.node).count.retain();
  });
}

void free_memory(PyObject* self) {
  PyTypeObject* cls = Py_TYPE(self);
  PyObject_Free(self);
  Py_DECREF(cls);
}

void free_object(PyObject* self) {
  NodeObject& object = object_at(self);
  bool may_nest = false;
  for (PyObject*& field : object.fields()) {
    if (!field) continue;
    return_operands(field);
    if (Py_REFCNT(field) > 1 || PyLong_CheckExact(field)) Py_CLEAR(field);  // That frees no other object.
    may_nest |= field != nullptr;
  }
  if (!object.lender) {
    object_table->erase(&object);
    congru::detail::release(object.node);
  }
  if (!may_nest) return free_memory(self);
  tear_down(self, [](PyObject* dead) {
    for (PyObject* field : object_at(dead).fields()) Py_XDECREF(field);
    free_memory(dead);
  });
}

/// `shown` may be a base's member.
nb::object read_member(NodeObject& object, const Member& shown) {
  const Member* member = object.type == shown.owner ? &shown : class_of(*object.type).member(shown.name);
  if (!member) throw nb::attribute_error("this node has no such field");
  PyObject*& kept = object.fields()[member->index];
  if (kept) return nb::borrow(kept);
  const Field& field = *member->field;
  // While another thread reads, the lender could go on to change the draft.
  const bool is_own_draft = object.lender && object.node && object.lender == PyThreadState_Get();
  const Node& node = is_own_draft ? *object.node : finished_node(object);
  nb::object value = read(field.type, member->notes, congru::detail::at(&node, field));
  // A payload may be large, or mapped from a file. And reading can run Python code, which may have read the field too.
  if (field.type.kind == Kind::bytes || kept) return value;
  borrow_operands(value.ptr());
  kept = value.inc_ref().ptr();
  return value;
}

PyObject* compare(PyObject* self, PyObject* other, int op) {
  if ((op != Py_EQ && op != Py_NE) || !node_in(other)) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] { return nb::bool_(structural_equal(term_at(self), term_at(other)) == (op == Py_EQ)); });
}

Py_hash_t hash(PyObject* self) {
  return guarded<Py_hash_t>(
      -1, [&] { return static_cast<Py_hash_t>(structural_hash(finished_node(object_at(self))) >> 1U); });
}

int refuse_change(PyObject* self, PyObject* name, PyObject* /*value*/) {
  PyErr_Format(PyExc_AttributeError, "a %s cannot change; congru.replace(node, %U=...) makes another",
               Py_TYPE(self)->tp_name, name);
  return -1;
}

/// These decorators start by marking the class. They would go on to replace its equality and its hash.
int set_on_class(PyObject* cls, PyObject* name, PyObject* value) {
  for (const char* mark : {"__dataclass_params__", "__attrs_attrs__"}) {
    if (!PyUnicode_Check(name) || PyUnicode_CompareWithASCIIString(name, mark) != 0) continue;
    PyErr_Format(PyExc_TypeError,
                 "%s is a node, which has its own fields and equality; drop its dataclass or attrs decorator",
                 reinterpret_cast<PyTypeObject*>(cls)->tp_name);
    return -1;
  }
  return PyType_Type.tp_setattro(cls, name, value);
}

/// Gives a class no room for attributes, and the fast ways to make and free its objects.
PyObject* new_class(PyTypeObject* meta, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    if (PyTuple_GET_SIZE(arguments) == 3) nb::handle(PyTuple_GET_ITEM(arguments, 2))["__slots__"] = nb::tuple();
    nb::object made = checked(PyType_Type.tp_new(meta, arguments, keywords));
    auto* cls = reinterpret_cast<PyTypeObject*>(made.ptr());
    if (cls->tp_basicsize != handle_type.tp_basicsize || cls->tp_dictoffset != 0 || cls->tp_weaklistoffset != 0)
      fail_type(std::string(cls->tp_name) + " is a node, so each of its other bases needs __slots__ = ()");
    cls->tp_flags &= ~Py_TPFLAGS_HAVE_GC;
    cls->tp_free = PyObject_Free;
    cls->tp_dealloc = free_object;
    cls->tp_vectorcall = construct;
    return made;
  });
}

}  // namespace

PyTypeObject class_type = {.ob_base = {PyObject_HEAD_INIT(nullptr) 0},
                           .tp_name = "congru._native.NodeClass",
                           .tp_basicsize = sizeof(ClassObject),
                           .tp_setattro = set_on_class,
                           .tp_flags = Py_TPFLAGS_DEFAULT,
                           .tp_new = new_class};

PyTypeObject handle_type = {
    .ob_base = {PyObject_HEAD_INIT(nullptr) 0},
    .tp_name = "congru._native.Handle",
    .tp_basicsize = sizeof(NodeObject),
    .tp_repr = [](PyObject* self) { return guarded([&] { return to_text(short_text(term_at(self))); }); },
    .tp_hash = hash,
    .tp_setattro = refuse_change,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_richcompare = compare};

const Node* node_in(nb::handle object) noexcept {
  if (Py_TYPE(object.ptr())->tp_dealloc != free_object) return nullptr;
  NodeObject& handle = object_at(object.ptr());
  return handle.lender ? try_to_finish(handle) : handle.node;
}

LentDraft::LentDraft(const Node& draft, PyTypeObject* cls) : object_(nb::steal(&new_object(type_of(draft), cls).head)) {
  NodeObject& object = object_at(object_.ptr());
  object.node = &draft;
  object.lender = PyThreadState_Get();
}

LentDraft::~LentDraft() {
  NodeObject& object = object_at(object_.ptr());
  if (Py_REFCNT(&object.head) == 1 || try_to_finish(object)) return;
  std::ranges::for_each(object.fields(), return_operands);
  object.node = nullptr;
}

const Node& required_node(nb::handle object, std::string_view what) {
  if (const Node* node = node_in(object)) return *node;
  fail_type(std::string(what) + " must be a node, not " + Py_TYPE(object.ptr())->tp_name);
}

PyObject* get_member(PyObject* self, void* closure) noexcept {
  NodeObject& object = object_at(self);
  const Member& member = *static_cast<const Member*>(closure);
  PyObject* kept = object.type == member.owner ? object.fields()[member.index] : nullptr;
  return kept ? Py_NewRef(kept) : guarded([&] { return read_member(object, member); });
}

nb::object wrap_new(Ref<> node, PyTypeObject* cls) {
  object_table->make_room();
  NodeObject& object = new_object(type_of(*node), cls);
  object.node = node.detach();
  object_table->insert(&object);
  return nb::steal(&object.head);
}

nb::object wrap(const Node& node) {
  if (NodeObject* known = object_table->find(&node)) return nb::borrow(&known->head);
  const std::size_t before = class_count();
  PyTypeObject* cls = class_of(type_of(node)).cls;
  // Making a class runs Python code, so another thread may have wrapped the node meanwhile.
  return before == class_count() ? wrap_new(reflect::held_or_copied(node), cls) : wrap(node);
}

void change_class(PyTypeObject* old, PyTypeObject* cls) {
  std::vector<nb::object> forgotten;  // They are freed last, since that changes the table.
  object_table->each([&](NodeObject* object) {
    if (Py_TYPE(&object->head) != old) return;
    std::ranges::for_each(object->fields(), return_operands);
    for (PyObject*& field : object->fields()) forgotten.push_back(nb::steal(std::exchange(field, nullptr)));
    Py_INCREF(cls);
    Py_SET_TYPE(&object->head, cls);
    Py_DECREF(old);
  });
}

void bind_objects(nb::module_& module) {
  object_table = new ObjectTable;
  class_type.tp_base = &PyType_Type;
  if (PyType_Ready(&class_type) != 0 || PyType_Ready(&handle_type) != 0) throw nb::python_error();
  module.attr("NodeClass") = nb::handle(&class_type);
  module.attr("Handle") = nb::handle(&handle_type);
}

}  // namespace congru::python
