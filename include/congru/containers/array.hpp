#pragma once

#include <congru/containers/detail/print.hpp>
#include <congru/containers/detail/shared.hpp>
#include <congru/core/error.hpp>
#include <cstring>
#include <initializer_list>
#include <span>

namespace congru {

template <class T>
class Array;

namespace detail {

/// Whether an array holds handles or numbers that become `T`s without loss.
template <class From, class T>
inline constexpr bool widens = false;
template <class U, class T>
  requires(std::is_arithmetic_v<T> || requires(T handle) { handle.detach(); })
inline constexpr bool widens<Array<U>, T> = requires(const U& element) { T{element}; };

}  // namespace detail

/// A contiguous sequence that copies in O(1). It converts to `std::span<const T>`, and in O(n) to an array of
/// a base's handles or of wider numbers.
///
/// A change to one copy is never seen by another: the first change to shared storage copies it. A change
/// that throws leaves the array as it was. Iterators are pointers, and last until the array next changes.
/// Every index is checked. Separate copies may be used from different threads.
template <class T>
class Array {
 public:
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = const T&;
  using const_reference = const T&;
  using iterator = const T*;
  using const_iterator = const T*;

  Array() noexcept = default;
  Array(std::initializer_list<T> elements) { append(elements); }
  Array(std::size_t count, const T& value) {
    reserve(count);
    while (size_ < count) construct(value);
  }
  template <class Iterator, class End>
    requires requires(Iterator it) { T(*it); }
  Array(Iterator first, End last) {
    if constexpr (requires { last - first; }) reserve(static_cast<std::size_t>(last - first));
    for (; first != last; ++first) push_back(*first);
  }
  template <class Range>
    requires(!std::is_same_v<std::remove_cvref_t<Range>, Array> &&
             requires(Range& r) {
               { *r.begin() } -> std::convertible_to<T>;
             })
  explicit(!detail::widens<std::remove_cvref_t<Range>, T>) Array(Range&& elements)
      : Array(elements.begin(), elements.end()) {}

  Array(const Array&) noexcept = default;
  Array(Array&& other) noexcept : block_(std::move(other.block_)), size_(std::exchange(other.size_, 0)) {}
  Array& operator=(Array other) noexcept {
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] std::size_t capacity() const noexcept { return block_ ? block_->capacity : 0; }
  [[nodiscard]] const T* data() const noexcept { return block_ ? block_->elements() : nullptr; }
  [[nodiscard]] const T* begin() const noexcept { return data(); }
  [[nodiscard]] const T* end() const noexcept { return data() + size_; }
  [[nodiscard]] auto rbegin() const noexcept { return std::reverse_iterator(end()); }
  [[nodiscard]] auto rend() const noexcept { return std::reverse_iterator(begin()); }
  /// Whether another array uses the same storage.
  [[nodiscard]] bool is_shared() const noexcept { return block_ && !block_->count.unique(); }
  /// Whether both use the very same storage, as a copy does until one is changed. O(1).
  [[nodiscard]] bool same_storage(const Array& other) const noexcept { return block_.get() == other.block_.get(); }

  [[nodiscard]] const T& at(std::size_t index) const {
    if (index >= size_) detail::fail_index(index, size_);
    return block_->elements()[index];
  }
  const T& operator[](std::size_t index) const { return at(index); }
  [[nodiscard]] const T& front() const { return at(0); }
  [[nodiscard]] const T& back() const { return at(empty() ? 0 : size_ - 1); }

  /// The elements from `first` up to `last`. O(their number).
  [[nodiscard]] Array slice(std::size_t first, std::size_t last) const {
    check_range(first, last);
    if (last - first == size_) return *this;
    Array result;
    result.append({data() + first, last - first});
    return result;
  }

  /// O(1).
  void set(std::size_t index, T value) {
    if (index >= size_) detail::fail_index(index, size_);
    if (is_shared()) reallocate(size_);
    block_->elements()[index] = std::move(value);
  }
  /// Amortised O(1).
  void push_back(T value) {
    if (size_ == capacity() || !block_->count.unique()) [[unlikely]]
      reallocate(size_ < 2 ? size_ + 2 : 2 * size_);
    construct(std::move(value));
  }
  /// O(1).
  void pop_back() {
    if (empty()) detail::fail("pop_back on an empty Array");
    erase(size_ - 1);
  }
  /// Inserts before `index`, which may be `size()`. O(elements after it).
  void insert(std::size_t index, T value) {
    check_range(index, index);
    if constexpr (std::is_nothrow_move_assignable_v<T> && std::is_nothrow_move_constructible_v<T>) {
      push_back(std::move(value));
      T* elements = block_->elements();
      for (std::size_t i = size_ - 1; i > index; --i) std::swap(elements[i], elements[i - 1]);
    } else {
      splice(index, index, {&value, 1});
    }
  }
  /// Replaces the elements from `first` up to `last` with `others`. O(n).
  void splice(std::size_t first, std::size_t last, std::span<const T> others) {
    check_range(first, last);
    const std::span<const T> parts[] = {{data(), first}, others, {data() + last, size_ - last}};
    *this = joined(parts);
  }
  void erase(std::size_t index) { erase(index, index + 1); }
  /// Erases from `first` up to `last`. O(elements from `first` on).
  void erase(std::size_t first, std::size_t last) {
    check_range(first, last);
    if (first == last) return;
    if (is_shared() || (last != size_ && !std::is_nothrow_move_assignable_v<T>)) return splice(first, last, {});
    T* elements = block_->elements();
    while (last != size_) elements[first++] = std::move(elements[last++]);
    while (size_ != first) elements[block_->size = --size_].~T();
  }
  void clear() noexcept { *this = {}; }
  void reserve(std::size_t count) {
    if (count > capacity()) reallocate(count);
  }

