// The linker sends operator new and `allocate_block` here. Replacing the first instead would clash with the sanitizers'
// own.
#include "support/faults.hpp"

namespace test {

void* real_new(std::size_t size) __asm__("__real__Znwm");
void* real_aligned_new(std::size_t size, std::align_val_t alignment) __asm__("__real__ZnwmSt11align_val_t");
void* real_block(std::size_t size) __asm__("__real__ZN6congru6detail14allocate_blockEm");
void* counted_block(std::size_t size) __asm__("__wrap__ZN6congru6detail14allocate_blockEm");
void* counted_new(std::size_t size) __asm__("__wrap__Znwm");
void* counted_aligned_new(std::size_t size, std::align_val_t alignment) __asm__("__wrap__ZnwmSt11align_val_t");

namespace {

/// A large block comes from operator new, and is one allocation.
thread_local bool is_inside_block = false;

void count(std::size_t size) {
  if (is_inside_block) return;
  burn_fuse();
  ++allocations;
  allocated_bytes += size;
}

}  // namespace

void* counted_block(std::size_t size) {
  count(size);
  is_inside_block = true;
  void* block = real_block(size);
  is_inside_block = false;
  return block;
}

void* counted_new(std::size_t size) {
  ++calls_of_new;
  count(size);
  return real_new(size);
}

void* counted_aligned_new(std::size_t size, std::align_val_t alignment) {
  count(size);
  return real_aligned_new(size, alignment);
}

}  // namespace test
