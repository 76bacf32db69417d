#pragma once

#include <congru/containers/detail/print.hpp>
#include <congru/containers/detail/table.hpp>
#include <initializer_list>
#include <optional>

namespace congru {

/// A hash map that iterates in insertion order and copies in O(1).
///
/// A change to one copy is never seen by another, nor by an iterator that already exists. A change that
/// throws leaves the map as it was. References from `at` and `lookup` last until the map next changes.
/// Separate copies may be used from different threads. `KeyHash` and `KeyEqual` have no state.
template <class K, class V, class KeyHash = Hash, class KeyEqual = Equal>
class Map : public detail::Table<K, std::pair<K, V>, KeyHash, KeyEqual> {
  using Table = detail::Table<K, std::pair<K, V>, KeyHash, KeyEqual>;

 public:
  using mapped_type = V;
  using typename Table::Lookup;
  using typename Table::value_type;

  Map() noexcept = default;
  /// A repeated key keeps its first position and its last value.
  Map(std::initializer_list<value_type> entries) { insert_all(entries); }
  template <class Iterator, class End>
    requires requires(Iterator it) { value_type(*it); }
  Map(Iterator first, End last) {
    for (; first != last; ++first) insert(value_type(*first));
  }
  template <class Range>
    requires(!std::is_same_v<std::remove_cvref_t<Range>, Map> && requires(Range& r) { value_type(*r.begin()); })
  explicit Map(Range&& entries) {
    insert_all(entries);
  }

  /// The key's value, or null. O(1).
  [[nodiscard, gnu::always_inline]] const V* lookup(const Lookup& key) const {
    const value_type* entry = this->locate(key).entry;
    return entry ? &entry->second : nullptr;
  }
  /// The key's value. An absent key is an error. O(1).
  [[nodiscard]] const V& at(const Lookup& key) const {
    const value_type* entry = this->locate(key).entry;
    if (!entry) fail_absent(key);
    return entry->second;
  }
  /// A copy of the key's value, if it has one. O(1).
  [[nodiscard]] std::optional<V> get(const Lookup& key) const {
    const V* value = lookup(key);
    return value ? std::optional<V>(std::in_place, *value) : std::nullopt;
  }

  /// Adds an entry at the end, or overwrites one in place. Amortised O(1).
  void set(K key, V value) { insert({std::move(key), std::move(value)}); }
  /// The same as `set`.
  void insert(value_type entry) {
    const std::uint64_t hash = Table::hash_of(entry.first);
    if (const auto found = this->locate(entry.first, hash); found.entry) {
      this->writable_entry(found.position).second = std::move(entry.second);
    } else {
      this->append(std::move(entry), hash);
    }
  }

  /// The key's value, which becomes `value` only if the key is absent. Amortised O(1).
  const V& get_or_set(K key, V value) {
    const std::uint64_t hash = Table::hash_of(key);
    const value_type* entry = this->locate(key, hash).entry;
    return entry ? entry->second : this->append({std::move(key), std::move(value)}, hash).second;
  }

  /// The same keys and values, in any order. O(n).
  friend bool operator==(const Map& a, const Map& b) {
    using ValueEqual = std::conditional_t<requires { typename KeyEqual::compares_values; }, KeyEqual, Equal>;
    if (a.same_storage(b)) return true;
    if (a.size() != b.size()) return false;
    for (const auto& [key, value] : a) {
      const V* other = b.lookup(key);
      if (!other || !ValueEqual{}(value, *other)) return false;
    }
    return true;
  }
  friend std::uint64_t congru_hash(const std::same_as<Map> auto& map) {
    using ValueHash = std::conditional_t<requires { typename KeyEqual::compares_values; }, KeyHash, Hash>;
    std::uint64_t sum = 0;
    for (const auto& [key, value] : map) sum += hash_value(hash_combine(Table::hash_of(key), ValueHash{}(value)));
    return hash_value(sum);
  }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const std::same_as<Map> auto& map) {
    detail::print_element(out, map);
    return out;
  }

 private:
  [[noreturn]] static void fail_absent(const Lookup& key) {
    if constexpr (std::is_same_v<Lookup, detail::TextKey>) detail::fail_key(quote(key.text()));
    if constexpr (std::is_integral_v<K> && sizeof(K) <= sizeof(long long)) detail::fail_key(std::to_string(key));
    detail::fail("the key is not in the Map");
  }

  template <class Range>
  void insert_all(Range& entries) {
    this->reserve_for(entries);
    for (auto&& entry : entries) insert(value_type(entry));
  }
};

/// The entries of both, with `right`'s value where both have a key. O(size of `right`).
template <class K, class V, class KeyHash, class KeyEqual>
[[nodiscard]] Map<K, V, KeyHash, KeyEqual> merge(Map<K, V, KeyHash, KeyEqual> left,
                                                 const Map<K, V, KeyHash, KeyEqual>& right) {
  if (left.empty() || left.same_storage(right)) return right;
  for (const auto& [key, value] : right) left.set(key, value);
  return left;
}

}  // namespace congru