  /// The elements of all `parts`, in one allocation.
  template <class Parts>
  [[nodiscard]] static Array joined(const Parts& parts) {
    std::size_t total = 0;
    for (const auto& part : parts) {
      if (__builtin_add_overflow(total, part.size(), &total)) detail::fail("an Array would be too large");
    }
    Array result;
    result.reserve(total);
    for (const auto& part : parts) result.append(part);
    return result;
  }

  /// Element by element: nodes by identity, floats by bits. O(n).
  friend bool operator==(const Array& a, const Array& b) {
    return a.same_storage(b) || (a.size_ == b.size_ && Equal{}(std::span<const T>(a), std::span<const T>(b)));
  }
  friend std::uint64_t congru_hash(const std::same_as<Array> auto& array) {
    return hash_value(std::span<const T>(array));
  }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const std::same_as<Array> auto& array) {
    detail::print_element(out, array);
    return out;
  }

 private:
  struct alignas(T) alignas(std::size_t) Block {
    T* elements() noexcept { return reinterpret_cast<T*>(this + 1); }
    [[gnu::noinline]] void destroy() noexcept {
      for (T *element = elements(), *end = element + size; element != end; ++element) element->~T();
      detail::free_head(this, capacity * sizeof(T));
    }

    detail::Count count;
    std::size_t size;
    std::size_t capacity;
  };

  void check_range(std::size_t first, std::size_t last) const {
    if (first > last || last > size_) detail::fail_index(first >= size_ || first > last ? first : last, size_);
  }

  template <class From>
  void construct(From&& from) {
    new (block_->elements() + size_) T(std::forward<From>(from));
    block_->size = ++size_;
  }

  /// For an array that is being built.
  void append(std::span<const T> elements) {
    if (elements.empty()) return;
    reserve(size_ + elements.size());
    if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(static_cast<void*>(block_->elements() + size_), elements.data(), elements.size_bytes());
      block_->size = size_ += elements.size();
    } else {
      for (const T& element : elements) construct(element);
    }
  }

  void reallocate(std::size_t capacity) { block_ = reallocated(block_.get(), capacity); }

  // Static, so that a caller's handle can stay in registers.
  [[gnu::noinline]] static detail::Shared<Block> reallocated(Block* old, std::size_t capacity) {
    if (capacity > (std::size_t{1} << 62U) / sizeof(T)) detail::fail("an Array would be too large");
    Array fresh;
    fresh.block_ = detail::Shared<Block>(detail::allocate_head<Block>(capacity * sizeof(T)));
    fresh.block_->capacity = capacity;
    if (old && old->count.unique() && std::is_nothrow_move_constructible_v<T> && !std::is_trivially_copyable_v<T>) {
      for (T& element : std::span(old->elements(), old->size)) fresh.construct(std::move(element));
    } else if (old) {
      fresh.append({old->elements(), old->size});
    }
    return std::move(fresh.block_);
  }

  detail::Shared<Block> block_;
  std::size_t size_ = 0;  // Repeats the block's, so that a read touches only the element.
};

/// The elements of all the arrays, in one allocation.
template <class T, std::same_as<Array<T>>... Rest>
[[nodiscard]] Array<T> concat(const Array<T>& first, const Array<T>& second, const Rest&... rest) {
  const std::span<const T> parts[] = {first, second, rest...};
  return Array<T>::joined(parts);
}

/// The same, for a range of arrays.
template <class Arrays>
[[nodiscard]] auto concat(const Arrays& arrays) {
  return std::remove_cvref_t<decltype(*arrays.begin())>::joined(arrays);
}

/// The results of `f` on each element. If each equals its element, the result shares `array`'s storage.
template <class T, class F>
[[nodiscard]] auto transform(const Array<T>& array, F&& f) {
  using U = std::remove_cvref_t<std::invoke_result_t<F&, const T&>>;
  Array<U> result;
  if constexpr (std::is_same_v<U, T> && requires { array[0] == array[0]; }) {
    result = array;
    for (std::size_t i = 0; i < array.size(); ++i) {
      if (T mapped = f(array[i]); !Equal{}(mapped, array[i])) result.set(i, std::move(mapped));
    }
  } else {
    result.reserve(array.size());
    for (const T& element : array) result.push_back(f(element));
  }
  return result;
}

/// Whether two ranges of handles or pointers name the same objects, in the same order.
/// `structural_equal` compares what the objects hold.
template <class A, class B>
[[nodiscard]] bool same_elements(const A& a, const B& b) {
  const auto address = [](const auto& handle) { return handle ? &*handle : nullptr; };
  auto other = b.begin();
  for (const auto& element : a) {
    if (other == b.end() || address(element) != address(*other)) return false;
    ++other;
  }
  return other == b.end();
}

}  // namespace congru
