// Run-time descriptions of nodes and their fields. Every generic algorithm reads these and nothing else,
// so it is compiled once. CONGRU_NODE fills them in, and so may a binding for another language.
#pragma once

#include <congru/core/contents.hpp>
#include <congru/core/function_ref.hpp>
#include <congru/core/ref.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace congru {

struct Field;

enum class Kind : std::uint8_t {
  ref,
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  string,      ///< `String`
  std_string,  ///< `std::string`
  bytes,
  record,     ///< A struct or tuple: all of `parts`, at their offsets.
  choice,     ///< An optional, variant or `Value`: one of `parts`.
  list,       ///< Any number of `parts[0]`, contiguous.
  unordered,  ///< A map's or a set's entries, each a `parts[0]`.
};

/// The layout of a value. Only a `ref` leads to unbounded depth, so algorithms recurse within a node, as
/// deep as its C++ type, and keep their own stack between nodes.
struct FieldType {
  using Reader = FunctionRef<void(const void*)>;
  using Writer = FunctionRef<void(void*)>;

  /// What the roles of a record's fields come to. The algorithms read these, in order, and never the roles.
  struct Group {
    enum class Is : std::uint8_t {
      field,
      ignored,
      pair,        ///< This field and the next, in either order.
      multiset,    ///< A list whose order does not count.
      definition,  ///< A variable or a list of them, each bound from here to the end of the nearest scope.
      open_scope,
      close_scope,
    };
    Is is;
    std::uint32_t part;  ///< For either end of a scope, its first.
    // These repeat the part's, so that handles and numbers are read without a look at it.
    std::uint32_t offset = 0;
    Kind kind = Kind::record;
    std::uint8_t size = 0;      ///< Of a scalar.
    bool is_recursive = false;  ///< Of an `open_scope`.
  };

  /// A part of a record that can hold nodes.
  struct Holder {
    enum class Is : std::uint8_t {
      handle,
      handles,  ///< A list of them that has `reset`.
      container,
      other,
    };
    Is is;
    bool is_ignored;
    std::uint32_t part;
    // These repeat the part's.
    std::size_t offset;
    detail::Contents (*contents)(const void*);
  };

  struct Enumerator {
    std::string name;
    std::uint64_t bits;  ///< Zero-extended.
    friend bool operator==(const Enumerator&, const Enumerator&) = default;
  };

  FieldType(Kind kind, std::size_t size) noexcept;
  FieldType(const FieldType&);
  FieldType(FieldType&&) noexcept;
  FieldType& operator=(const FieldType&);
  FieldType& operator=(FieldType&&) noexcept;
  ~FieldType();

  /// Appends a part. An unnamed part of a record is known by its position.
  Field& add(FieldType type, std::size_t offset = 0);

  /// As in `Contents`.
  [[nodiscard]] std::size_t count(const void* value) const { return contents(value).count; }
  [[nodiscard]] const void* data(const void* value) const { return contents(value).data; }

  Kind kind;
  bool holds_nodes = kind == Kind::ref;
  bool has_scope = false;      ///< It, or a part at any depth short of a `ref`, opens a scope.
  bool ignores_nodes = false;  ///< A record inside it, short of a `ref`, has an ignored part that holds nodes.
  bool has_carried = false;    ///< A node's `record`: one of its parts `is_carried`. Decoded.
  bool is_map = false;         ///< `unordered`: each entry is a record of a key and a value.
  bool is_enum = false;
  bool prints_names = false;   ///< An enum with no `label`: it prints as its enumerators, and not as numbers.
  std::int32_t assigned = -1;  ///< `record`: the part that `is_assigned`, if any. Decoded.
  /// It holds nothing but numbers and handles, in place. So a copy is its bytes, and a count for each handle.
  bool is_flat = false;
  std::size_t size;
  std::vector<Field> parts;
  std::vector<Enumerator> enumerators;
  std::vector<Group> groups;  ///< `record`: decoded when the type is registered.
  /// A node's `record`: whether its commutative fields really are. If not, `ordered_groups` stand for `groups`.
  bool (*commutes)(const Node&) = nullptr;
  std::vector<Group> ordered_groups;
  std::vector<Holder> holders;           ///< `record`: decoded too.
  std::vector<Field> derived;            ///< `record`: the fields that no algorithm reads.
  std::shared_ptr<const void> defaults;  ///< A declared `record`: one whose fields have their defaults.

