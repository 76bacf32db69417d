// The view that `DenseAttr::values` returns.
#pragma once

#include <algorithm>
#include <congru/attr/bulk.hpp>
#include <optional>
#include <ranges>

namespace congru::detail {

/// As `DenseAttr::read`, for elements that the tensor has. It returns false where `unpack_array` does.
template <class Tensor, class T>
[[nodiscard]] bool try_read(const Tensor& tensor, std::span<T> out, std::size_t first) {
  if (out.empty()) return true;
  const DType type = tensor.type.dtype;
  if (!tensor.splat) return unpack_array(type, tensor.data.data(), first, dtype_of<T>(), out.data(), out.size());
  if (!unpack_array(type, tensor.data.data(), 0, dtype_of<T>(), out.data(), 1)) return false;
  std::fill(out.begin(), out.end(), T{out[0]});
  return true;
}

/// `++` converts a block of elements at a time, so a walk costs little more than `DenseAttr::read`. An element outside
/// the block is converted alone, when it is asked for. So is each element of a block that may hold an error.
template <class Tensor, class T>
class ElementIterator {
 public:
  using value_type = T;
  using reference = T;
  using pointer = void;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::random_access_iterator_tag;

  ElementIterator() noexcept : ElementIterator(nullptr, 0) {}
  ElementIterator(const Tensor* tensor, std::size_t index) noexcept : tensor_(tensor), index_(index) {}
  /// A copy starts with no block, which keeps it cheap.
  ElementIterator(const ElementIterator& other) noexcept : ElementIterator(other.tensor_, other.index_) {}
  ElementIterator& operator=(const ElementIterator& other) noexcept {
    if (this == &other) return *this;
    tensor_ = other.tensor_;
    index_ = other.index_;
    converted_end_ = 0;
    next_block_ = 0;
    return *this;
  }

  T operator*() const {
    if (index_ < converted_end_) [[likely]] {
      return block_.values[index_ % block_size];
    }
    if (const std::optional<T> value = try_alone(*tensor_, index_)) return *value;
    fail_alone(*tensor_, index_);
  }
  T operator[](difference_type offset) const { return *(*this + offset); }

  ElementIterator& operator++() noexcept {
    if (++index_ >= next_block_) [[unlikely]] {
      block_ = block_from(*tensor_, index_);
      next_block_ = block_.end;
      converted_end_ = block_.is_converted ? next_block_ : 0;
    }
    return *this;
  }
  ElementIterator operator++(int) noexcept { return (*this += 1) - 1; }
  ElementIterator& operator--() noexcept { return *this -= 1; }
  ElementIterator operator--(int) noexcept { return (*this -= 1) + 1; }
  ElementIterator& operator+=(difference_type offset) noexcept { return *this = *this + offset; }
  ElementIterator& operator-=(difference_type offset) noexcept { return *this += -offset; }

  friend ElementIterator operator+(const ElementIterator& at, difference_type offset) noexcept {
    return {at.tensor_, at.index_ + static_cast<std::size_t>(offset)};
  }
  friend ElementIterator operator+(difference_type offset, const ElementIterator& at) noexcept { return at + offset; }
  friend ElementIterator operator-(const ElementIterator& at, difference_type offset) noexcept { return at + -offset; }
  friend difference_type operator-(const ElementIterator& a, const ElementIterator& b) noexcept {
    return static_cast<difference_type>(a.index_ - b.index_);
  }
  friend bool operator==(const ElementIterator& a, const ElementIterator& b) noexcept { return a.index_ == b.index_; }
  friend auto operator<=>(const ElementIterator& a, const ElementIterator& b) noexcept { return a.index_ <=> b.index_; }

 private:
  static constexpr std::size_t block_size = 512;

  struct Block {
    Block() noexcept {}  // NOLINT(modernize-use-equals-default): with the union, it leaves even complex values unset.

    union {
      T values[block_size];
    };
    std::size_t end = 0;
    bool is_converted = false;
  };

  // These let the caller's loop stay in registers. None is given the iterator's address, and none can both return and
  // throw, which would make GCC keep floats on the stack.
  [[gnu::cold, gnu::noinline]] static std::optional<T> try_alone(const Tensor& tensor, std::size_t index) noexcept {
    try {
      return tensor.template unchecked_at<T>(index);
    } catch (...) {
      return std::nullopt;
    }
  }
  [[noreturn, gnu::cold, gnu::noinline]] static void fail_alone(const Tensor& tensor, std::size_t index) {
    (void)tensor.template unchecked_at<T>(index);
    fail("an element could not be converted");
  }
  [[gnu::cold, gnu::noinline]] static Block block_from(const Tensor& tensor, std::size_t first) noexcept {
    Block block;
    block.end = std::min(tensor.size(), first - first % block_size + block_size);
    block.is_converted = try_read(tensor, std::span(block.values + first % block_size, block.end - first), first);
    return block;
  }

  const Tensor* tensor_;
  std::size_t index_;
  std::size_t converted_end_ = 0;  // The block has the elements from `index_` up to this one.
  std::size_t next_block_ = 0;
  Block block_;
};

template <class Tensor, class T>
class ElementView : public std::ranges::view_interface<ElementView<Tensor, T>> {
 public:
  explicit ElementView(const Tensor& tensor) : tensor_(ref_to(tensor)), size_(tensor.size()) {}

  [[nodiscard]] ElementIterator<Tensor, T> begin() const noexcept { return {tensor_.get(), 0}; }
  [[nodiscard]] ElementIterator<Tensor, T> end() const noexcept { return {tensor_.get(), size_}; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  Ref<Tensor> tensor_;
  std::size_t size_;
};

}  // namespace congru::detail
