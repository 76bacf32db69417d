// A node's Python object is a handle. There is at most one for a node, so `is` is identity.
//
// These types are written against the C API, because making an object and reading a field are most of what a pass in
// Python costs. An object keeps the fields that have been read, so a container is converted once, even at the end of a
// path such as `a.b.items`. Those values are immutable, and lead only to nodes further down. So they form no cycle, and
// they hold no node that the object's own does not.
#pragma once

#include <congru/python.hpp>
#include <span>

#include "errors.hpp"

namespace congru::python {

struct Class;
struct Member;

/// The metaclass, and the base of `congru.Node`.
extern PyTypeObject class_type;
extern PyTypeObject handle_type;

struct ClassObject {
  PyHeapTypeObject heap;
  Class* native;  ///< Null until it is first needed.
};

struct NodeObject {
  /// They follow it in memory, in the order of its class's members. Each is null until it is read.
  std::span<PyObject*> fields() { return {reinterpret_cast<PyObject**>(this + 1), field_count(*type)}; }
  static std::size_t field_count(const NodeType& type) { return type.fields.parts.size() + type.fields.derived.size(); }

  PyObject head;
  const Node*
      node;  ///< It holds a count, unless it is lent or borrowed. Null if a loan ended and no copy could be made.
  const NodeType* type;
  const PyThreadState* lender;  ///< For a `LentDraft`, the thread that is making the node. Otherwise null.
  /// The parent whose object keeps this one holds the node for it. With a second count the node would look shared, and
  /// every later traversal would have to remember it.
  bool is_borrowed;
};

/// The object that a hook gets for a node that is being made. It reads that node's fields in place. If it is used as a
/// term, or outlives the loan, it becomes the object of a copy.
class LentDraft {
 public:
  LentDraft(const Node& draft, PyTypeObject* cls);
  LentDraft(const LentDraft&) = delete;
  LentDraft& operator=(const LentDraft&) = delete;
  ~LentDraft();

  [[nodiscard]] nb::handle object() const { return object_; }

 private:
  nb::object object_;
};

/// The getter of a field, whose closure is its `Member`.
PyObject* get_member(PyObject* self, void* closure) noexcept;

/// For a node that is new, and so has no object.
nb::object wrap_new(Ref<> node, PyTypeObject* cls);

/// Gives the objects of one class another. They forget their fields, whose enums and structs may have new classes too.
void change_class(PyTypeObject* old, PyTypeObject* cls);

/// A TypeError about `what`, unless it is a node.
const Node& required_node(nb::handle object, std::string_view what);

void bind_objects(nb::module_& module);

}  // namespace congru::python
