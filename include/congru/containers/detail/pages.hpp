// The ref-counted pages of a large table, and the header that lists them.
#pragma once

#include <congru/containers/detail/probe.hpp>
#include <congru/containers/detail/shared.hpp>
#include <congru/core/contents.hpp>
#include <congru/core/error.hpp>
#include <utility>

namespace congru::detail {

struct alignas(Group) IndexPage {
  static constexpr std::uint32_t limit = 256;

  /// Empty groups, or a copy of `original`'s.
  static Shared<IndexPage> create(std::uint32_t groups, IndexPage* original = nullptr) {
    auto* page = allocate_head<IndexPage>(groups * sizeof(Group));
    page->group_count = groups;
    if (original) {
      std::memcpy(page->groups(), original->groups(), groups * sizeof(Group));
    } else {
      std::memset(page->groups(), 0, groups * sizeof(Group));
    }
    return Shared<IndexPage>(page);
  }
  void destroy() noexcept { free_head(this, group_count * sizeof(Group)); }
  Group* groups() noexcept { return reinterpret_cast<Group*>(this + 1); }

  Count count;
  std::uint32_t group_count;
};

template <class Entry>
struct alignas(Entry) alignas(16) EntryPage {
  static constexpr std::uint32_t limit = 512;

  /// No entries, or a copy of `original`'s.
  static Shared<EntryPage> create(std::uint32_t capacity, EntryPage* original = nullptr) {
    Shared<EntryPage> page(allocate_head<EntryPage>(capacity * sizeof(Entry)));
    page->capacity = capacity;
    if (original)
      original->each_live([&](std::uint32_t i) { page->construct(i, std::as_const(original->entries()[i])); });
    return page;
  }
  [[gnu::noinline]] void destroy() noexcept {
    each_live([&](std::uint32_t i) { entries()[i].~Entry(); });
    free_head(this, capacity * sizeof(Entry));
  }
  Entry* entries() noexcept { return reinterpret_cast<Entry*>(this + 1); }

  template <class From>
  void construct(std::uint32_t i, From&& from) {
    new (entries() + i) Entry(std::forward<From>(from));
    live[i / 64] |= std::uint64_t{1} << (i % 64);
  }
  void erase(std::uint32_t i) noexcept {
    live[i / 64] &= ~(std::uint64_t{1} << (i % 64));
    entries()[i].~Entry();
  }
  template <class F>
  void each_live(const F& f) {
    for (std::uint32_t word = 0; word < limit / 64; ++word) {
      for (std::uint64_t bits = live[word]; bits != 0; bits &= bits - 1) f(word * 64 + lowest_bit(bits));
    }
  }

  Count count;
  std::uint32_t capacity;
  std::uint64_t live[limit / 64];
};

/// The contents of a map or set. Entries sit at positions in insertion order, and erasing leaves a hole.
///
/// The small form has its entries right after this header, and their tags in it. The dense form has the
/// addresses of its index pages and entry pages there, so a write to a shared table copies that list and
/// only the pages it touches. To copy an entry may take atomic writes, so the pages of a table of middling size are
/// short. They leave the rest of their positions unused.
template <class Entry>
struct alignas(Entry) alignas(8) Store {
  using Page = EntryPage<Entry>;
  static constexpr std::uint32_t small_limit = 8;
  static constexpr std::uint32_t short_page = 64;
  static constexpr std::uint32_t most_short_pages = 80;
  static constexpr std::size_t size_limit = std::size_t{1} << 30U;

  /// Consecutive entries with no hole between them.
  struct Run {
    const Entry* begin;
    std::uint32_t length;
    std::uint32_t end_position;
  };

  /// An empty store with room for at least `wanted` entries.
  static Shared<Store> create(std::size_t wanted) {
    if (wanted > size_limit) fail("a Map or Set holds at most 2^29 entries");
    if (wanted <= small_limit) return allocate(wanted <= small_limit / 2 ? small_limit / 2 : small_limit);
    const auto groups =
        std::bit_ceil(static_cast<std::uint32_t>(wanted) / Group::load + 1) * (wanted < Group::load ? 2 : 1);
    Shared<Store> store = allocate(groups * Group::load);
    for (std::uint32_t i = 0; i < store->index_page_count(); ++i) {
      store->index_pages()[i] = IndexPage::create(store->groups_in_page());
    }
    return store;
  }

