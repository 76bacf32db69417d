#pragma once

#include <congru/containers/detail/pages.hpp>
#include <string>  // For the iterator tags and reverse_iterator: <iterator> would add the streams.

namespace congru::detail {

/// Goes through a map or set as it was when the iteration began. It holds a share of the storage, so a
/// change to the container copies what it touches, and never disturbs the iterator or its references.
template <class Entry>
class TableIterator {
  using Storage = Store<Entry>;

 public:
  using iterator_category = std::bidirectional_iterator_tag;
  using value_type = Entry;
  using difference_type = std::ptrdiff_t;
  using pointer = const Entry*;
  using reference = const Entry&;

  TableIterator() noexcept = default;
  /// Past the end. It takes no share until it is decremented, so `it != map.end()` costs nothing.
  explicit TableIterator(const Shared<Storage>& source) noexcept : source_(&source) {}
  TableIterator(const Shared<Storage>& source, std::uint32_t position) noexcept : share_(source) {
    if (share_) enter(position);
  }
  /// At an entry that has been found. Where its run ends is left until the iterator moves.
  TableIterator(const Shared<Storage>& source, const Entry* entry, std::uint32_t position) noexcept
      : share_(source), at_(entry), run_end_(entry + 1), end_position_(position + 1) {}
  TableIterator(const TableIterator& other) noexcept
      : share_(other.share_),
        source_(other.source_),
        at_(other.at_),
        run_end_(other.run_end_),
        end_position_(other.end_position_) {}
  TableIterator& operator=(TableIterator other) noexcept {
    std::swap(share_, other.share_);
    source_ = other.source_;
    at_ = other.at_;
    run_end_ = other.run_end_;
    end_position_ = other.end_position_;
    return *this;
  }
  ~TableIterator() {
    if (has_lent_ && lender == this) lender = nullptr;
  }

  reference operator*() const& { return *operator->(); }
  pointer operator->() const& {
    if (!at_) fail("dereferenced the end of a Map or Set");
    return at_;
  }
  reference operator*() && { return *std::move(*this).operator->(); }
  pointer operator->() && {
    lender = this;
    has_lent_ = true;
    return operator->();
  }

  /// For `erase`, when its key is that of `entry` itself. A temporary that lent the key has then served, and gives up
  /// its share, so that `map.erase(map.begin()->first)` copies nothing.
  static void recall_loan(const Entry* entry) noexcept {
    if (lender && lender->at_ == entry) lender->share_ = {};
  }

  TableIterator& operator++() {
    if (!at_) fail("stepped past the end of a Map or Set");
    if (++at_ == run_end_) enter(end_position_);
    return *this;
  }
  TableIterator& operator--() {
    if (!share_ && source_) share_ = *source_;
    const std::uint32_t end = share_ ? share_->end_before(at_ ? position() : share_->end) : 0;
    if (end == 0) fail("stepped before the start of a Map or Set");
    enter(end - 1);
    return *this;
  }
  TableIterator operator++(int) {
    TableIterator before = *this;
    ++*this;
    return before;
  }
  TableIterator operator--(int) {
    TableIterator before = *this;
    --*this;
    return before;
  }

  bool operator==(const TableIterator& other) const noexcept { return at_ == other.at_; }

 private:
  [[nodiscard]] std::uint32_t position() const noexcept {
    return end_position_ - static_cast<std::uint32_t>(run_end_ - at_);
  }

  void enter(std::uint32_t position) noexcept {
    const auto run = share_->run_from(position);
    at_ = run.begin;
    run_end_ = run.begin + run.length;
    end_position_ = run.end_position;
  }

  static inline constinit thread_local TableIterator* lender = nullptr;  // The latest temporary that was read.

  Shared<Storage> share_;
  const Shared<Storage>* source_ = nullptr;  // The container's own handle, for an end that has no share.
  const Entry* at_ = nullptr;
  const Entry* run_end_ = nullptr;
  std::uint32_t end_position_ = 0;
  bool has_lent_ = false;
};

}  // namespace congru::detail
