#pragma once

#include <congru/containers/detail/print.hpp>
#include <congru/containers/detail/table.hpp>
#include <initializer_list>

namespace congru {

/// A hash set that iterates in insertion order and copies in O(1). It makes the same promises as `Map`.
template <class K, class KeyHash = Hash, class KeyEqual = Equal>
class Set : public detail::Table<K, K, KeyHash, KeyEqual> {
  using Table = detail::Table<K, K, KeyHash, KeyEqual>;

 public:
  Set() noexcept = default;
  Set(std::initializer_list<K> keys) { insert_all(keys); }
  template <class Iterator, class End>
    requires requires(Iterator it) { K(*it); }
  Set(Iterator first, End last) {
    for (; first != last; ++first) insert(K(*first));
  }
  template <class Range>
    requires(!std::is_same_v<std::remove_cvref_t<Range>, Set> && requires(Range& r) { K(*r.begin()); })
  explicit Set(Range&& keys) {
    insert_all(keys);
  }

  /// Returns whether the key is new. Amortised O(1).
  bool insert(K key) {
    const std::size_t before = this->size();
    representative(std::move(key));
    return this->size() != before;
  }

  /// The stored key that equals `key`, which is added if there is none. Amortised O(1).
  const K& representative(K key) {
    const std::uint64_t hash = Table::hash_of(key);
    const K* stored = this->locate(key, hash).entry;
    return stored ? *stored : this->append(std::move(key), hash);
  }

  /// The same keys, in any order. O(n).
  friend bool operator==(const Set& a, const Set& b) {
    if (a.same_storage(b)) return true;
    if (a.size() != b.size()) return false;
    for (const K& key : a) {
      if (!b.contains(key)) return false;
    }
    return true;
  }
  friend std::uint64_t congru_hash(const std::same_as<Set> auto& set) {
    std::uint64_t sum = 0;
    for (const K& key : set) sum += hash_value(Table::hash_of(key));
    return hash_value(sum);
  }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const std::same_as<Set> auto& set) {
    detail::print_element(out, set);
    return out;
  }

 private:
  template <class Range>
  void insert_all(Range& keys) {
    this->reserve_for(keys);
    for (auto&& key : keys) insert(K(key));
  }
};

/// The keys of both. O(size of `right`).
template <class K, class KeyHash, class KeyEqual>
[[nodiscard]] Set<K, KeyHash, KeyEqual> merge(Set<K, KeyHash, KeyEqual> left, const Set<K, KeyHash, KeyEqual>& right) {
  if (left.empty() || left.same_storage(right)) return right;
  for (const K& key : right) left.insert(key);
  return left;
}

}  // namespace congru