  /// The same entries at the same positions. Pages are shared.
  [[gnu::noinline]] Shared<Store> clone() {
    Shared<Store> copy = allocate(capacity);
    if (is_small()) {
      each_small([&](std::uint32_t i) { copy->construct_small(i, tags[i], std::as_const(small_entries()[i])); });
    } else {
      for (std::uint32_t i = 0; i < index_page_count(); ++i) copy->index_pages()[i] = index_pages()[i];
      for (std::uint32_t i = 0; i < page_count(); ++i) copy->pages[i] = pages[i];
    }
    copy->size = size;
    copy->first = first;
    copy->end = end;
    copy->room = room;
    return copy;
  }

  [[gnu::noinline]] void destroy() noexcept {
    if (is_small()) {
      each_small([&](std::uint32_t i) { small_entries()[i].~Entry(); });
    } else {
      for (std::uint32_t i = 0; i < index_page_count(); ++i) index_pages()[i].~Shared();
      for (std::uint32_t i = 0; i < page_count(); ++i) pages[i].~Shared();
    }
    free_head(this, bytes_after());
  }

  /// Calls `f` with the entries in the pages that no other store holds.
  template <class F>
  void each_unshared(const F& f) {
    if (is_small()) return each_small([&](std::uint32_t i) { f(std::as_const(small_entries()[i])); });
    for (std::uint32_t i = 0; i < page_count(); ++i) {
      if (pages[i] && pages[i]->count.unique())
        pages[i]->each_live([&](std::uint32_t k) { f(std::as_const(pages[i]->entries()[k])); });
    }
  }

  [[nodiscard]] bool is_small() const noexcept { return shift == 0; }
  [[nodiscard]] std::uint32_t match_small(std::uint32_t tag) const noexcept { return match_tags(tags, tag) & 0xFFU; }
  [[nodiscard]] std::uint32_t groups_in_page() const noexcept {
    return group_mask < IndexPage::limit ? group_mask + 1 : IndexPage::limit;
  }
  [[nodiscard]] std::uint32_t index_page_count() const noexcept { return group_mask / IndexPage::limit + 1; }
  [[nodiscard]] bool has_short_pages() const noexcept { return capacity <= most_short_pages * short_page; }
  [[nodiscard]] std::uint32_t page_capacity() const noexcept {
    return capacity < short_page ? capacity : has_short_pages() ? short_page : Page::limit;
  }
  [[nodiscard]] std::uint32_t page_count() const noexcept { return position_of(capacity - 1) / Page::limit + 1; }
  /// Of the entry that has that many before it, if there are no holes.
  [[nodiscard]] std::uint32_t position_of(std::uint32_t index) const noexcept {
    return has_short_pages() ? index / short_page * Page::limit + index % short_page : index;
  }
  /// The first position from that one on which a page has room for.
  [[nodiscard]] std::uint32_t usable_from(std::uint32_t position) const noexcept {
    return position % Page::limit >= short_page && has_short_pages() ? (position | (Page::limit - 1)) + 1 : position;
  }

  Entry* small_entries() noexcept { return reinterpret_cast<Entry*>(this + 1); }
  Shared<IndexPage>* index_pages() noexcept { return reinterpret_cast<Shared<IndexPage>*>(this + 1); }
  Group& group(std::size_t i) noexcept { return index_pages()[i / IndexPage::limit]->groups()[i % IndexPage::limit]; }
  Entry& paged_entry(std::uint32_t i) noexcept { return pages[i / Page::limit]->entries()[i % Page::limit]; }
  Entry& entry(std::uint32_t i) noexcept { return is_small() ? small_entries()[i] : paged_entry(i); }

