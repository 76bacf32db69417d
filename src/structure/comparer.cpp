#include "structure/comparer.hpp"

#include <set>

#include "core/seed.hpp"
#include "structure/fold.hpp"
#include "structure/steps.hpp"

namespace congru::detail {
namespace {

/// Trying every pairing is quadratic, so longer ties are first split by `variables_key`.
constexpr std::size_t longest_unrefined_tie = 8;

std::uint64_t variable_key(const Scopes& scopes, const Node& variable) {
  const std::uint64_t binding = scopes.binding(variable);
  return final_hash(binding != 0 ? hash_value(binding) : summary_of(variable).hash);
}

/// What the blind hash leaves out: which variables a value mentions outside its own binders.
std::uint64_t variables_key(const Scopes& scopes, const FieldType& type, const void* value,
                            Map<const Node*, std::uint64_t>& memo) {
  const auto sum_open = [](const FieldType& layout, const void* data, const auto& key_of) {
    std::uint64_t sum = 0;
    std::size_t depth = 0;
    each_step(layout, data, [&](Step step) {
      if (step.kind == Step::Kind::end_scope) return void(--depth);
      const std::uint64_t key = key_of(step.child);
      if (step.kind == Step::Kind::declare) ++depth;
      if (step.kind == Step::Kind::child && depth == 0) sum += key;
    });
    return sum;
  };
  const auto leaf = [&](const Node& node) -> std::optional<std::uint64_t> {
    if (is_variable(node)) return variable_key(scopes, node);
    if (summary_of(node).newest_variable == 0 || has_identity(type_of(node))) return 0;
    return std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<std::uint64_t> keys) {
    auto key = keys.begin();
    const std::uint64_t sum = sum_open(type_of(node).fields, &node, [&](Child /*child*/) { return *key++; });
    return sum == 0 ? 0 : hash_combine(summary_of(node).blind_hash, sum);
  };
  return sum_open(type, value, [&](Child child) { return fold(child, memo, leaf, combine); });
}

}  // namespace

std::vector<const Node*> variables_of(const Field& binder, const void* record) {
  std::vector<const Node*> variables;
  each_child(binder.type, at(record, binder), [&](Child child) { variables.push_back(child.node); });
  return variables;
}

bool Comparer::equal(const FieldType& type, const void* a, const void* b) { return run(expand(type, a, b, false)); }

void Comparer::cancel_equal(const FieldType& type, std::vector<const void*>& left, std::vector<const void*>& right) {
  const bool refine = depth() != 0 && left.size() > longest_unrefined_tie;
  Map<const Node*, std::uint64_t> memo;
  const auto key_of = [&](Side side, const void* element) {
    return sort_key(side, type, element) +
           (refine ? variables_key(side == Side::left ? left_ : right_, type, element, memo) : 0);
  };
  std::set<std::pair<std::uint64_t, std::size_t>> candidates;
  for (std::size_t i = 0; i < right.size(); ++i) candidates.emplace(key_of(Side::right, right[i]), i);
  memo.clear();
  std::erase_if(left, [&](const void* element) {
    const std::uint64_t key = key_of(Side::left, element);
    for (auto it = candidates.lower_bound({key, 0}); it != candidates.end() && it->first == key; ++it) {
      if (!equal(type, element, right[it->second])) continue;
      right[it->second] = nullptr;
      candidates.erase(it);
      return true;
    }
    return false;
  });
  std::erase(right, nullptr);
}

void Comparer::bind(const Node& a, const Node& b) {
  const std::uint64_t level = depth() + 1;
  left_.bind(a, level);
  right_.bind(b, level);
}

bool Comparer::pair(const VariablePair& variables) {
  const auto& [a, b] = variables;
  if (!a || !b || !is_variable(*a) || !is_variable(*b)) fail("only variables can be paired");
  const bool same = &type_of(*a) == &type_of(*b) && equal(type_of(*a).fields, a.get(), b.get());
  bind(*a, *b);
  return same;
}

void Comparer::bind_one(Side side, const Node& variable, const void* token) {
  // The other side repeats its binding, so that both keep one depth.
  Scopes& other = side == Side::left ? right_ : left_;
  other.bind(variable, other.binding(variable));
  (side == Side::left ? left_ : right_).bind(variable, ~reinterpret_cast<std::uintptr_t>(token));
}

void Comparer::restore(std::size_t depth) {
  left_.restore(depth);
  right_.restore(depth);
}

std::uint64_t Comparer::sort_key(Side side, const FieldType& type, const void* value) const {
  const Node* node = type.kind == Kind::ref ? node_at(value) : nullptr;
  if (node && depth() != 0 && is_variable(*node)) return variable_key(side == Side::left ? left_ : right_, *node);
  const Summary summary = node ? summary_of(*node) : summarize(type, value);
  return depth() == 0 ? summary.hash : summary.blind_hash;
}

bool Comparer::run(bool expanded) {
  while (expanded || backtrack()) {
    if (tasks_.empty()) return true;
    const Task task = tasks_.back();
    tasks_.pop_back();
    expanded = step(task);
  }
  return false;
}

bool Comparer::step(const Task& task) {
  const auto* a = static_cast<const Node*>(task.a);
  const auto* b = static_cast<const Node*>(task.b);
  switch (task.op) {
    case Op::nodes:
      return expand_nodes(*a, *b, is_remembered(*a, *b, task.shared));
    case Op::fields:
      return &type_of(*a) == &type_of(*b) && expand_fields(type_of(*a).fields.parts, a, b, true);
    case Op::pair:
      return expand_pair(task.field, task.a, task.b, task.shared);
    case Op::multiset:
      return expand_multiset(*task.type, task.a, task.b, task.shared);
    case Op::binder:
      return expand_binder(task.field, task.a, task.b, task.shared);
    case Op::bind:
      bind(*a, *b);
      return true;
    case Op::restore:
      restore(task.depth);
      return true;
    case Op::remember:
      known_.set(pending_.back(), true);
      pending_.pop_back();
      return true;
    case Op::choice:
      break;
  }
  // Reaching a choice from above means that its current pairing holds.
  Choice& choice = choices_.back();
  if (choice.candidate != 0) {
    choice.left.pop_back();
    choice.right.erase(choice.right.end() - static_cast<std::ptrdiff_t>(std::exchange(choice.candidate, 0)));
  }
  if (!choice.left.empty()) return try_next_candidate();
  choices_.pop_back();
  return true;
}

bool Comparer::try_next_candidate() {
  Choice& choice = choices_.back();
  tasks_.push_back({Op::choice, false, {}, nullptr, nullptr});
  ++choice.candidate;
  return expand(*choice.type, choice.left.back(), choice.right[choice.right.size() - choice.candidate], true);
}

bool Comparer::backtrack() {
  while (!tasks_.empty()) {
    const Task task = tasks_.back();
    tasks_.pop_back();
    if (task.op == Op::restore) {
      restore(task.depth);
    } else if (task.op == Op::remember) {
      known_.set(pending_.back(), false);
      pending_.pop_back();
    } else if (task.op == Op::choice) {
      const Choice& choice = choices_.back();
      if (choice.candidate == 0 || choice.candidate == choice.right.size()) {
        choices_.pop_back();
      } else if (try_next_candidate()) {
        return true;
      }
    }
  }
  return false;
}

bool Comparer::expand(const FieldType& type, const void* a, const void* b, bool shared) {
  if (type.kind == Kind::ref) {
    const Node* x = node_at(a);
    const Node* y = node_at(b);
    if (!x || !y || (x == y && at_once_ != 0 && depth() == 0)) return x == y;
    if (at_once_ == 0 || is_remembered(*x, *y, shared)) {
      tasks_.push_back({Op::nodes, shared, {}, x, y});
      return true;
    }
    --at_once_;
    const bool same = expand_nodes(*x, *y, false);
    ++at_once_;
    return same;
  }
  if (is_leaf(type.kind)) return same_leaf(type, a, b);
  if (type.kind == Kind::record) return expand_fields(type.parts, a, b, shared);

  const std::size_t count = type.count(a);
  if (count != type.count(b)) return false;
  if (type.kind == Kind::choice) return expand(type.parts[count].type, type.data(a), type.data(b), shared);
  if (count == 0) return true;
  if (type.kind == Kind::unordered) {
    tasks_.push_back({Op::multiset, shared, {&type}, a, b});
    return true;
  }
  shared = shared || (type.holds_nodes && (type.shares(a) || type.shares(b)));
  const void* x = type.data(a);
  const void* y = type.data(b);
  for (std::size_t i = 0; i < count; ++i) {
    if (!expand(element_type(type), element_at(type, x, i), element_at(type, y, i), shared)) return false;
  }
  return true;
}

bool Comparer::expand_fields(Fields fields, const void* a, const void* b, bool shared) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    if (field.role <= Role::contents) {
      if (!expand(field.type, at(a, field), at(b, field), shared)) return false;
    } else if (field.role == Role::multiset) {
      tasks_.push_back({Op::multiset, shared, {&field.type}, at(a, field), at(b, field)});
    } else if (field.role == Role::pair || field.role == Role::binder) {
      tasks_.push_back({field.role == Role::pair ? Op::pair : Op::binder, shared, {.field = &field}, a, b});
      i += field.scope;
    }
  }
  return true;
}

