#include <algorithm>
#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::reflect {

std::vector<Step> forward_definitions(const Step& open_scope) {
  std::vector<Step> pending;
  int nested = 0;  // How many scopes inside this one are open.
  const auto gather = [&](const Step& step) {
    if (step.is == Step::Is::open_scope) ++nested;
    if (step.is == Step::Is::close_scope) --nested;
    const bool defines = step.is == Step::Is::definition || (step.is == Step::Is::child && is_open(step.node()));
    if (defines && nested == 0) pending.push_back(step);
  };
  // The scope's own end takes `nested` below zero.
  const detail::FieldGroup* group = open_scope.scope;
  while (nested >= 0) detail::steps_of_group(*open_scope.type, *++group, open_scope.value, gather, false);
  nested = 0;
  std::ranges::reverse(pending);

  std::vector<Step> definitions;
  detail::Memo<const Node*, std::size_t> seen;  // For a variable, its index in `definitions`.
  while (!pending.empty()) {
    const Step step = pending.back();
    pending.pop_back();
    const auto [index, is_new] = seen.enter(&step.node());
    if (step.is == Step::Is::definition && is_new) {
      index = definitions.size();
      definitions.push_back(step);
    } else if (step.is == Step::Is::definition) {
      if (definitions[index].assigned != step.assigned) definitions[index].assigned = nullptr;
    } else if (is_new) {
      const std::ptrdiff_t first = std::ssize(pending);
      each_step(step.node(), gather);
      std::reverse(pending.begin() + first, pending.end());
    }
  }
  return definitions;
}

}  // namespace congru::reflect