  Group& writable_group(std::size_t i) {
    Shared<IndexPage>& page = index_pages()[i / IndexPage::limit];
    if (!page->count.unique()) [[unlikely]]
      page = IndexPage::create(groups_in_page(), page.get());
    return page->groups()[i % IndexPage::limit];
  }
  Page& writable_page(std::uint32_t position) {
    Shared<Page>& page = pages[position / Page::limit];
    if (!page || !page->count.unique()) [[unlikely]]
      replace_page(page);
    return *page.get();
  }
  template <class From>
  void construct_small(std::uint32_t i, std::uint32_t tag, From&& from) {
    new (small_entries() + i) Entry(std::forward<From>(from));
    tags[i] = static_cast<std::uint8_t>(tag);
  }

  Contents contents() noexcept {
    const bool is_one_run = size == end && size != 0 && end <= Page::limit;
    return {is_one_run ? &entry(0) : nullptr, size, !is_small() || count.is_shared(), &plain_word};
  }

  /// The first run at or after `position`. It is empty if there is none.
  Run run_from(std::uint32_t position) noexcept {
    for (; (position = usable_from(position)) < end; position = (position | 63U) + 1) {
      const std::uint64_t live = live_word(position) >> (position % 64);
      if (live == 0) continue;
      position += lowest_bit(live);
      const auto length = static_cast<std::uint32_t>(std::countr_one(live >> lowest_bit(live)));
      return {&entry(position), length, position + length};
    }
    return {nullptr, 0, end};
  }

  /// One past the last entry before `position`, or zero if there is none.
  [[nodiscard]] std::uint32_t end_before(std::uint32_t position) const noexcept {
    for (; position > first; position = (position - 1) & ~63U) {
      const std::uint64_t live = live_word(position - 1) << (63 - (position - 1) % 64);
      if (live != 0) return position - static_cast<std::uint32_t>(std::countl_zero(live));
    }
    return 0;
  }

  Count count;
  std::uint32_t shift;  ///< Turns a hash into a group. Zero in the small form.
  union {
    std::uint8_t tags[small_limit];
    Shared<Page>* pages;
  };
  std::uint32_t group_mask;
  std::uint32_t capacity;
  std::uint32_t size;
  std::uint32_t first;       ///< The position of the oldest entry.
  std::uint32_t end;         ///< One past that of the newest.
  std::uint32_t room;        ///< Insertions left before a rebuild, which clears holes and stale overflow bits.
  std::uint64_t plain_word;  ///< See `Contents`.

 private:
  static Shared<Store> allocate(std::uint32_t capacity) {
    if (capacity <= small_limit) {
      auto* small = allocate_head<Store>(capacity * sizeof(Entry));
      small->capacity = small->room = capacity;
      return Shared<Store>(small);
    }
    Store shape{};
    shape.capacity = shape.room = capacity;
    shape.group_mask = capacity / Group::load - 1;
    shape.shift = static_cast<std::uint32_t>(std::countl_zero(std::uint64_t{shape.group_mask}));
    Store& store = *allocate_head<Store>(shape.bytes_after()) = shape;
    store.pages = reinterpret_cast<Shared<Page>*>(store.index_pages() + store.index_page_count());
    for (std::uint32_t i = 0; i < store.index_page_count(); ++i) new (store.index_pages() + i) Shared<IndexPage>();
    for (std::uint32_t i = 0; i < store.page_count(); ++i) new (store.pages + i) Shared<Page>();
    return Shared<Store>(&store);
  }

  [[nodiscard]] std::size_t bytes_after() const noexcept {
    return is_small() ? capacity * sizeof(Entry) : (index_page_count() + page_count()) * sizeof(void*);
  }

  [[gnu::noinline]] void replace_page(Shared<Page>& page) { page = Page::create(page_capacity(), page.get()); }

  /// Which of the 64 positions around `position` hold an entry.
  [[nodiscard]] std::uint64_t live_word(std::uint32_t position) const noexcept {
    return is_small() ? match_small(0) ^ 0xFFU : pages[position / Page::limit]->live[position % Page::limit / 64];
  }

  template <class F>
  void each_small(const F& f) {
    for (std::uint64_t bits = live_word(0); bits != 0; bits &= bits - 1) f(lowest_bit(bits));
  }
};

}  // namespace congru::detail