  /// `ref`: whether a node of that type may stand here. Null if any may.
  bool (*accepts)(const NodeType&) = nullptr;
  /// `ref`: a type that its node must be, or derive from. May be null.
  const NodeType* target = nullptr;
  /// An enum that has a `to_string`: its text.
  std::string (*label)(const void*) = nullptr;

  const std::type_info* cpp_type = nullptr;  ///< Of a choice or a container. May be null.
  /// `choice`, `list` and `unordered`. A list always has its `data`.
  detail::Contents (*contents)(const void*) = nullptr;
  /// `choice`: switches to a default value of that part, and returns it.
  void* (*emplace)(void*, std::size_t part) = nullptr;
  /// `unordered`: reads each entry. May be null if its `contents` always have their `data`.
  void (*each)(const void*, Reader) = nullptr;
  /// `list` and `unordered`: removes every element.
  void (*clear)(void*) = nullptr;
  /// A `list` of handles: makes it that many nulls, and returns the first. May be null.
  void* (*reset)(void*, std::size_t count) = nullptr;
  /// `list` and `unordered`: appends a default element, as the writer leaves it.
  void (*append)(void*, Writer) = nullptr;
  /// `list` and `unordered`: replaces each element with a copy, as the writer leaves it.
  void (*edit)(void*, Writer) = nullptr;
};

enum class Role : std::uint8_t {
  counted,
  contents,    ///< Counted, but a fingerprint can be asked to leave it out. It holds no nodes.
  ignored,     ///< No part of structural equality, hash or fingerprint.
  pair,        ///< May swap with the next field, which is `paired`.
  paired,      ///< The second of a commutative pair.
  multiset,    ///< A list whose order does not count.
  binder,      ///< A variable, or a list of them, bound in the next `scope` fields.
  definition,  ///< The same, but bound to the end of the nearest scope.
};

struct Field {
  std::size_t offset = 0;
  Role role = Role::counted;
  std::uint32_t scope = 0;
  FieldType type;
  std::string name;
  std::vector<std::uint32_t> scopes;  ///< For each `scope()` that starts at this field, how many fields it has.
  bool is_added = false;              ///< A fingerprint leaves it out while it holds its default.
  bool is_implied = false;            ///< A fingerprint leaves it out, since a node above says the same.
  bool is_assigned = false;           ///< It is the value of the variable that its record defines.
  bool is_required = false;           ///< It has no default, so neither a saved node nor a replacement may lack it.
  std::vector<std::uint32_t> recursive_scopes;  ///< As `scopes`, for each `recursive_scope()`.
  bool is_carried = false;                      ///< It is ignored, and passes from a node to what replaces it.
};

/// What makes two nodes of a type the same.
enum class Identity : std::uint8_t {
  structural,  ///< Their fields.
  variable,    ///< Being one object, or being bound at corresponding places.
  distinct,    ///< Being one object.
  wildcard,    ///< Their fields; in a pattern, it matches anything.
  box,         ///< Their one field: the container that a `Value` holds.
};

namespace detail {

/// Gives a record the fields and roles of a declaration line. `field_named` is called in the line's order.
void apply_line(FieldType& record, std::string_view line, FunctionRef<Field(std::string_view)> field_named);

/// Checks a description, at every depth, and decodes its roles into groups.
void decode(FieldType& type);

}  // namespace detail

