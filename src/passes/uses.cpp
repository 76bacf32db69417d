#include <algorithm>
#include <congru/passes/uses.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/steps.hpp>

namespace congru {

Uses::Uses(AnyView root) {
  using reflect::Step;
  detail::each_child(*root.type, root.data, [&](detail::Child child) { roots_.emplace_back(child.node); });
  std::vector<const Node*> pending;
  detail::SeenNodes seen;
  detail::Seen<std::pair<const Node*, const Node*>> opened;
  // What is in a Value's container is used by the node that has the Value.
  std::vector<AnyView> values;
  const auto add_uses = [&](const Node* user, AnyView fields) {
    const auto first = std::ssize(pending);
    for (values.assign(1, fields); !values.empty();) {
      const AnyView value = values.back();
      values.pop_back();
      reflect::each_step(value, [&](const Step& step) {
        if (step.is != Step::Is::child && step.is != Step::Is::definition) return;
        if (type_of(step.node()).identity == Identity::box) {
          if (detail::may_hold(step.node(), detail::all_types) && opened.insert({step.child.node, user}))
            values.push_back(reflect::fields_of(step.node()));
          return;
        }
        if (type_of(step.node()).fields.holds_nodes) pending.push_back(step.child.node);
        if (step.is == Step::Is::definition) return;
        const std::size_t previous = latest_.get(step.child.node).value_or(0);
        uses_.push_back({user, previous, previous != 0 ? uses_[previous - 1].count + 1 : 1});
        latest_.set(step.child.node, uses_.size());
      });
    }
    std::reverse(pending.begin() + first, pending.end());
  };
  add_uses(nullptr, root);
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (seen.insert(*node)) add_uses(node, reflect::fields_of(*node));
  }
}

std::size_t Uses::count(const Node& node) const {
  const std::size_t* latest = latest_.lookup(&node);
  if (!latest && !detail::is_variable(node))
    detail::fail("that node is not in the term of this Uses; in a pass, ask the Match or the Cursor for its uses");
  return latest ? uses_[*latest - 1].count : 0;
}

Array<Ref<>> Uses::users(const Node& node) const {
  std::vector<Ref<>> users;
  for (std::size_t i = latest_.get(&node).value_or(0); i != 0; i = uses_[i - 1].previous) {
    const Node* user = uses_[i - 1].user;
    if (user && (users.empty() || users.back().get() != user)) users.emplace_back(user);
  }
  return {users.rbegin(), users.rend()};
}

}  // namespace congru
