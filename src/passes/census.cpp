#include "passes/census.hpp"

#include <congru/core/stack.hpp>

namespace congru::detail {

Census::Census(AnyView term) {
  SeenNodes seen;
  Stack<const Node*> pending;
  const auto count = [&](Child child) {
    ++handles_;
    if (child.may_recur() && !seen.insert(*child.node)) {
      shared_.insert(*child.node);
    } else if (type_of(*child.node).fields.holds_nodes) {
      pending.push(child.node);
    }
  };
  each_child(*term.type, term.data, count);
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop();
    each_held(node, skip_plain_data, [&](Child child, Position /*position*/) { count(child); });
  }
}

}  // namespace congru::detail