/// The code that goes with a node type.
struct NodeHooks {
  /// A new, unsealed node: a copy of `original`, or one with default fields if that is null.
  Node* (*create)(const NodeType&, const Node* original) = nullptr;
  void (*destroy)(const Node*) noexcept = nullptr;
  /// Canonicalises and checks the fields of an unsealed node. May be null.
  void (*prepare)(Node&) = nullptr;
  /// `wildcard`: whether it matches that node. Null if it matches any.
  bool (*matches)(const Node& wildcard, const Node&) = nullptr;
  /// `box`: the container's own `==`.
  bool (*same_items)(const Node&, const Node&) = nullptr;
  /// What is printed in place of its name and fields. May be null.
  std::string (*text)(const Node&) = nullptr;
  /// Shows an edited copy its original, before `prepare`. May be null.
  void (*rebuilt_from)(Node&, const Node& original) = nullptr;
  /// Whether this node's commutative fields really are. Null if they always are.
  bool (*commutes)(const Node&) = nullptr;
  /// Whether a fingerprint takes this node for its one child. May be null.
  bool (*is_implicit)(const Node&) = nullptr;
  /// These make and end a C++ node in memory that is given, as the base of a run-time type. They may be null.
  void (*copy_to)(void* memory, const void* original) = nullptr;
  void (*destroy_at)(void* memory) noexcept = nullptr;
};

struct NodeType {
  FieldType fields;  ///< A record, at offsets from the `Node` base.
  std::string name;
  Identity identity = Identity::structural;
  NodeHooks hooks;
  /// A node of this type is one of that too. An abstract base has no hooks, and is not in the registry.
  const NodeType* base = nullptr;
  std::shared_ptr<const void> data;  ///< For its hooks, which reach it through `type_of`.
  const std::type_info* cpp_type = nullptr;
  std::string cpp_name;  ///< For messages and debuggers.

  bool is_flat = false;  ///< Its fields are, and they are all that `Node::operator new` gave it room for.

  // Set by `register_type`.
  std::uint64_t name_hash = 0;
  std::string printable_name;
  bool is_in_struct_order = false;       ///< Its line lists the fields as `make` takes them.
  std::vector<const NodeType*> lineage;  ///< Its bases from the top down, and then itself.
  std::size_t depth = 0;                 ///< How many bases it has.
  const NodeType* first_of_lineage[8] = {};
  detail::TypeMask bit = 0;
  mutable detail::TypeMask family_bits = 0;  ///< Its own, and those of the types that derive from it so far. Atomic.
};

/// Whether nodes of `type` are, or derive from, `base`. O(1).
[[nodiscard]] inline bool is_a(const NodeType& type, const NodeType& base) {
  if (base.depth < std::size(type.first_of_lineage)) [[likely]]
    return type.first_of_lineage[base.depth] == &base;
  return base.depth <= type.depth && type.lineage[base.depth] == &base;
}

namespace detail {

/// The types that are, or derive from, that one. Null stands for `Node`. A type that is registered later may be
/// missing.
inline TypeMask types_under(const NodeType* base) {
  return base ? __atomic_load_n(&base->family_bits, __ATOMIC_RELAXED) : all_types;
}

}  // namespace detail

/// Enters a type in the process's registry, and returns the entry for its name. Throws if it is malformed, or
/// if the name already stands for a different declaration. Thread-safe. The type's code must stay loaded.
const NodeType& register_type(NodeType type);

/// The same, but a run-time type that has the name gives it up. Its nodes live on, and are unlike the new type's.
const NodeType& register_again(NodeType type);

/// Keeps a base that has no nodes of its own. It is not in the registry.
const NodeType& register_abstract(std::string name, const NodeType* base);

/// The name of every declared type, in order.
[[nodiscard]] std::vector<std::string> type_names();

/// The type declared under that name, or null.
[[nodiscard]] const NodeType* find_type(std::string_view name);

/// The layout as text, such as `{lhs:ref,rhs:[i64]}`. Equal layouts have equal signatures on every machine.
[[nodiscard]] std::string signature(const FieldType& type);

/// Finishes a node whose fields are set and prepared: takes ownership, copies what it borrowed, and
/// caches its hash.
[[nodiscard]] Ref<> seal(const NodeType& type, Node* node);

/// Creates a node of a type known only at run time. `write` receives a copy of `original`, or default
/// fields if that is null.
[[nodiscard]] Ref<> make_node(const NodeType& type, const Node* original, FunctionRef<void(Node&)> write);

}  // namespace congru
