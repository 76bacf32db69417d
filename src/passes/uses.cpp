#include <algorithm>
#include <congru/core/stack.hpp>
#include <congru/passes/uses.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/steps.hpp>

namespace congru {

struct Uses::Table {
  struct Use {
    const Node* user;      // Null at the root.
    std::size_t previous;  // Of the same node, counted from 1.
    std::size_t count;     // With those.
  };

  explicit Table(AnyView root);

  void add(const Node& node, const Node* user) {
    const std::size_t previous = std::exchange(latest[&node], uses.size() + 1);
    uses.push({user, previous, previous != 0 ? uses[previous - 1].count + 1 : 1});
  }

  std::vector<Ref<>> roots;
  detail::Stack<Use> uses;
  detail::Memo<const Node*, std::size_t> latest;
};

Uses::Uses(AnyView root) : table_(std::make_shared<const Table>(root)) {}

Uses::Table::Table(AnyView root) {
  using reflect::Step;
  detail::each_child(*root.type, root.data, [&](detail::Child child) { roots.emplace_back(child.node); });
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
        if (step.is == Step::Is::child) add(step.node(), user);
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
  const std::size_t* latest = table_->latest.lookup(&node);
  if (!latest && !detail::is_variable(node))
    detail::fail("that node is not in the term of this Uses; in a pass, ask the Match or the Cursor for its uses");
  return latest ? table_->uses[*latest - 1].count : 0;
}

Array<Ref<>> Uses::users(const Node& node) const {
  std::vector<Ref<>> users;
  const std::size_t* latest = table_->latest.lookup(&node);
  for (std::size_t i = latest ? *latest : 0; i != 0; i = table_->uses[i - 1].previous) {
    const Node* user = table_->uses[i - 1].user;
    if (user && (users.empty() || users.back().get() != user)) users.emplace_back(user);
  }
  return {users.rbegin(), users.rend()};
}

}  // namespace congru
