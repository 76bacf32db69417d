// What Map and Set have in common: lookup, insertion, erasure and rebuilding.
#pragma once

#include <concepts>
#include <congru/containers/detail/table_iterator.hpp>
#include <congru/core/string.hpp>

namespace congru::detail {

/// Any text, to look up a text key without allocating. A `String` brings its cached hash.
class TextKey {
 public:
  template <TextLike T>
  TextKey(const T& text) noexcept : text_(text), hash_(hash_value(text)) {}

  [[nodiscard]] std::string_view text() const noexcept { return text_; }
  friend std::uint64_t congru_hash(const TextKey& key) noexcept { return key.hash_; }
  bool operator==(std::string_view stored) const noexcept {
    return stored.size() == text_.size() &&
           (stored.data() == text_.data() || same_bytes(stored.data(), text_.data(), text_.size()));
  }

 private:
  std::string_view text_;
  std::uint64_t hash_;
};

template <class K, class Entry, class KeyHash, class KeyEqual>
class Table {
  using Storage = Store<Entry>;
  static constexpr bool text_keys = (std::is_same_v<K, String> || std::is_same_v<K, std::string>) &&
                                    std::is_same_v<KeyHash, Hash> && std::is_same_v<KeyEqual, Equal>;

 public:
  using key_type = K;
  using value_type = Entry;
  using hasher = KeyHash;
  using key_equal = KeyEqual;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = const Entry&;
  using const_reference = const Entry&;
  using iterator = TableIterator<Entry>;
  using const_iterator = iterator;
  using reverse_iterator = std::reverse_iterator<iterator>;
  /// What lookups take: any text for text keys, and otherwise a key.
  using Lookup = std::conditional_t<text_keys, TextKey, K>;

