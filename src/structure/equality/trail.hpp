#pragma once

#include <congru/reflect/detail/stack.hpp>
#include <congru/structure/diff.hpp>
#include <forward_list>

namespace congru::detail {

/// The places that a search has been. Only those that it reports are made into a `Path`.
class Trail {
 public:
  using Point = std::size_t;
  static constexpr Point root = 0;
  static constexpr std::size_t no_index = ~std::size_t{0};

  /// Either part may be left out.
  struct Step {
    std::string_view text;
    std::size_t index = no_index;
  };
  static Step at(std::size_t index) { return {{}, index}; }
  /// For text that would not last.
  Step kept(std::string text) { return {texts_.emplace_front(std::move(text))}; }

  Trail() { entries_.push({}); }

  Point then(Point from, Step step) {
    if (step.text.empty() && step.index == no_index) return from;
    entries_.push({from, step});
    return entries_.size() - 1;
  }
  const Path& path(Point point);

 private:
  struct Entry {
    Point parent = root;
    Step step = {};
    Path path = {};  // Empty until it is needed.
  };

  Stack<Entry> entries_;
  std::forward_list<std::string> texts_;
};

}  // namespace congru::detail
