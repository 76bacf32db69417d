#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {
namespace {

/// Keeps the children and definitions that are in no scope which it has seen open.
struct DirectSteps {
  void operator()(const Step& step) const {
    if (step.is == Step::Is::open_scope) ++nested;
    if (step.is == Step::Is::close_scope) --nested;
    if (nested == 0 && (step.is == Step::Is::child || step.is == Step::Is::definition)) steps.push_back(step);
  }

  mutable int nested = 0;
  mutable std::vector<Step> steps;
};

}  // namespace

std::vector<Step> direct_steps(AnyView value) {
  const DirectSteps direct;
  each_step(value, direct);
  return std::move(direct.steps);
}

std::vector<Step> direct_steps(const Step& open_scope) {
  const DirectSteps direct;
  const FieldGroup* group = open_scope.scope;
  // The scope's own end takes `nested` below zero.
  while (direct.nested >= 0) steps_of_group(*open_scope.type, *++group, open_scope.value, direct, false);
  return std::move(direct.steps);
}

std::vector<Step> definitions_among(const std::vector<Step>& steps) {
  std::vector<Step> definitions;
  Memo<const Node*, std::size_t> seen;  // For a variable, its index in `definitions`.
  for (std::vector pending(steps.rbegin(), steps.rend()); !pending.empty();) {
    const Step step = pending.back();
    pending.pop_back();
    if (step.is == Step::Is::definition) {
      const std::size_t index = seen.get_or_set(&step.node(), definitions.size());
      if (index == definitions.size()) definitions.push_back(step);
      if (definitions[index].assigned != step.assigned) definitions[index].assigned = nullptr;
    } else if (is_open(step.node()) && seen.insert(&step.node())) {
      const std::vector<Step> inner = direct_steps(fields_of(step.node()));
      pending.insert(pending.end(), inner.rbegin(), inner.rend());
    }
  }
  return definitions;
}

}  // namespace congru::detail