bool Comparer::expand_nodes(const Node& a, const Node& b, bool remember) {
  // Under a renaming, one pointer may mean two things: fn(x, y) S and fn(y, x) S can share S.
  const bool renamed = left_.may_reach(a) || right_.may_reach(b);
  if (&a == &b && !renamed) return true;
  const NodeType& type = type_of(a);
  if (&type != &type_of(b)) return false;
  if (renamed ? summary_of(a).blind_hash != summary_of(b).blind_hash : summary_of(a).hash != summary_of(b).hash) {
    return false;
  }
  if (has_identity(type)) {
    if (!corresponds(a, b)) return false;
    if (type.identity == Identity::variable) return true;
  }
  if (remember) {
    const Key pair = key(a, b);
    if (const bool* known = known_.lookup(pair)) return *known;
    pending_.push_back(pair);
    tasks_.push_back({Op::remember, false, {}, nullptr, nullptr});
  }
  return expand_fields(type.fields.parts, &a, &b, false);
}

bool Comparer::expand_pair(const Field* fields, const void* a, const void* b, bool shared) {
  const FieldType& type = fields[0].type;
  const void* left[] = {at(a, fields[0]), at(a, fields[1])};
  const void* right[] = {at(b, fields[0]), at(b, fields[1])};
  const std::uint64_t first = sort_key(Side::left, type, left[0]);
  if (first == sort_key(Side::left, type, left[1])) {
    choices_.push_back({&type, {left[0], left[1]}, {right[0], right[1]}});
    return try_next_candidate();
  }
  if (first != sort_key(Side::right, type, right[0])) std::swap(right[0], right[1]);
  return expand(type, left[0], right[0], shared) && expand(type, left[1], right[1], shared);
}

