// One fault may map a huge page, so reading only the headers and names between a file's weights would bring most of it
// into the resident set. An index therefore holds no plain views. Its `FileText` can be read only through a conversion,
// which counts the regions that have been touched, and lets go of them all now and then.
#pragma once

#include <bit>
#include <bitset>
#include <cassert>
#include <congru/core/bytes.hpp>
#include <string_view>

namespace congru::formats {

/// Which regions in the first 2 GiB of a file have been read lately. Not thread-safe.
class TouchedRegions {
 public:
  static constexpr std::size_t reach = std::size_t{1} << 31U;

  explicit TouchedRegions(Bytes bytes) : bytes(std::move(bytes)) {}

  const char* touch(std::uint32_t offset) {
    if (!is_touched_[offset / region_size]) [[unlikely]]
      add(offset / region_size);
    return reinterpret_cast<const char*>(bytes.data()) + offset;
  }

  const Bytes bytes;

 private:
  static constexpr std::size_t region_size = std::size_t{2} << 20U;
  static constexpr std::size_t most_regions = 16;

  void add(std::size_t region) {
    if (is_touched_.count() == most_regions) {
      const Bytes::Visit ending(bytes);
      is_touched_.reset();
    }
    is_touched_[region] = true;
  }

  std::bitset<reach / region_size> is_touched_;
};

/// A name or a message in a file, which must outlive it.
class FileText {
 public:
  FileText() = default;
  /// `part` is empty, or lies in that file.
  FileText(TouchedRegions& file, std::string_view part)
      : file_(&file),
        offset_(static_cast<std::uint32_t>(std::bit_cast<std::uintptr_t>(part.data()) -
                                           std::bit_cast<std::uintptr_t>(file.bytes.data()))),
        size_(static_cast<std::uint32_t>(part.size())) {
    if (part.empty() && std::bit_cast<std::uintptr_t>(part.data()) - std::bit_cast<std::uintptr_t>(file.bytes.data()) >
                            file.bytes.size())
      *this = {};
    assert(std::size_t{offset_} + size_ <= std::min(file.bytes.size(), TouchedRegions::reach));
  }

  // NOLINTNEXTLINE(google-explicit-constructor): it is to be as easy to read as a view.
  operator std::string_view() const {
    return file_ ? std::string_view(file_->touch(offset_), size_) : std::string_view();
  }
  [[nodiscard]] std::string_view view() const { return *this; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t size() const { return size_; }
  void remove_prefix(std::size_t count) {
    offset_ += static_cast<std::uint32_t>(count);
    size_ -= static_cast<std::uint32_t>(count);
  }

 private:
  TouchedRegions* file_ = nullptr;
  std::uint32_t offset_ = 0;
  std::uint32_t size_ = 0;
};

}  // namespace congru::formats
