#pragma once

#include <congru/core/node.hpp>

namespace congru {

namespace detail {

template <class T>
concept Lendable = is_ref<T> || std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, String>;

/// Whether a key made of these arguments can own nothing at all.
template <class... Args, class... M>
constexpr bool lends_every_field(std::type_identity<Members<M...>> /*fields*/) {
  return sizeof...(Args) == sizeof...(M) && (Lendable<M> && ...) &&
         (((Lendable<Args> && !std::is_same_v<Args, String>) || std::is_same_v<Args, BorrowedString>) && ...);
}

/// Converts to a handle that holds no count, and so must never be destroyed.
template <class T>
struct LentRef {
  template <class U>
    requires std::is_base_of_v<U, T>
  operator Ref<U>() const noexcept {
    return {Adopt{}, node};
  }
  const T* node;
};

template <class T>
decltype(auto) lend(const T& argument) {
  if constexpr (is_ref<T>) {
    return LentRef<typename T::element_type>{argument.get()};
  } else {
    return argument;
  }
}

}  // namespace detail

struct ContextStats {
  std::size_t objects = 0;      ///< In the table now, those that only await collection included.
  std::size_t bytes = 0;        ///< Of those objects, with their strings, containers and payloads.
  std::size_t hits = 0;         ///< Lookups that found an object.
  std::size_t misses = 0;       ///< Lookups that added one.
  std::size_t bytes_saved = 0;  ///< What the hits would have taken as objects of their own.
};

/// A hash-consing table: nodes whose fields are all the same, ignored ones included, become one object, and
/// can then be compared with `==`. Variables, distinct nodes and wildcards never merge.
///
/// Every member is thread-safe. The table drops objects that only it holds, on `collect()` and by itself as
/// it grows. Handles outlive the Context. The owner of a payload must not use the Context as it is released.
class Context {
 public:
  Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// As `congru::make`, but returns the interned node. Children are interned too. A hit allocates nothing.
  template <class T, class... Args>
  [[nodiscard]] Ref<T> make(Args&&... fields) {
    using Fields = decltype(std::declval<const T&>().congru_fields());
    if constexpr (!detail::Canonicalized<T> &&
                  detail::lends_every_field<std::remove_cvref_t<Args>...>(std::type_identity<Fields>{})) {
      // This key is never destroyed, so a hit leaves the counts of its children alone.
      alignas(T) std::byte storage[sizeof(T)];
      T& key = *new (storage) T(detail::construct_node<T>(detail::lend(fields)...));
      return get(key, [](Node& node) -> Node* { return new T(static_cast<const T&>(node)); });
    } else {
      T key = detail::construct_node<T>(std::forward<Args>(fields)...);
      return get(key, [](Node& node) -> Node* { return new T(std::move(static_cast<T&>(node))); });
    }
  }

  /// The interned node with these fields, or null. Its children must be interned already.
  template <class T, class... Args>
  [[nodiscard]] Ref<T> find(Args&&... fields) const {
    T key = detail::construct_node<T>(std::forward<Args>(fields)...);
    detail::prepare(key);
    return {detail::Adopt{}, find(node_type<T>(), key).detach()};
  }

  /// The interned form of a whole term, which may come from another Context. O(nodes not yet interned).
  template <class T>
  Ref<T> intern(const Ref<T>& term) {
    return {detail::Adopt{}, term ? intern(*term).detach() : nullptr};
  }

  /// Interns a term, and holds it for as long as the Context lives.
  template <class T>
  Ref<T> pin(const Ref<T>& term) {
    Ref<T> interned = intern(term);
    hold(interned);
    return interned;
  }

  /// Drops every object that only the table holds, and returns how many. O(objects).
  std::size_t collect();

  [[nodiscard]] ContextStats stats() const;

 private:
  struct State;

  template <class T>
  Ref<T> get(T& key, Node* (*allocate)(Node&)) {
    detail::prepare(key);
    return {detail::Adopt{}, get(node_type<T>(), key, allocate).detach()};
  }
  Ref<> get(const NodeType& type, Node& key, Node* (*allocate)(Node&));
  [[nodiscard]] Ref<> find(const NodeType& type, const Node& key) const;
  Ref<> intern(const Node& term);
  void hold(Ref<> node);

  std::unique_ptr<State> state_;
};

}  // namespace congru
