#pragma once

#include <compare>
#include <congru/core/count.hpp>
#include <congru/core/hash.hpp>
#include <iosfwd>
#include <string>
#include <string_view>

namespace congru {
namespace detail {

template <class Word>
[[gnu::always_inline]] inline Word difference_at(const void* a, const void* b, std::size_t offset) noexcept {
  Word words[2];
  __builtin_memcpy(&words[0], static_cast<const char*>(a) + offset, sizeof(Word));
  __builtin_memcpy(&words[1], static_cast<const char*>(b) + offset, sizeof(Word));
  return words[0] ^ words[1];
}

/// For the lengths that names have, a few overlapping words beat a call to `memcmp`.
[[gnu::always_inline]] inline bool same_bytes(const void* a, const void* b, std::size_t size) noexcept {
  if (size < 4 || size > 32) return size == 0 || __builtin_memcmp(a, b, size) == 0;
  if (size < 8) return (difference_at<std::uint32_t>(a, b, 0) | difference_at<std::uint32_t>(a, b, size - 4)) == 0;
  const std::size_t last = size - 8;
  const std::size_t second = last < 8 ? last : 8;
  return (difference_at<std::uint64_t>(a, b, 0) | difference_at<std::uint64_t>(a, b, second) |
          difference_at<std::uint64_t>(a, b, last - second) | difference_at<std::uint64_t>(a, b, last)) == 0;
}

}  // namespace detail

/// Immutable, ref-counted text in one word, with its hash cached. Copying is O(1), and the empty string
/// allocates nothing. It may hold any bytes, up to 4 GiB.
class String {
 public:
  String() noexcept = default;
  template <detail::TextLike T>
    requires(!std::is_same_v<T, String>)
  String(const T& text) : text_(allocate(text)) {}
  String(const String& other) noexcept : text_(other.text_) {
    if (text_) text_->count.retain();
  }
  String(String&& other) noexcept : text_(std::exchange(other.text_, nullptr)) {}
  String& operator=(String other) noexcept {
    std::swap(text_, other.text_);
    return *this;
  }
  ~String() {
    if (text_ && !text_->borrowed() && text_->count.release()) free(text_);
  }

  [[nodiscard]] std::string_view view() const noexcept { return {data(), size()}; }
  operator std::string_view() const noexcept { return view(); }
  [[nodiscard]] std::string str() const { return std::string(view()); }
  [[nodiscard]] const char* data() const noexcept { return text_ ? text_->characters : ""; }
  [[nodiscard]] const char* c_str() const noexcept { return data(); }
  [[nodiscard]] std::size_t size() const noexcept { return text_ ? text_->size : 0; }
  [[nodiscard]] bool empty() const noexcept { return text_ == nullptr; }
  [[nodiscard]] const char* begin() const noexcept { return data(); }
  [[nodiscard]] const char* end() const noexcept { return data() + size(); }
  /// True only for a `BorrowedString` on its way into a node.
  [[nodiscard]] bool is_borrowed() const noexcept { return text_ && text_->borrowed(); }
  /// Replaces borrowed text with a copy.
  void own();

  friend std::uint64_t congru_hash(const std::same_as<String> auto& s) noexcept {
    return s.text_ ? s.text_->hash : hash_bytes("", 0);
  }
  template <std::same_as<String> S, detail::TextLike T>
  friend bool operator==(const S& a, const T& b) noexcept {
    if constexpr (std::is_same_v<T, String>) {
      if (a.text_ == b.text_) return true;
    }
    const std::string_view other = b;
    return a.size() == other.size() && detail::same_bytes(a.data(), other.data(), other.size());
  }
  template <std::same_as<String> S, detail::TextLike T>
  friend std::strong_ordering operator<=>(const S& a, const T& b) noexcept {
    return a.view() <=> std::string_view(b);
  }
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                      const std::same_as<String> auto& s) {
    return out << s.view();
  }

 private:
  friend class BorrowedString;

  struct Text {
    detail::Count count;
    std::uint32_t size;
    std::uint64_t hash;
    const char* characters;  // Follows this header, unless borrowed.

    [[nodiscard]] bool borrowed() const noexcept { return characters != reinterpret_cast<const char*>(this + 1); }
  };

  static Text header_for(std::string_view text);
  static const Text* allocate(std::string_view text);
  static const Text* allocate(const Text& header);
  static void free(const Text* text) noexcept;

  const Text* text_ = nullptr;
};

/// Text for a `String` field, as an argument of `make` or `Context::make` and nowhere else.
/// It is copied only if a node is really created, so a lookup that hits allocates nothing.
class BorrowedString {
 public:
  explicit BorrowedString(std::string_view text) : text_(String::header_for(text)) {}

  [[nodiscard]] std::string_view view() const noexcept { return {text_.characters, text_.size}; }
  [[nodiscard]] std::uint64_t hash() const noexcept { return text_.hash; }

  operator String() const noexcept {
    String result;
    if (text_.size != 0) result.text_ = &text_;
    return result;
  }

 private:
  String::Text text_;
  [[maybe_unused]] char gap_ = 0;  // The caller's characters can never sit where owned ones would.
};

}  // namespace congru

template <>
struct std::hash<congru::String> : congru::Hash {};