bool Comparer::expand_multiset(const FieldType& type, const void* a, const void* b, bool shared) {
  if (type.count(a) != type.count(b)) return false;
  const auto keyed = [&](Side side, const void* container) {
    Keyed result;
    result.reserve(type.count(container));
    each_element(type, container,
                 [&](const void* e) { result.emplace_back(sort_key(side, element_type(type), e), e); });
    return result;
  };
  Keyed left = keyed(Side::left, a);
  Keyed right = keyed(Side::right, b);
  return expand_runs(element_type(type), left, right, shared || type.shares(a) || type.shares(b), depth() != 0);
}

bool Comparer::expand_runs(const FieldType& type, std::span<Keyed::value_type> a, std::span<Keyed::value_type> b,
                           bool shared, bool refine) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  if (!std::ranges::equal(a, b, {}, &Keyed::value_type::first, &Keyed::value_type::first)) return false;
  for (std::size_t begin = 0, end = 0; begin < a.size(); begin = end) {
    while (end < a.size() && a[end].first == a[begin].first) ++end;
    const auto left = a.subspan(begin, end - begin);
    const auto right = b.subspan(begin, end - begin);
    if (left.size() == 1) {
      if (!expand(type, left[0].second, right[0].second, shared)) return false;
    } else if (refine && left.size() > longest_unrefined_tie) {
      Map<const Node*, std::uint64_t> memo;
      for (auto& [key, element] : left) key = variables_key(left_, type, element, memo);
      memo.clear();
      for (auto& [key, element] : right) key = variables_key(right_, type, element, memo);
      if (!expand_runs(type, left, right, shared, false)) return false;
    } else {
      Choice& choice = choices_.emplace_back(Choice{&type, {}, {}});
      for (const auto& keyed : left) choice.left.push_back(keyed.second);
      for (const auto& keyed : right) choice.right.push_back(keyed.second);
      tasks_.push_back({Op::choice, false, {}, nullptr, nullptr});
    }
  }
  return true;
}

bool Comparer::expand_binder(const Field* binder, const void* a, const void* b, bool shared) {
  const std::vector<const Node*> left = variables_of(*binder, a);
  const std::vector<const Node*> right = variables_of(*binder, b);
  if (left.size() != right.size()) return false;
  tasks_.push_back({Op::restore, false, {.depth = depth()}, nullptr, nullptr});
  const int at_once = std::exchange(at_once_, 0);  // The variables are not bound yet.
  const bool same = expand_fields({binder + 1, binder->scope}, a, b, shared);
  at_once_ = at_once;
  if (!same) return false;
  for (std::size_t i = left.size(); i-- > 0;) {
    tasks_.push_back({Op::bind, false, {}, left[i], right[i]});
    tasks_.push_back({Op::fields, false, {}, left[i], right[i]});
  }
  return true;
}

}  // namespace congru::detail
