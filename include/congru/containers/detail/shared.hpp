// Ref-counted blocks of memory with a header.
#pragma once

#include <congru/core/blocks.hpp>
#include <congru/core/count.hpp>
#include <cstddef>
#include <new>
#include <utility>

namespace congru::detail {

/// A multiple of the head's alignment, so that a block of that size has it.
template <class Head>
constexpr std::size_t block_size(std::size_t extra) {
  return (sizeof(Head) + extra + alignof(Head) - 1) / alignof(Head) * alignof(Head);
}

/// Allocates a `Head` followed by `extra` bytes.
template <class Head>
Head* allocate_head(std::size_t extra) {
  if constexpr (alignof(Head) > __STDCPP_DEFAULT_NEW_ALIGNMENT__) {
    return new (::operator new(sizeof(Head) + extra, std::align_val_t{alignof(Head)})) Head();
  } else {
    return new (allocate_block(block_size<Head>(extra))) Head();
  }
}

template <class Head>
void free_head(Head* head, std::size_t extra) noexcept {
  if constexpr (alignof(Head) > __STDCPP_DEFAULT_NEW_ALIGNMENT__) {
    ::operator delete(head, std::align_val_t{alignof(Head)});
  } else {
    free_block(head, block_size<Head>(extra));
  }
}

/// Holds one count of a block that has `count` and `destroy()`.
template <class Block>
class Shared {
 public:
  Shared() noexcept = default;
  explicit Shared(Block* adopted) noexcept : block_(adopted) {}
  Shared(const Shared& other) noexcept : block_(other.block_) {
    if (block_) block_->count.retain();
  }
  Shared(Shared&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Shared& operator=(Shared other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Shared() {
    if (block_ && block_->count.release()) block_->destroy();
  }

  [[nodiscard]] Block* get() const noexcept { return block_; }
  Block* operator->() const noexcept { return block_; }
  explicit operator bool() const noexcept { return block_ != nullptr; }

 private:
  Block* block_ = nullptr;
};

}  // namespace congru::detail
