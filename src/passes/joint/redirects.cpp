#include "passes/joint/redirects.hpp"

#include <algorithm>
#include <congru/core/interrupt.hpp>
#include <congru/structure/rewrite.hpp>

namespace congru::detail {

std::size_t Redirects::floor_for(Nodes roots) const {
  std::size_t lowest = ~std::size_t{0};
  for (const Ref<>& root : roots) lowest = std::min(lowest, survey_.find(*root)->height);
  const auto above = spans_.upper_bound(lowest);
  return above != spans_.begin() && std::prev(above)->second >= lowest ? std::prev(above)->first : lowest;
}

bool Redirects::would_make_cycle(Nodes roots, Nodes replacements) const {
  const std::size_t floor = floor_for(roots);
  std::vector<std::uint64_t> reached(roots.size());  // By each replacement: a bit for each root.
  std::vector<std::pair<const Node*, std::size_t>> pending;
  Seen<std::pair<const Node*, std::size_t>> seen;
  const auto reach = [&](const Node& node, std::size_t from) {
    if (seen.insert({&node, from})) pending.emplace_back(&node, from);
  };
  // On a long chain, this saves walking down it.
  const auto leads_straight_to = [&](const Survey::Entry& entry, std::size_t root) {
    const Survey::Entry& own = *survey_.find(*roots[root]);
    const auto is_between = [&](const Ref<>& other) {
      return entry.has_found(*survey_.find(*other)) && survey_.find(*other)->has_found(own);
    };
    return entry.has_found(own) && std::ranges::none_of(roots, is_between);
  };
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (replacements[i] != roots[i]) reach(*replacements[i], i);
  }
  // Breadth first, since most cycles show among the replacements' own operands.
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const auto [node, from] = pending[next];
    const Survey::Entry* entry = survey_.find(*node);
    if (entry && entry->height < floor) continue;
    const auto root = static_cast<std::size_t>(std::ranges::find(roots, node, &Ref<>::get) - roots.begin());
    if (root < roots.size() && replacements[root] != roots[root]) {
      reached[from] |= std::uint64_t{1} << root;
    } else if (const Node* const* target = targets_.lookup(node)) {
      reach(**target, from);
    } else if (entry && leads_straight_to(*entry, from)) {
      return true;
    } else {
      each_child(*node, [&, from = from](Child child) { reach(*child.node, from); });
    }
  }
  for (std::size_t via = 0; via < roots.size(); ++via) {
    for (std::uint64_t& bits : reached) bits |= (bits >> via & 1U) != 0 ? reached[via] : 0;
    if ((reached[via] >> via & 1U) != 0) return true;
  }
  return false;
}

void Redirects::add(Nodes roots, Nodes replacements) {
  const std::size_t foot = floor_for(roots);
  std::size_t top = foot;
  std::vector<const Node*> pending;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (replacements[i] == roots[i]) continue;
    targets_[roots[i].get()] = replacements[i].get();
    pending.push_back(replacements[i].get());
  }
  for (Seen<const Node*> seen; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (const Survey::Entry* entry = survey_.find(node)) {
      top = std::max(top, entry->height);
    } else if (seen.insert(&node)) {
      each_child(node, [&](Child child) { pending.push_back(child.node); });
    }
  }
  for (auto span = spans_.lower_bound(foot); span != spans_.end() && span->first <= top; span = spans_.erase(span))
    top = std::max(top, span->second);
  spans_[foot] = top;
}

void Redirects::apply(const FieldType& type, void* value) const {
  Memo<const Node*, Ref<>> results;  // Null for a node that stays.
  std::vector<const Node*> pending;
  std::vector<Ref<>> children;
  const auto ask = [&](const Node& node) {
    const Ref<>* known = results.lookup(&node);
    known ? children.push_back(*known) : pending.push_back(&node);
  };
  const auto ask_child = [&](Child child) { ask(*child.node); };
  each_child(type, value, ask_child);
  for (Pulse pulse; !pending.empty(); pulse.step()) {
    const Node& node = *pending.back();
    const std::size_t waiting = pending.size();
    if (!results.contains(&node)) {
      const Node* const* target = targets_.lookup(&node);
      children.clear();
      target ? ask(**target) : each_child(node, ask_child);
      if (pending.size() != waiting) continue;
      Ref<> result = !target ? rebuilt_with(node, children) : children[0] ? children[0] : ref_to(**target);
      results[&node] = std::move(result);
    }
    pending.pop_back();
  }
  children.clear();
  each_child(type, value, ask_child);
  replace_children(type, value, children);
}

}  // namespace congru::detail
