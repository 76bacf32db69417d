// The linker sends operator new here. Replacing it instead would clash with the sanitizers' own.
#include "support/faults.hpp"

namespace test {

void* real_new(std::size_t size) __asm__("__real__Znwm");
void* real_aligned_new(std::size_t size, std::align_val_t alignment) __asm__("__real__ZnwmSt11align_val_t");
void* counted_new(std::size_t size) __asm__("__wrap__Znwm");
void* counted_aligned_new(std::size_t size, std::align_val_t alignment) __asm__("__wrap__ZnwmSt11align_val_t");

namespace {

void count(std::size_t size) {
  burn_fuse();
  ++allocations;
  allocated_bytes += size;
}

}  // namespace

void* counted_new(std::size_t size) {
  count(size);
  return real_new(size);
}

void* counted_aligned_new(std::size_t size, std::align_val_t alignment) {
  count(size);
  return real_aligned_new(size, alignment);
}

}  // namespace test
