#pragma once

#include <congru/core/count.hpp>
#include <congru/core/function_ref.hpp>
#include <congru/core/hash.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace congru {

/// An immutable, ref-counted payload that compares by content. Copies and slices are O(1).
/// Large payloads are hashed, compared and copied on all cores.
class Bytes {
 public:
  using Span = std::span<const std::byte>;
  static constexpr std::size_t alignment = 64;  ///< Of payloads that congru allocates.

  Bytes() noexcept = default;
  Bytes(const Bytes& other) noexcept : span_(other.span_), owner_(other.owner_), hash_(other.cached_hash()) {
    if (owner_) owner_->count.retain();
  }
  Bytes(Bytes&& other) noexcept { swap(other); }
  Bytes& operator=(Bytes other) noexcept {
    swap(other);
    return *this;
  }
  ~Bytes() {
    if (owner_ && owner_->count.release()) owner_->destroy(owner_);
  }

  [[nodiscard]] static Bytes copy(Span bytes);
  /// `size` zeroed bytes, as `write` leaves them.
  [[nodiscard]] static Bytes build(std::size_t size, FunctionRef<void(std::span<std::byte>)> write);
  /// The caller's buffer, uncopied. It must not change while `owner` is held.
  [[nodiscard]] static Bytes wrap(Span bytes, std::shared_ptr<const void> owner);
  /// A regular file, mapped read-only. It must not change while it is mapped.
  [[nodiscard]] static Bytes map_file(const std::string& path);
  /// A view that keeps nothing alive. A node that is created from it takes a copy.
  [[nodiscard]] static Bytes borrow(Span bytes) noexcept { return {bytes, nullptr}; }

  [[nodiscard]] const std::byte* data() const noexcept { return span_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return span_.size(); }
  [[nodiscard]] bool empty() const noexcept { return span_.empty(); }
  [[nodiscard]] Span span() const noexcept { return span_; }
  [[nodiscard]] bool is_borrowed() const noexcept { return !owner_ && !empty(); }
  /// Replaces a borrowed view with a copy.
  void own();

  [[nodiscard]] Bytes slice(std::size_t offset, std::size_t size) const;
  /// Whether every byte equals the one `period` before it.
  [[nodiscard]] bool repeats_every(std::size_t period) const;

  /// A part that is being read. When this ends, its pages of a mapped file leave the process's resident set. So a scan
  /// that visits one part after another takes little memory, whatever the file's size.
  class Visit {
   public:
    explicit Visit(const Bytes& payload) noexcept : Visit(payload, payload.span()) {}
    Visit(const Bytes& payload, Span part) noexcept : payload_(payload), part_(part) {}
    Visit(const Bytes& payload, std::size_t offset, std::size_t size) noexcept
        : Visit(payload, payload.span().subspan(offset, size)) {}
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { payload_.advise(part_, false); }

    [[nodiscard]] const std::byte* data() const noexcept { return part_.data(); }
    [[nodiscard]] Span span() const noexcept { return part_; }
    /// Maps all its pages at once.
    void load() const noexcept { payload_.advise(part_, true); }

   private:
    const Bytes& payload_;
    Span part_;
  };

  /// Computed on first use, then cached. A large payload also takes it from one that it has compared equal to.
  [[nodiscard]] std::uint64_t hash() const {
    if (!owner_ && size() < small) return hash_bytes(data(), size());
    return cached_hash() != 0 ? cached_hash() : first_hash();
  }
  friend std::uint64_t congru_hash(const Bytes& bytes) { return bytes.hash(); }
  friend bool operator==(const Bytes& a, const Bytes& b) {
    if (a.size() != b.size() || a.empty()) return a.size() == b.size();
    return a.size() < small ? __builtin_memcmp(a.data(), b.data(), a.size()) == 0 : a.equals_large(b);
  }

 private:
  static constexpr std::size_t small = 4096;

  struct Owner {
    detail::Count count;
    bool is_file;
    void (*destroy)(Owner*) noexcept;
  };

  Bytes(Span span, Owner* owner) noexcept : span_(span), owner_(owner) {}
  static Bytes allocate(std::size_t size);
  [[nodiscard]] std::uint64_t first_hash() const;
  [[nodiscard]] bool equals_large(const Bytes& other) const;
  void advise(Span part, bool is_needed) const noexcept;
  [[nodiscard]] std::uint64_t cached_hash() const noexcept { return __atomic_load_n(&hash_, __ATOMIC_RELAXED); }
  void swap(Bytes& other) noexcept {
    std::swap(span_, other.span_);
    std::swap(owner_, other.owner_);
    std::swap(hash_, other.hash_);
  }

  Span span_;
  Owner* owner_ = nullptr;
  mutable std::uint64_t hash_ = 0;  // Zero until computed.
};

}  // namespace congru
