// Equality is a walk over both terms at once, with a stack of tasks. Each side has its bound variables, and two that
// are defined at corresponding places get one number. So `fn(x) x + z` equals `fn(y) y + z`: x and y are both 1, and z
// is free and the same object.
//
// Most children can be compared in any order, and are, by plain calls down to a small depth. Where a value opens a
// scope or defines a variable, its children become tasks, in order, between those that bind and unbind.
//
// Commutative operands are sorted by a hash. Those that tie become a choice: one is tried against each candidate, and
// a failure unwinds the stack to the latest choice. A pair of shared nodes is remembered, with how the free variables
// of each were bound.
#include "structure/comparer.hpp"

#include <set>

#include "core/boxes.hpp"

namespace congru::detail {
namespace {

/// Trying every pairing is quadratic, so longer ties are first split by `exact_key`.
constexpr std::size_t longest_unrefined_tie = 8;

bool differ_in_hash(const Summary& a, const Summary& b) {
  return a.known_hash() != b.known_hash() && a.known_hash() != 0 && b.known_hash() != 0;
}

}  // namespace

std::vector<const void*> handles_of(const FieldType& definition, const void* value) {
  return definition.kind == Kind::ref ? std::vector{value} : elements_of(definition, value);
}

template <class Expand>
bool Comparer::in_order(const Expand& expand) {
  if (is_in_order_) return expand();
  const auto first = std::ssize(tasks_);
  const int at_once = std::exchange(at_once_, 0);
  is_in_order_ = true;
  const bool same = expand();
  is_in_order_ = false;
  at_once_ = at_once;
  std::reverse(tasks_.begin() + first, tasks_.end());
  return same;
}

bool Comparer::equal(const FieldType& type, const void* a, const void* b) {
  const Mark before = mark();
  const bool same = advance(type, a, b);
  return_to(before);
  return same;
}

bool Comparer::equal(const Node& a, const Node& b) {
  const Mark before = mark();
  const bool same = run(expand_nodes(a, b, remember_ == Remember::all));
  return_to(before);
  return same;
}

bool Comparer::advance(const FieldType& type, const void* a, const void* b) {
  const Mark before = mark();
  const auto start = [&] { return expand(type, a, b, false); };
  const bool same = run(is_in_scope() ? in_order(start) : start());
  if (!same) return_to(before);
  return same;
}

void Comparer::cancel_equal(const FieldType& type, std::vector<const void*>& left, std::vector<const void*>& right) {
  const bool refine = left.size() > longest_unrefined_tie;
  const auto key_of = [&](Side side, const void* element) {
    return refine ? exact_key(side, type, element) : sort_key(side, type, element);
  };
  std::set<std::pair<std::uint64_t, std::size_t>> candidates;
  for (std::size_t i = 0; i < right.size(); ++i) candidates.emplace(key_of(Side::right, right[i]), i);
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

bool Comparer::pair(const VariablePair& variables) {
  const auto& [a, b] = variables;
  if (!a || !b || !is_variable(*a) || !is_variable(*b)) fail("only variables can be paired");
  const bool same = &type_of(*a) == &type_of(*b) && equal(type_of(*a).fields, a.get(), b.get());
  bind(*a, *b);
  return same;
}

std::pair<const Node*, const Node*> Comparer::of_one_type(const Node& a, const Node& b) {
  if (&type_of(a) == &type_of(b)) return {&a, &b};
  if (!are_boxes_of_one_layout(type_of(a), type_of(b))) return {};
  const NodeType& type = generic_box(type_of(a));
  const auto converted = [&](const Node& box) {
    if (!converted_boxes_.contains({&box, &type})) converted_boxes_.set({&box, &type}, convert_box(box, type));
    return converted_boxes_.at({&box, &type}).get();
  };
  return {converted(a), converted(b)};
}

std::optional<bool> Comparer::by_numbers(const Node& a, const Node& b, bool renamed) {
  const std::uint32_t* first = numbers_->lookup(&a);
  const std::uint32_t* second = first ? numbers_->lookup(&b) : nullptr;
  // Finding the free variables only pays for a deep nest, whose levels would each be compared again further out.
  if (!second || (renamed && (summary_of(a).height != Summary::tall || reaches(a, b)))) return std::nullopt;
  return *first == *second;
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
      return &type_of(*a) == &type_of(*b) && expand_record(type_of(*a).fields, a, b, true);
    case Op::pair:
      return expand_pair(task.field, task.a, task.b, task.shared);
    case Op::multiset:
      return expand_multiset(*task.type, task.a, task.b, task.shared);
    case Op::definition:
      if (!is_in_scope()) return expand_nodes(*a, *b, false);
      tasks_.push_back({Op::bind, false, {}, a, b});
      tasks_.push_back({Op::fields, false, {}, a, b});
      return true;
    case Op::bind:
      define(*a, *b);
      return true;
    case Op::open_scope:
      open_scope();
      return true;
    case Op::close_scope:
      close_scope();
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
  tasks_.push_back({Op::choice});
  choice.mark = mark();
  ++choice.candidate;
  return expand(*choice.type, choice.left.back(), choice.right[choice.right.size() - choice.candidate], true);
}

bool Comparer::backtrack() {
  while (!tasks_.empty()) {
    const Task task = tasks_.back();
    tasks_.pop_back();
    if (task.op == Op::remember) {
      known_.set(pending_.back(), false);
      pending_.pop_back();
    } else if (task.op == Op::choice) {
      const Choice& choice = choices_.back();
      if (choice.candidate != 0) return_to(choice.mark);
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
  if (type.kind == Kind::record) return expand_record(type, a, b, shared);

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

bool Comparer::expand_record(const FieldType& record, const void* a, const void* b, bool shared) {
  if (!record.has_scope) return expand_groups(record, a, b, shared);
  return in_order([&] { return expand_groups(record, a, b, shared); });
}

bool Comparer::expand_groups(const FieldType& record, const void* a, const void* b, bool shared) {
  for (const FieldGroup group : record.groups) {
    const Field& field = record.parts[group.part];
    switch (group.is) {
      case FieldGroup::Is::field:
        if (!expand(field.type, at(a, field), at(b, field), shared)) return false;
        break;
      case FieldGroup::Is::ignored:
        break;
      case FieldGroup::Is::pair:
        tasks_.push_back({Op::pair, shared, {.field = &field}, a, b});
        break;
      case FieldGroup::Is::multiset:
        tasks_.push_back({Op::multiset, shared, {&field.type}, at(a, field), at(b, field)});
        break;
      case FieldGroup::Is::definition:
        if (!expand_definitions(field.type, at(a, field), at(b, field))) return false;
        break;
      case FieldGroup::Is::open_scope:
      case FieldGroup::Is::close_scope:
        tasks_.push_back({group.is == FieldGroup::Is::open_scope ? Op::open_scope : Op::close_scope});
    }
  }
  return true;
}

bool Comparer::expand_nodes(const Node& a, const Node& b, bool remember) {
  // Under a renaming, one pointer may mean two things: fn(x, y) S and fn(y, x) S can share S.
  const bool renamed = may_reach(a, b);
  if (&a == &b && !renamed) return true;
  if (summary_of(a).blind_hash != summary_of(b).blind_hash) return false;
  const NodeType& type = type_of(a);
  if (&type != &type_of(b)) {
    const auto [x, y] = of_one_type(a, b);
    return x && expand_nodes(*x, *y, true);
  }
  if (has_identity(type)) {
    if (!corresponds(a, b)) return false;
    if (type.identity == Identity::variable) return true;
  }
  if (is_open(a) && is_in_scope()) return in_order([&] { return expand_groups(type.fields, &a, &b, remember); });
  if (!renamed && differ_in_hash(summary_of(a), summary_of(b))) return false;
  if (const std::optional<bool> same = numbers_ ? by_numbers(a, b, renamed) : std::nullopt) return *same;
  if (remember) {
    const Key pair = key(a, b);
    if (const bool* known = known_.lookup(pair)) return *known;
    pending_.push_back(pair);
    tasks_.push_back({Op::remember});
  }
  return expand_record(type.fields, &a, &b, false);
}

bool Comparer::expand_pair(const Field* fields, const void* a, const void* b, bool shared) {
  const FieldType& type = fields[0].type;
  const void* left[] = {at(a, fields[0]), at(a, fields[1])};
  const void* right[] = {at(b, fields[0]), at(b, fields[1])};
  const std::uint64_t first = sort_key(Side::left, type, left[0]);
  if (first == sort_key(Side::left, type, left[1])) {
    choices_.push_back({&type, {}, {left[0], left[1]}, {right[0], right[1]}});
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
  return expand_runs(element_type(type), left, right, shared || type.shares(a) || type.shares(b), true);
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
      for (auto& [key, element] : left) key = exact_key(Side::left, type, element);
      for (auto& [key, element] : right) key = exact_key(Side::right, type, element);
      if (!expand_runs(type, left, right, shared, false)) return false;
    } else {
      Choice& choice = choices_.emplace_back(Choice{&type, {}, {}, {}});
      for (const auto& keyed : left) choice.left.push_back(keyed.second);
      for (const auto& keyed : right) choice.right.push_back(keyed.second);
      tasks_.push_back({Op::choice});
    }
  }
  return true;
}

bool Comparer::expand_definitions(const FieldType& type, const void* a, const void* b) {
  if (type.kind == Kind::ref) {
    tasks_.push_back({Op::definition, false, {}, node_at(a), node_at(b)});
    return true;
  }
  if (type.count(a) != type.count(b)) return false;
  for (std::size_t i = 0; i < type.count(a); ++i)
    expand_definitions(element_type(type), element_at(type, type.data(a), i), element_at(type, type.data(b), i));
  return true;
}

}  // namespace congru::detail
