// The memory of nodes. A slab is 64 KiB of blocks of one size. Each thread keeps a short list of free blocks for each
// size, and needs no lock until that is empty or full. Then it takes blocks from a slab, or hands them all back to
// theirs. A slab with no block in use can serve any size, and past a small reserve it goes back to the system.
#include <sys/mman.h>

#include <cassert>
#include <congru/core/ref.hpp>
#include <vector>

#include "core/process_lock.hpp"
#include "core/system.hpp"
#include "core/thread_end.hpp"

// Only a program that runs with a sanitizer has this. Its nodes go to the sanitizer's allocator, to be watched.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_allocated_size(const volatile void*);

namespace congru::detail {
namespace {

constexpr std::size_t largest_block = 512;
constexpr std::size_t size_count = largest_block / 8 + 1;
constexpr std::size_t slab_size = std::size_t{64} << 10U;
constexpr std::size_t carved_at_once = slab_size / 8;
constexpr std::size_t arena_size = std::size_t{2} << 20U;  // A huge page.
constexpr std::size_t reserved_slabs = 128;

struct Block {
  Block* next;
};

struct alignas(64) Slab {
  static Slab* of(const void* block) { return std::bit_cast<Slab*>(std::bit_cast<std::uintptr_t>(block) & -slab_size); }
  [[nodiscard]] bool is_full(std::size_t size) const { return !free && carved + size > slab_size; }

  Slab* next = nullptr;  // Among those of its size that are not full.
  Slab** link = nullptr;
  Block* free = nullptr;
  std::size_t taken = 0;
  std::size_t carved = sizeof(Slab);  // The rest has not been touched.
};

/// Needs the InnerLock.
class Slabs {
 public:
  /// A list of at least one block.
  Block* take(std::size_t size) {
    if (!with_room_[size / 8]) enlist(*new (take_empty()) Slab, size);
    Slab& slab = *with_room_[size / 8];
    if (!slab.free) carve(slab, size);
    Block* blocks = std::exchange(slab.free, nullptr);
    slab.taken = (slab.carved - sizeof(Slab)) / size;
    if (slab.is_full(size)) delist(slab);
    return blocks;
  }

  void give_back(Block* blocks, std::size_t size) noexcept {
    while (Block* block = blocks) {
      Slab& slab = *Slab::of(block);
      assert(slab.taken != 0 && (std::bit_cast<std::uintptr_t>(block) % slab_size - sizeof(Slab)) % size == 0);
      if (slab.is_full(size)) enlist(slab, size);
      blocks = std::exchange(block->next, std::exchange(slab.free, block));
      if (--slab.taken == 0) retire(slab);
    }
  }

 private:
  void enlist(Slab& slab, std::size_t size) noexcept {
    slab.link = &with_room_[size / 8];
    slab.next = std::exchange(*slab.link, &slab);
    if (slab.next) slab.next->link = &slab.next;
  }
  static void delist(Slab& slab) noexcept {
    *slab.link = slab.next;
    if (slab.next) slab.next->link = slab.link;
  }

  static void carve(Slab& slab, std::size_t size) {
    const std::size_t end = std::min(slab_size, slab.carved + carved_at_once);
    for (Block** link = &slab.free; slab.carved + size <= end; slab.carved += size) {
      *link = new (reinterpret_cast<std::byte*>(&slab) + slab.carved) Block{};
      link = &(*link)->next;
    }
  }

  void* take_empty() {
    if (empty_.empty()) map_arena();
    void* slab = empty_.back();
    empty_.pop_back();
    resident_ -= resident_ != 0 ? 1 : 0;
    return slab;
  }

  void retire(Slab& slab) noexcept {
    delist(slab);
    empty_.push_back(&slab);
    if (++resident_ > reserved_slabs) system::release_pages(empty_[empty_.size() - resident_--], slab_size);
  }

  void map_arena() {
    empty_.reserve(std::bit_ceil(slab_count_ + arena_size / slab_size));  // So that `retire` cannot throw.
    std::byte* memory = system::map_memory(2 * arena_size);
    const std::size_t before = arena_size - (std::bit_cast<std::uintptr_t>(memory) & (arena_size - 1));
    std::byte* arena = memory + before;
    munmap(memory, before);
    munmap(arena + arena_size, arena_size - before);
    if (slab_count_ != 0) system::prefer_huge_pages(arena, arena_size);  // A small program stays small.
    for (std::size_t end = arena_size; end != 0; end -= slab_size, ++slab_count_)
      empty_.push_back(arena + end - slab_size);
  }

  Slab* with_room_[size_count] = {};
  std::vector<void*> empty_;
  std::size_t resident_ = 0;  // How many of those, from the back, still have their pages.
  std::size_t slab_count_ = 0;
};

Slabs& slabs(const InnerLock& /*held*/) {
  static Slabs& all = *new Slabs;  // Static objects may hold nodes.
  return all;
}

struct FreeList {
  Block* first;
  std::size_t room;  // For how many more.
};
constinit thread_local FreeList free_lists[size_count] = {};

void empty_all_lists() noexcept;
constinit thread_local ThreadEndTask emptying_lists(empty_all_lists);

/// The thread's list, emptied. It has no room if nothing would empty it again.
FreeList& emptied_list(std::size_t size, const InnerLock& lock) noexcept {
  FreeList& list = free_lists[size / 8];
  slabs(lock).give_back(list.first, size);
  return list = {nullptr, emptying_lists.schedule() ? slab_size / size : 0};
}

void empty_all_lists() noexcept {
  const InnerLock lock;
  for (std::size_t size = 8; size <= largest_block; size += 8) emptied_list(size, lock);
}

bool is_for_slabs(std::size_t size) {
#ifdef CONGRU_KEEP_SLABS  // So that ThreadSanitizer watches the slabs themselves.
  return size <= largest_block;
#else
  return size <= largest_block && !__sanitizer_get_allocated_size;
#endif
}

[[gnu::noinline]] void* allocate_slowly(std::size_t size) {
  if (!is_for_slabs(size)) return ::operator new(size);
  const InnerLock lock;
  FreeList& list = emptied_list(size, lock);
  Block* block = slabs(lock).take(size);
  list.first = block->next;
  if (list.room == 0) emptied_list(size, lock);
  return block;
}

[[gnu::noinline]] void free_slowly(void* memory, std::size_t size) noexcept {
  if (!is_for_slabs(size)) return ::operator delete(memory);
  FreeList& list = free_lists[size / 8];
  list.first = new (memory) Block{list.first};
  emptied_list(size, InnerLock());
}

}  // namespace

void* allocate_block(std::size_t size) {
  size = (size + 7) / 8 * 8;
  if (size > largest_block || !free_lists[size / 8].first) [[unlikely]]
    return allocate_slowly(size);
  FreeList& list = free_lists[size / 8];
  ++list.room;
  __builtin_prefetch(list.first->next, 1);
  return std::exchange(list.first, list.first->next);
}

void free_block(void* memory, std::size_t size) noexcept {
  size = (size + 7) / 8 * 8;
  if (size > largest_block || free_lists[size / 8].room == 0) [[unlikely]]
    return free_slowly(memory, size);
  FreeList& list = free_lists[size / 8];
  --list.room;
  list.first = new (memory) Block{list.first};
}

}  // namespace congru::detail
