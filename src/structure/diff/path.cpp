#include "structure/equality/trail.hpp"

namespace congru {
namespace detail {

struct PathStep : Node {
  Ref<> parent;
  std::string text;
  std::size_t depth = 0;
  CONGRU_NODE("congru.PathStep", parent, text, depth);
};

const Path& Trail::path(Point point) {
  Stack<Point> missing;
  for (Point next = point; next != root && entries_[next].path.depth() == 0; next = entries_[next].parent)
    missing.push(next);
  for (; !missing.empty(); missing.pop()) {
    Entry& entry = entries_[missing.back()];
    const auto [text, index] = entry.step;
    const Path& before = entries_[entry.parent].path;
    entry.path =
        index == no_index ? before.then(text) : before.then(std::string(text) + '[' + std::to_string(index) + ']');
  }
  return entries_[point].path;
}

}  // namespace detail

Path Path::then(std::string_view step) const {
  Path longer;
  longer.last_ = step.empty() ? last_ : make<detail::PathStep>(last_, std::string(step), depth() + 1);
  return longer;
}

std::size_t Path::depth() const { return last_ ? last_.as<detail::PathStep>()->depth : 0; }

std::string Path::str(std::size_t last_steps) const {
  std::vector<std::string_view> steps;
  for (const auto* step = last_.as<detail::PathStep>(); step && steps.size() < last_steps;
       step = step->parent.as<detail::PathStep>()) {
    steps.push_back(step->text);
  }
  std::string text;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (!text.empty() && !step->starts_with('[')) text += '.';
    text += *step;
  }
  return text;
}

}  // namespace congru
