#pragma once

#include <cassert>
#include <memory>
#include <span>
#include <utility>

namespace congru::detail {

/// A stack whose first elements need no allocation, so that a small term needs none.
template <class T, std::size_t in_place = 32>
class Stack {
 public:
  Stack() noexcept {}  // NOLINT(modernize-use-equals-default): that could zero the storage.
  Stack(const Stack& other) : Stack() { *this = other; }
  Stack& operator=(const Stack& other) {
    if (this == &other) return *this;
    cut_to(0);
    for (const T& element : other) push(element);
    return *this;
  }
  ~Stack() { release(); }

  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  [[nodiscard]] bool empty() const noexcept { return end_ == begin_; }
  T& operator[](std::size_t index) noexcept {
    assert(index < size());
    return begin_[index];
  }
  const T& operator[](std::size_t index) const noexcept { return begin_[index]; }
  [[nodiscard]] const T* begin() const noexcept { return begin_; }
  [[nodiscard]] const T* end() const noexcept { return end_; }
  T& back() noexcept { return (*this)[size() - 1]; }
  [[nodiscard]] std::span<T> from(std::size_t first) noexcept { return {begin_ + first, end_}; }

  /// The value must not be an element.
  template <class From = T>
  [[gnu::always_inline]] void push(From&& value) {
    if (end_ == limit_) [[unlikely]]
      grow();
    end_ = ::new (end_) T(std::forward<From>(value)) + 1;
  }
  /// Builds it in place. To copy a struct whose small members have just been written stalls the processor.
  template <class... Members>
  [[gnu::always_inline]] T& emplace(Members... members) {
    if (end_ == limit_) [[unlikely]]
      grow();
    return *::new (end_++) T{members...};
  }
  /// For elements that are valid as zero bytes.
  void push_zeros(std::size_t count) {
    while (static_cast<std::size_t>(limit_ - end_) < count) grow();
    end_ = std::uninitialized_value_construct_n(end_, count);
  }
  void pop() noexcept {
    assert(!empty());
    (--end_)->~T();
  }
  [[gnu::always_inline]] void cut_to(std::size_t size) noexcept {
    assert(begin_ + size <= end_);
    T* const end = std::exchange(end_, begin_ + size);
    for (T* element = end_; element != end; ++element) element->~T();
  }

 private:
  [[gnu::noinline]] void grow() {
    const std::size_t count = size();
    // Pages that are never reached cost nothing, and each move touches new ones.
    const auto room = 4 * static_cast<std::size_t>(limit_ - begin_);
    const auto free = [room](T* memory) { std::allocator<T>().deallocate(memory, room); };
    std::unique_ptr<T, decltype(free)> larger(std::allocator<T>().allocate(room), free);
    std::uninitialized_move(begin_, end_, larger.get());
    release();
    begin_ = larger.release();
    end_ = begin_ + count;
    limit_ = begin_ + room;
  }

  void release() noexcept {
    cut_to(0);
    if (begin_ != first_) std::allocator<T>().deallocate(begin_, static_cast<std::size_t>(limit_ - begin_));
  }

  T* begin_ = first_;
  T* end_ = first_;
  T* limit_ = first_ + in_place;
  union {
    T first_[in_place];
  };
};

}  // namespace congru::detail
