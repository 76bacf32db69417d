#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <string_view>

namespace congru::detail {

/// For text that is written a few bytes at a time, where `std::string` would make a call for each piece.
class TextBuffer {
 public:
  TextBuffer() = default;
  TextBuffer(const TextBuffer&) = delete;
  TextBuffer& operator=(const TextBuffer&) = delete;

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
  [[nodiscard]] char* data() { return begin_; }
  [[nodiscard]] std::string_view view() const { return {begin_, size()}; }
  void cut_to(std::size_t size) { end_ = begin_ + size; }

  /// Makes it longer by bytes that the caller must write, and returns them.
  char* extend(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - end_)) [[unlikely]]
      grow(count);
    end_ += count;
    return end_ - count;
  }
  void operator+=(char c) { *extend(1) = c; }
  void operator+=(std::string_view text) {
    char* to = extend(text.size());
    const auto copy_ends = [&](std::size_t width) {
      std::memcpy(to, text.data(), width);
      std::memcpy(to + text.size() - width, text.data() + text.size() - width, width);
    };
    if (text.size() > 16) return void(std::memcpy(to, text.data(), text.size()));
    if (text.size() >= 8) return copy_ends(8);
    if (text.size() >= 4) return copy_ends(4);
    if (text.size() >= 2) return copy_ends(2);
    if (!text.empty()) *to = text[0];
  }

 private:
  [[gnu::noinline]] void grow(std::size_t count) {
    const std::size_t used = size();
    const std::size_t capacity = std::max(used + count, 2 * static_cast<std::size_t>(limit_ - begin_));
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    std::memcpy(larger.get(), begin_, used);
    heap_ = std::move(larger);
    begin_ = heap_.get();
    end_ = begin_ + used;
    limit_ = begin_ + capacity;
  }

  char first_[1024];
  std::unique_ptr<char[]> heap_;
  char* begin_ = first_;
  char* end_ = first_;
  char* limit_ = std::end(first_);
};

}  // namespace congru::detail
