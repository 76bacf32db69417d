#pragma once

#include <concepts>
#include <congru/core/blocks.hpp>
#include <congru/core/count.hpp>
#include <congru/core/error.hpp>
#include <congru/core/hash.hpp>
#include <new>

namespace congru {

class Node;
struct NodeType;

namespace detail {

/// One word of what a node knows about the whole term below it.
struct Traits {
  /// The highest serial number of a variable in the term, or zero. One with a higher number, as most that are made
  /// later have, does not occur in it.
  std::uint64_t newest_variable : 50 = 0;
  std::uint64_t height : 5 = 0;  ///< How many nodes that bind a variable nest in it, up to `tall`.
  bool binds : 1 = false;        ///< It is such a node itself.
  bool is_variable : 1 = false;
  bool has_variable : 1 = false;  ///< In fields that count.
  bool has_distinct : 1 = false;
  bool has_wildcard : 1 = false;
  bool has_payload : 1 = false;
  bool is_open : 1 = false;                   ///< It has a definition that no scope of its own ends.
  bool has_unordered_definition : 1 = false;  ///< One of those is in a commutative operand, a map or a set.
  bool is_sealed : 1 = false;
};

/// A set of node types. Types take the bits in turn, so several may share one. A box has none.
using TypeMask = std::uint32_t;
inline constexpr TypeMask all_types = ~TypeMask{0};

struct Summary : Traits {
  static constexpr std::uint32_t vast = ~std::uint32_t{0};
  static constexpr unsigned tall = 16;
  // Two bits of `hash`, from the middle, where tables do not look.
  static constexpr std::uint64_t known_bit = std::uint64_t{1} << 32U;
  static constexpr std::uint64_t unattached_bit = std::uint64_t{1} << 31U;

  /// Zero if it has not been needed yet, which can only be if a variable is bound below.
  [[nodiscard]] std::uint64_t known_hash() const noexcept {
    const std::uint64_t word = __atomic_load_n(&hash, __ATOMIC_RELAXED);
    return word == 0 ? 0 : word | unattached_bit;
  }

  mutable std::uint64_t hash = 0;  ///< Atomic.
  std::uint64_t blind_hash = 0;    ///< Does not tell which variable is which.
  TypeMask types = 0;  ///< Of all its nodes, in ignored fields too. A pass skips a term that has none that it wants.
  /// How many of its nodes have a variable, if it is read as a tree, up to `vast`. A use of a variable is one.
  std::uint32_t tree_size = 0;
};

struct Header {
  Count count;
  mutable std::uint32_t context = 0;  ///< The Context whose table holds the node, or zero. Atomic.
  const NodeType* type = nullptr;
  Summary summary;
};

const Header& header(const Node& node) noexcept;
/// Gives up a count, and frees the node if that was the last.
void release(const Node* node) noexcept;
[[noreturn]] void fail_cast(const Node* node, const char* mangled_target);

/// Asks for a `Ref` that takes over a count which the caller already holds.
struct Adopt {};

}  // namespace detail

/// The base of every node. Nodes are created by `make`, held by `Ref`, and never change.
class Node {
 public:
  Node() noexcept = default;
  /// A copy has the same fields, but is a new object that `make` has not seen.
  Node(const Node& /*other*/) noexcept {}
  Node& operator=(const Node&) = delete;
  ~Node() = default;

  static void* operator new(std::size_t size) { return detail::allocate_block(size); }
  static void operator delete(void* memory, std::size_t size) noexcept { detail::free_block(memory, size); }
  static void* operator new(std::size_t size, std::align_val_t to) { return ::operator new(size, to); }
  static void operator delete(void* memory, std::align_val_t to) noexcept { ::operator delete(memory, to); }
  static void* operator new(std::size_t /*size*/, void* place) noexcept { return place; }

 private:
  friend const detail::Header& detail::header(const Node& node) noexcept;
  detail::Header congru_header_;
};

inline const detail::Header& detail::header(const Node& node) noexcept { return node.congru_header_; }

[[nodiscard]] inline const NodeType& type_of(const Node& node) noexcept { return *detail::header(node).type; }

/// Whether nodes of `type` are, or derive from, `T`. Defined in node.hpp.
template <class T>
[[nodiscard]] bool is_a(const NodeType& type);

/// A counted handle to an immutable node, or null. `==` and `hash_value` go by identity.
/// Separate handles to one node may be used from different threads.
template <class T = Node>
class Ref {
 public:
  using element_type = T;

  Ref() noexcept = default;
  Ref(std::nullptr_t) noexcept {}
  /// Another handle to a node that `make` created.
  explicit Ref(const T* node) : node_(node) {
    if (node_ && !detail::header(*node_).summary.is_sealed) detail::fail("a Ref needs a node that make() created");
    retain();
  }
  Ref(detail::Adopt /*tag*/, const Node* node) noexcept : node_(node) {}
  Ref(const Ref& other) noexcept : node_(other.node_) { retain(); }
  Ref(Ref&& other) noexcept : node_(other.detach()) {}
  template <std::derived_from<T> U>
  Ref(Ref<U> other) noexcept : node_(other.detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  [[gnu::always_inline]] ~Ref() {
    if (node_) detail::release(node_);
  }

  [[nodiscard]] const T* get() const noexcept { return static_cast<const T*>(node_); }
  const T& operator*() const { return *operator->(); }
  const T* operator->() const {
    if (!node_) detail::fail("dereferenced a null Ref");
    return get();
  }
  explicit operator bool() const noexcept { return node_ != nullptr; }
  [[nodiscard]] std::size_t use_count() const noexcept { return node_ ? detail::header(*node_).count.holders() : 0; }

  /// The node as a `U`, or null if it is not one.
  template <class U>
  [[nodiscard]] const U* as() const {
    return node_ && is_a<U>(type_of(*node_)) ? static_cast<const U*>(node_) : nullptr;
  }

  /// Gives up the handle's count without releasing it.
  [[nodiscard]] const Node* detach() noexcept { return std::exchange(node_, nullptr); }

  template <class U>
  bool operator==(const Ref<U>& other) const noexcept {
    return node_ == other.node_;
  }
  bool operator==(std::nullptr_t) const noexcept { return node_ == nullptr; }
  friend std::uint64_t congru_hash(const std::same_as<Ref> auto& ref) noexcept { return hash_value(ref.node_); }

 private:
  template <class>
  friend class Ref;

  void retain() const noexcept {
    if (node_) detail::header(*node_).count.retain();
  }

  const Node* node_ = nullptr;
};

/// A handle to a node that a callback received by reference.
template <std::derived_from<Node> T>
[[nodiscard]] Ref<T> ref_to(const T& node) {
  return Ref<T>(&node);
}

namespace detail {

template <class T>
inline constexpr bool is_ref = false;
template <class T>
inline constexpr bool is_ref<Ref<T>> = true;

}  // namespace detail
}  // namespace congru

template <class T>
struct std::hash<congru::Ref<T>> : congru::Hash {};
