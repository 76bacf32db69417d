#pragma once

#include <congru/intern/key.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <optional>

namespace congru {
namespace detail {

template <class Arg>
decltype(auto) as_field(Arg&& argument) {
  if constexpr (NodeArgument<std::remove_cvref_t<Arg>>) {
    return ref_to(argument);
  } else {
    return std::forward<Arg>(argument);
  }
}

/// Calls `f` with the elements of a tuple, or with anything else whole.
template <class F, class Item>
decltype(auto) with_arguments(const Item& item, const F& f) {
  if constexpr (TupleLike<Item>) {
    return std::apply(f, item);
  } else {
    return f(item);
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

  /// As `congru::make`, but returns the interned node. Children are interned too, and may be given by reference.
  /// A hit allocates nothing.
  template <class T, class... Args>
  [[nodiscard]] Ref<T> make(Args&&... fields) {
    if constexpr (detail::Keyable<T, Args...>) {
      static_assert(detail::NodeOf<T, decltype(detail::as_field(std::declval<Args>()))...>,
                    "congru: these arguments do not fit the node's fields, in order");
      if (Ref<T> found = find_arguments<T>(fields...)) return found;
    }
    return make_from_node<T>(std::forward<Args>(fields)...);
  }

  /// `make<T>` for each item of a range, which is a tuple of arguments or a lone one. In a large table that is several
  /// times as fast as one call after another, because the lookups wait for memory together.
  template <class T, class Range>
  [[nodiscard]] Array<Ref<T>> make_each(Range&& items);

  class Scope;

  /// The interned node with these fields, or null. Its children must be interned already.
  template <class T, class... Args>
  [[nodiscard]] Ref<T> find(Args&&... fields) const {
    T key = detail::construct_node<T>(detail::as_field(std::forward<Args>(fields))...);
    detail::prepare(key);
    return {detail::Adopt{}, find_node(node_type<T>(), key).detach()};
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

  template <class T, class... Args>
  [[gnu::flatten]] Ref<T> find_arguments(const Args&... fields) const {
    const NodeType& type = node_type<T>();
    return detail::has_key<T>(type, fields...) ? find_key(type, detail::key_of<T>(type, fields...)) : nullptr;
  }
  template <class Key>
  [[gnu::always_inline]] Ref<typename Key::Type> find_key(const NodeType& type, const Key& key) const {
    return {detail::Adopt{}, find_held(type, key.digest, key)};
  }
  template <class T, class... Args>
  [[gnu::noinline]] Ref<T> make_from_node(Args&&... fields) {
    T key = detail::construct_node<T>(detail::as_field(std::forward<Args>(fields))...);
    detail::prepare(key);
    const auto allocate = [](Node& node) -> Node* { return new T(std::move(static_cast<T&>(node))); };
    return {detail::Adopt{}, get(node_type<T>(), key, allocate).detach()};
  }

  /// The caller gets a count of the node.
  [[nodiscard]] const Node* find_held(const NodeType& type, detail::KeyDigest digest,
                                      FunctionRef<bool(const Node&)> has_key) const;
  [[nodiscard]] Ref<> find_node(const NodeType& type, const Node& key) const;
  void prefetch(const NodeType& type, std::span<const std::uint64_t> hashes) const;
  Ref<> get(const NodeType& type, Node& key, Node* (*allocate)(Node&));
  Ref<> intern(const Node& term);
  void hold(Ref<> node);

  std::unique_ptr<State> state_;
};

/// Lends interned nodes by reference, and holds each until it ends. Asking again for one that it has lent touches no
/// count and nothing that threads share. Use a Scope from one thread at a time.
class Context::Scope {
 public:
  explicit Scope(Context& context) : context_(context) {}

  /// As `Context::make`.
  template <class T, class... Args>
  [[nodiscard]] CONGRU_DETAIL_LASTING const T& make(Args&&... fields) {
    std::uint64_t hash = 0;
    if constexpr (detail::Keyable<T, Args...>) {
      if (const T* lent = find_lent<T>(hash, fields...)) [[likely]]
        return *lent;
    }
    return hold(context_.make<T>(std::forward<Args>(fields)...), hash);
  }

 private:
  /// Sets `hash`, if the arguments have a key.
  template <class T, class... Args>
  [[gnu::flatten]] const T* find_lent(std::uint64_t& hash, const Args&... fields) const {
    const NodeType& type = node_type<T>();
    if (!detail::has_key<T>(type, fields...)) return nullptr;
    const auto key = detail::key_of<T>(type, fields...);
    const Node* const* lent = by_key_.lookup(hash = key.digest.hash | 1U);
    return lent && &type_of(**lent) == &type && key(**lent) ? static_cast<const T*>(*lent) : nullptr;
  }

  template <class T>
  const T& hold(Ref<T> node, std::uint64_t hash) {
    const T& lent = *node;
    held_[&lent] = std::move(node);
    if (hash != 0) by_key_[hash] = &lent;
    return lent;
  }

  Context& context_;
  detail::Memo<std::uint64_t, const Node*> by_key_;
  detail::Memo<const Node*, Ref<>> held_;
};

template <class T, class Range>
Array<Ref<T>> Context::make_each(Range&& items) {
  using Reference = decltype(*std::begin(items));
  using Item = std::remove_cvref_t<Reference>;
  const NodeType& type = node_type<T>();
  const auto key_of = [&](const Item& item) __attribute__((flatten)) {
    return detail::with_arguments(item, [&]<class... Args>(const Args&... fields) {
      if constexpr (detail::Keyable<T, Args...>) {
        return detail::has_key<T>(type, fields...) ? std::optional(detail::key_of<T>(type, fields...)) : std::nullopt;
      } else {
        return std::optional<detail::Key<T>>();
      }
    });
  };
  using KeyOf = decltype(key_of);
  // An item may be a temporary, and its key borrows from it.
  struct Lookup {
    Lookup(Reference&& given, const KeyOf& find) : item(std::forward<Reference>(given)), key(find(item)) {}
    std::conditional_t<std::ranges::forward_range<Range>, Reference, Item> item;
    std::invoke_result_t<KeyOf, Item> key;
  };
  constexpr std::size_t at_once = 32;
  std::optional<Lookup> lookups[at_once];

  Array<Ref<T>> nodes;
  if constexpr (std::ranges::sized_range<Range>) nodes.reserve(std::size(items));
  for (auto next = std::begin(items); next != std::end(items);) {
    std::uint64_t hashes[at_once];
    std::size_t count = 0;
    for (; count < at_once && next != std::end(items); ++next, ++count) {
      const auto& key = lookups[count].emplace(*next, key_of).key;
      hashes[count] = key ? key->digest.hash : 0;
    }
    prefetch(type, {hashes, count});
    for (std::size_t i = 0; i < count; ++i) {
      const Lookup& lookup = *lookups[i];
      nodes.push_back(detail::with_arguments(lookup.item, [&]<class... Args>(const Args&... fields) {
        if constexpr (detail::Keyable<T, Args...>) {
          if (Ref<T> found = lookup.key ? find_key(type, *lookup.key) : nullptr) return found;
        }
        return make_from_node<T>(fields...);
      }));
    }
  }
  return nodes;
}

}  // namespace congru