  [[nodiscard]] std::size_t size() const noexcept { return store_ ? store_->size : 0; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// Whether another container may be using some of the same storage.
  [[nodiscard]] bool is_shared() const noexcept { return store_ && !(store_->is_small() && store_->count.unique()); }
  /// Calls `f` with the entries that no copy or iterator shares, in no order. That is for a garbage collector.
  template <class F>
  void each_unshared(const F& f) const {
    if (store_ && store_->count.unique()) store_->each_unshared(f);
  }
  /// Whether both use the very same storage, as a copy does until one is changed. O(1).
  [[nodiscard]] bool same_storage(const Table& other) const noexcept { return store_.get() == other.store_.get(); }

  /// For the algorithms on nodes.
  [[nodiscard]] Contents congru_contents() const noexcept { return store_ ? store_->contents() : Contents(); }

  [[nodiscard]] iterator begin() const noexcept { return {store_, store_ ? store_->first : 0}; }
  [[nodiscard]] iterator end() const noexcept { return iterator(store_); }
  [[nodiscard]] reverse_iterator rbegin() const noexcept {
    return reverse_iterator({store_, store_ ? store_->end : 0});
  }
  [[nodiscard]] reverse_iterator rend() const noexcept { return reverse_iterator(begin()); }

  /// O(1).
  [[nodiscard, gnu::always_inline]] bool contains(const Lookup& key) const { return locate(key).entry != nullptr; }
  [[nodiscard, gnu::always_inline]] std::size_t count(const Lookup& key) const { return contains(key) ? 1 : 0; }
  /// O(1), but an iterator takes a share of the storage: `contains`, `at` and `get` are cheaper.
  [[nodiscard, gnu::always_inline]] iterator find(const Lookup& key) const {
    const Found found = locate(key);
    return found.entry ? iterator(store_, found.entry, found.position) : end();
  }

  /// Returns whether the key was there. An absent key copies nothing. Amortised O(1).
  bool erase(const Lookup& key) { return erase(locate(key), &key); }
  template <std::same_as<K> Text>
    requires text_keys
  bool erase(const Text& key) {
    return erase(locate(key), &key);
  }

  void clear() noexcept { store_ = {}; }

  /// Makes room for `count` entries in all.
  void reserve(std::size_t count) {
    if (count <= size() + (store_ ? store_->room : 0)) return;
    if (store_) {
      rebuild(count);
    } else {
      store_ = Storage::create(count);
    }
  }

  /// How many groups of the index a lookup reads. For judging a hash function.
  [[nodiscard]] std::size_t probe_length(const Lookup& key) const { return locate(key).steps; }

 protected:
  struct Found {
    const Entry* entry = nullptr;
    std::uint32_t position = 0;
    std::uint32_t group = 0;
    std::uint32_t slot = 0;
    std::uint32_t steps = 1;
  };

  static const K& key_of(const Entry& entry) noexcept {
    if constexpr (std::is_same_v<K, Entry>) {
      return entry;
    } else {
      return entry.first;
    }
  }

  bool erase(const Found& found, const void* key) {
    if (!found.entry) return false;
    if (key == &key_of(*found.entry)) iterator::recall_loan(found.entry);
    if (store_->size == 1) {
      clear();
    } else if (store_->size < store_->capacity / 8) {
      rebuild(std::size_t{store_->size} * 3 / 2, found.entry);
    } else {
      remove(found);
    }
    return true;
  }

  template <class Key>
  static std::uint64_t hash_of(const Key& key) {
    if constexpr (requires { typename KeyHash::is_avalanching; }) {
      return KeyHash{}(key);
    } else {
      return hash_value(KeyHash{}(key));
    }
  }

  [[nodiscard, gnu::always_inline]] Found locate(const Lookup& key) const { return locate(key, hash_of(key)); }

  template <class Key>
  [[nodiscard, gnu::always_inline]] Found locate(const Key& key, std::uint64_t hash) const {
    Storage* store = store_.get();
    if (!store) [[unlikely]]
      return {};
    const std::uint32_t tag = tag_of(hash);
    if (store->is_small()) {
      for (std::uint32_t bits = store->match_small(tag); bits != 0; bits &= bits - 1) {
        const Entry& entry = store->small_entries()[lowest_bit(bits)];
        if (KeyEqual{}(key, key_of(entry))) [[likely]]
          return {&entry, lowest_bit(bits)};
      }
      return {};
    }
    auto index = static_cast<std::uint32_t>(hash >> store->shift);
    for (std::uint32_t step = 1;; index = (index + step++) & store->group_mask) {
      const Group& group = store->group(index);
      for (std::uint32_t bits = group.match(tag); bits != 0; bits &= bits - 1) {
        const std::uint32_t position = group.positions[lowest_bit(bits)];
        const Entry& entry = store->paged_entry(position);
        if (KeyEqual{}(key, key_of(entry))) [[likely]]
          return {&entry, position, index, lowest_bit(bits), step};
      }
      if ((group.overflow & Group::overflow_bit(hash)) == 0 || step > store->group_mask) return {.steps = step};
    }
  }

  /// Adds an entry whose key is absent.
  const Entry& append(Entry&& entry, std::uint64_t hash) {
    if (!store_ || store_->room == 0) [[unlikely]] {
      rebuild(size() < Storage::small_limit ? size() + 1 : size() * 3 / 2);
    }
    Storage& store = writable();
    const std::uint32_t position = store.usable_from(store.end);
    if (store.is_small()) {
      store.construct_small(position, tag_of(hash), std::move(entry));
    } else {
      Group& group = group_with_room(store, hash);
      store.writable_page(position).construct(position % Storage::Page::limit, std::move(entry));
      occupy(group, hash, position);
    }
    ++store.size;
    store.end = position + 1;
    --store.room;
    return store.entry(position);
  }

  Entry& writable_entry(std::uint32_t position) {
    Storage& store = writable();
    if (!store.is_small()) store.writable_page(position);
    return store.entry(position);
  }

  template <class Range>
  void reserve_for(Range& range) {
    if constexpr (requires { range.size(); }) reserve(static_cast<std::size_t>(range.size()));
  }

 private:
  Storage& writable() {
    if (!store_->count.unique()) [[unlikely]]
      store_ = store_->clone();
    store_->plain_word = 0;
    return *store_.get();
  }

  static Group& group_with_room(Storage& store, std::uint64_t hash) {
    auto index = static_cast<std::uint32_t>(hash >> store.shift);
    for (std::uint32_t step = 1;; index = (index + step++) & store.group_mask) {
      Group& group = store.writable_group(index);
      if (group.match(0) != 0) [[likely]]
        return group;
      group.overflow |= Group::overflow_bit(hash);
    }
  }

  static void occupy(Group& group, std::uint64_t hash, std::uint32_t position) noexcept {
    const std::uint32_t slot = lowest_bit(group.match(0));
    group.tags[slot] = static_cast<std::uint8_t>(tag_of(hash));
    group.positions[slot] = position;
  }

  void remove(const Found& found) {
    Storage& store = writable();
    if (store.is_small()) {
      store.tags[found.position] = 0;
      store.small_entries()[found.position].~Entry();
    } else {
      Group& group = store.writable_group(found.group);
      store.writable_page(found.position).erase(found.position % Storage::Page::limit);
      group.tags[found.slot] = 0;
    }
    --store.size;
    if (found.position == store.first) {
      const auto run = store.run_from(found.position);
      store.first = run.end_position - run.length;
    } else if (found.position + 1 == store.end) {
      store.end = store.end_before(found.position);
    }
  }

  /// Calls `f(entry, position)` for each entry but `dropped`, with its position in `store`.
  template <class F>
  void each_kept(const Storage& store, const Entry* dropped, const F& f) const {
    std::uint32_t index = 0;
    for (auto run = store_->run_from(store_->first); run.begin; run = store_->run_from(run.end_position)) {
      for (const Entry* entry = run.begin; entry != run.begin + run.length; ++entry) {
        if (entry != dropped) f(const_cast<Entry&>(*entry), store.position_of(index++));
      }
    }
  }

  /// Moves to a new store without holes. Whatever can throw happens before the old one is touched.
  [[gnu::noinline]] void rebuild(std::size_t wanted, const Entry* dropped = nullptr) {
    Shared<Storage> fresh = Storage::create(wanted);
    if (store_) {
      Storage& store = *fresh.get();
      store.size = store_->size - (dropped ? 1 : 0);
      store.end = store.size == 0 ? 0 : store.position_of(store.size - 1) + 1;
      store.room -= store.size;
      std::uint32_t small_tags[Storage::small_limit] = {};
      each_kept(store, dropped, [&](const Entry& entry, std::uint32_t position) {
        const std::uint64_t hash = hash_of(key_of(entry));
        if (store.is_small()) {
          small_tags[position] = tag_of(hash);
        } else {
          occupy(group_with_room(store, hash), hash, position);
        }
      });
      transfer_entries(store, small_tags, dropped);
    }
    store_ = std::move(fresh);
  }

  void transfer_entries(Storage& store, const std::uint32_t* small_tags, const Entry* dropped) {
    constexpr std::uint32_t page = Storage::Page::limit;
    if (store.end == store_->end && !store.is_small() && store.page_capacity() == store_->page_capacity() && !dropped) {
      for (std::uint32_t i = 0; i * page < store.end; ++i) store.pages[i] = store_->pages[i];
      return;
    }
    bool may_move = std::is_nothrow_move_constructible_v<Entry> && store_->count.unique();
    for (std::uint32_t i = 0; !store_->is_small() && i * page < store_->end; ++i) {
      may_move = may_move && store_->pages[i]->count.unique();
    }
    for (std::uint32_t i = 0; !store.is_small() && i < store.end; i += page) store.writable_page(i);

    const auto place = [&]<class From>(std::uint32_t position, From&& from) {
      if (store.is_small()) return store.construct_small(position, small_tags[position], std::forward<From>(from));
      store.pages[position / page]->construct(position % page, std::forward<From>(from));
    };
    each_kept(store, dropped, [&](Entry& entry, std::uint32_t position) {
      may_move ? place(position, std::move(entry)) : place(position, std::as_const(entry));
    });
  }

  Shared<Storage> store_;
};

}  // namespace congru::detail
