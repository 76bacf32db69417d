#include <congru/structure/diff.hpp>

namespace congru {
namespace detail {

struct PathStep : Node {
  Ref<> parent;
  String text;
  std::size_t depth = 0;
  CONGRU_NODE("congru.PathStep", parent, text, depth);
};

}  // namespace detail

Path Path::then(std::string_view step) const {
  Path longer;
  longer.last_ = step.empty() ? last_ : make<detail::PathStep>(last_, step, depth() + 1);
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
