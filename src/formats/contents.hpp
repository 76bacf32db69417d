#pragma once

#include <deque>
#include <functional>
#include <list>
#include <vector>

#include "formats/input_file.hpp"

namespace congru::formats {

/// What a file will hold, as ranges of memory that is mostly mapped input. No payload is copied.
class Contents {
 public:
  static constexpr std::size_t block_size = std::size_t{8} << 20U;  ///< The most that `each_block` passes at once.

  Contents() = default;
  Contents(Contents&&) = default;
  Contents& operator=(Contents&&) = default;

  /// `part` must outlive this. `source`, if given, is the payload that it lies in.
  void add(std::string_view part, const Bytes* source = nullptr);
  void add(const Bytes& payload) { add(as_text(payload.span()), &payloads_.emplace_back(payload)); }
  /// For small parts.
  void add_copy(std::string_view part);
  /// A part that is made only as it is written. `produce` passes it on in blocks, `size` bytes in all.
  using Producer = std::function<void(FunctionRef<void(std::string_view)>)>;
  void add(std::size_t size, Producer produce);
  /// All of `other`, which this then keeps.
  void add(std::shared_ptr<const Contents> other);
  /// Leaves a gap for a number that is not known yet.
  [[nodiscard]] std::size_t reserve_varint();
  void fill_varint(std::size_t gap, std::size_t value);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Passes everything to `f` in order, with small parts gathered and large ones split.
  void each_block(FunctionRef<void(std::string_view)> f) const;

  /// A copy of it all.
  [[nodiscard]] Bytes bytes() const;

  /// Whether a file holds exactly this.
  [[nodiscard]] bool is_in(const fs::path& path) const;

 private:
  struct Part {
    const char* data;  // Null for a varint, whose value is `size`, and for a produced part.
    std::size_t size;
    const Bytes* source = nullptr;
    const Producer* produce = nullptr;
  };

  std::vector<Part> parts_;
  std::list<Bytes> payloads_;
  std::list<Producer> producers_;
  std::list<std::string> copies_;
  std::vector<std::shared_ptr<const Contents>> others_;
  std::size_t size_ = 0;
};

}  // namespace congru::formats
