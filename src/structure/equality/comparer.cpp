// Equality is a walk over both terms at once, from left to right. Each side has its bound variables, and two that are
// defined at corresponding places get one number. So `fn(x) x + z` equals `fn(y) y + z`: x and y are both 1, and z is
// free and the same object.
//
// Commutative operands are sorted by a hash. Those that tie become a choice: one is tried against each candidate, and
// a failure unwinds the agenda to the latest choice. A pair of shared nodes is remembered, with how the free variables
// of each were bound.
#include "structure/equality/comparer.hpp"

#include <algorithm>

namespace congru::detail {
namespace {

using Keyed = std::vector<std::pair<std::uint64_t, const void*>>;
using Run = std::span<Keyed::value_type>;

/// Returns whether they then have the same keys.
bool sort_alike(Keyed& a, Keyed& b) {
  std::ranges::sort(a);
  std::ranges::sort(b);
  return std::ranges::equal(a, b, {}, &Keyed::value_type::first, &Keyed::value_type::first);
}

/// Whether the test holds for each run of equal keys.
template <class Test>
bool all_runs(Run a, Run b, const Test& test) {
  for (std::size_t begin = 0, end = 0; begin < a.size(); begin = end) {
    while (end < a.size() && a[end].first == a[begin].first) ++end;
    if (!test(a.subspan(begin, end - begin), b.subspan(begin, end - begin))) return false;
  }
  return true;
}

/// Generic storage cannot tell a map from a set of pairs, whose first parts may repeat.
bool has_unique_keys(const FieldType& entry, const Contents& entries) {
  if (entries.plain_word) return true;  // It is a `Map`.
  if (entries.count > longest_unrefined_tie) return false;
  const Field& key = entry.parts[0];
  for (std::size_t i = 0; i < entries.count; ++i) {
    for (std::size_t k = 0; k < i; ++k) {
      if (same_leaf(key.type, at(entries.data, i * entry.size + key.offset),
                    at(entries.data, k * entry.size + key.offset)))
        return false;
    }
  }
  return true;
}

bool differ_in_hash(const Summary& a, const Summary& b) {
  return a.known_hash() != b.known_hash() && a.known_hash() != 0 && b.known_hash() != 0;
}

}  // namespace

[[gnu::always_inline]] inline bool Comparer::perform(const Task& task) {
  const auto* a = static_cast<const Node*>(task.a);
  const auto* b = static_cast<const Node*>(task.b);
  switch (task.op) {
    case Op::nodes:
      return compare_nodes(*a, *b, task.shared);
    case Op::pair:
      return compare_pair(task.field, task.a, task.b, task.shared);
    case Op::multiset:
      return compare_multiset(*task.type, task.a, task.b, task.shared);
    case Op::definition:
      return compare_definition(*a, *b);
    case Op::change_scope:
      change_scope(task.change, a, b);
      return true;
    case Op::remember:
      return !task.shared || conclude(*a, *b, task.mark, true);
    case Op::choice:
      break;
  }
  return continue_choice(task.choice);
}

[[gnu::always_inline]] inline bool Comparer::start(const Task& task) {
  if (agenda_.may_call()) return perform(task);
  agenda_.defer(task);
  return true;
}

[[gnu::always_inline]] inline bool Comparer::start_change(ScopeChange change, const Node* a, const Node* b) {
  return start({Op::change_scope, false, a, b, {.change = change}});
}

[[gnu::always_inline]] inline bool Comparer::compare_handles(const void* a, const void* b, bool shared) {
  const Node* x = node_at(a);
  const Node* y = node_at(b);
  if (!x || !y) return x == y;
  return start({Op::nodes, Child{x, shared}.may_recur() || Child{y, shared}.may_recur(), x, y});
}

[[gnu::always_inline]] inline bool Comparer::compare(const FieldType& type, const void* a, const void* b, bool shared) {
  if (type.kind == Kind::ref) return compare_handles(a, b, shared);
  if (type.kind == Kind::list) return compare_list(type, a, b, shared);
  if (type.kind == Kind::unordered) return compare_table(type, a, b, shared);
  if (type.kind == Kind::choice) return compare_choice(type, a, b, shared);
  return type.kind == Kind::record ? compare_struct(type, a, b, shared) : same_leaf(type, a, b);
}

bool Comparer::equal(const FieldType& type, const void* a, const void* b) {
  const Mark before = mark();
  const bool same = advance(type, a, b);
  return_to(before);
  return same;
}

bool Comparer::equal(const Node& a, const Node& b) {
  const Mark before = mark();
  const bool same = run(compare_nodes(a, b, false));
  return_to(before);
  return same;
}

bool Comparer::advance(const FieldType& type, const void* a, const void* b) {
  const Mark before = mark();
  const bool same = run(compare(type, a, b, false));
  if (!same) return_to(before);
  return same;
}

std::optional<bool> Comparer::by_numbers(const Node& a, const Node& b, bool renamed) {
  const std::uint32_t* first = numbers_->lookup(&a);
  const std::uint32_t* second = first ? numbers_->lookup(&b) : nullptr;
  // Finding the free variables only pays for a deep nest, whose levels would each be compared again further out.
  if (!second || (renamed && (!is_deep_nest(a) || reaches(a, b)))) return std::nullopt;
  return *first == *second;
}

bool Comparer::run(bool same_so_far) {
  Task task{};
  while ((same_so_far = same_so_far || backtrack()) && agenda_.next(task)) same_so_far = perform(task);
  choices_.clear();
  return same_so_far;
}

bool Comparer::defer_choice(Choice choice) {
  agenda_.defer({Op::choice, false, nullptr, nullptr, {.choice = choices_.size()}});
  choices_.push_back(std::move(choice));
  return true;
}

bool Comparer::continue_choice(std::size_t index) {
  Choice& choice = choices_[index];
  if (choice.candidate != 0) {  // To get here, its current pairing has held.
    choice.left.pop_back();
    choice.right.erase(choice.right.end() - static_cast<std::ptrdiff_t>(std::exchange(choice.candidate, 0)));
  }
  if (!choice.left.empty()) return try_next_candidate(index);
  choice = {};
  return true;
}

bool Comparer::try_next_candidate(std::size_t index) {
  Choice& choice = choices_[index];
  agenda_.defer_to_end({Op::choice, false, nullptr, nullptr, {.choice = index}});
  choice.mark = mark();
  ++choice.candidate;
  return compare(*choice.type, choice.left.back(), choice.right[choice.right.size() - choice.candidate], true);
}

bool Comparer::backtrack() {
  agenda_.cancel();
  for (Task task{}; agenda_.next(task);) {
    if (task.op == Op::remember)
      conclude(*static_cast<const Node*>(task.a), *static_cast<const Node*>(task.b), task.mark, false);
    if (task.op != Op::choice) continue;
    Choice& choice = choices_[task.choice];
    if (choice.candidate == 0 || choice.candidate == choice.right.size()) {
      choice = {};
      continue;
    }
    return_to(choice.mark);
    if (try_next_candidate(task.choice)) return true;
    agenda_.cancel();
  }
  return false;
}

bool Comparer::conclude(const Node& a, const Node& b, Mark before, bool same) {
  return_to(before);
  if (!same && remember_ == Remember::failures) failed_.insert(&a);
  known_[key(a, b)] = same;
  return same;
}

[[gnu::noinline]] bool Comparer::compare_struct(const FieldType& record, const void* a, const void* b, bool shared) {
  return compare_record(record, a, b, shared);
}

bool Comparer::compare_choice(const FieldType& type, const void* a, const void* b, bool shared) {
  const Contents x = type.contents(a);
  const Contents y = type.contents(b);
  return x.count == y.count && compare(type.parts[x.count].type, x.data, y.data, shared);
}

bool Comparer::compare_list(const FieldType& type, const void* a, const void* b, bool shared) {
  const Contents x = type.contents(a);
  const Contents y = type.contents(b);
  if (x.count != y.count) return false;
  const FieldType& element = element_type(type);
  if (x.data == y.data && !type.holds_nodes) return true;
  if (is_scalar(element.kind)) return same_bytes(x.data, y.data, x.count * element.size);
  shared = shared || x.is_shared || y.is_shared;
  for (std::size_t i = 0; i < x.count; ++i) {
    if (!compare(element, at(x.data, i * element.size), at(y.data, i * element.size), shared)) return false;
  }
  return true;
}

/// Most maps that are equal have their keys in one order. Where those are leaves, each has only one partner, and the
/// entries need no sorting.
bool Comparer::compare_table(const FieldType& type, const void* a, const void* b, bool shared) {
  const Contents x = type.contents(a);
  const Contents y = type.contents(b);
  if (x.count != y.count) return false;
  if (x.count == 0 || (x.plain_word == y.plain_word && x.plain_data())) return true;
  const FieldType& entry = element_type(type);
  const FieldType& key = type.is_map ? entry.parts[0].type : entry;
  const std::size_t key_offset = type.is_map ? entry.parts[0].offset : 0;
  bool is_in_order = x.data && y.data && is_leaf(key.kind) && (!type.is_map || has_unique_keys(entry, x));
  for (std::size_t i = 0; is_in_order && i < x.count; ++i)
    is_in_order = same_leaf(key, at(x.data, i * entry.size + key_offset), at(y.data, i * entry.size + key_offset));
  if (!is_in_order) return start({Op::multiset, shared, a, b, {&type}});
  shared = shared || x.is_shared || y.is_shared;
  for (std::size_t i = 0; type.is_map && i < x.count; ++i) {
    const std::size_t offset = i * entry.size + entry.parts[1].offset;
    if (!compare(entry.parts[1].type, at(x.data, offset), at(y.data, offset), shared)) return false;
  }
  return true;
}

[[gnu::always_inline]] inline bool Comparer::compare_record(const FieldType& record, const void* a, const void* b,
                                                            bool shared) {
  const Agenda<Task>::Call call(agenda_);
  for (const FieldGroup& group : groups_of(record, a, b)) {
    const void* x = at(a, group.offset);
    const void* y = at(b, group.offset);
    const bool same = group.is != FieldGroup::Is::field ? compare_group(record, group, a, b, shared)
                      : group.kind == Kind::ref         ? compare_handles(x, y, shared)
                      : is_scalar(group.kind)           ? scalar_bits(group.size, x) == scalar_bits(group.size, y)
                                                        : compare(record.parts[group.part].type, x, y, shared);
    if (!same) return false;
  }
  return true;
}

bool Comparer::compare_group(const FieldType& record, const FieldGroup& group, const void* a, const void* b,
                             bool shared) {
  const Field& field = record.parts[group.part];
  const void* x = at(a, group.offset);
  const void* y = at(b, group.offset);
  switch (group.is) {
    case FieldGroup::Is::field:  // The caller has compared it.
    case FieldGroup::Is::ignored:
      return true;
    case FieldGroup::Is::pair:
      return start({Op::pair, shared, a, b, {.field = &field}});
    case FieldGroup::Is::multiset:
      return start({Op::multiset, shared, x, y, {&field.type}});
    case FieldGroup::Is::open_scope:
      return start_change(ScopeChange::open) &&
             (!group.is_recursive || compare_forward_definitions(opening(record, group, a), opening(record, group, b)));
    case FieldGroup::Is::close_scope:
      return start_change(ScopeChange::close);
    case FieldGroup::Is::definition:
      break;
  }
  if (group.kind == Kind::ref) return start({Op::definition, false, node_at(x), node_at(y)});
  const FieldType& list = field.type;
  const auto variable = [&](const void* value, std::size_t i) {
    return node_at(element_at(list, list.data(value), i));
  };
  bool same = list.count(x) == list.count(y);
  for (std::size_t i = 0; same && i < list.count(x); ++i)
    same = start({Op::definition, false, variable(x, i), variable(y, i)});
  return same;
}

bool Comparer::compare_definition(const Node& a, const Node& b) {
  if (!is_defining()) return compare_nodes(a, b, false);
  return &type_of(a) == &type_of(b) && compare_record(type_of(a).fields, &a, &b, true) &&
         start_change(ScopeChange::define, &a, &b);
}

bool Comparer::compare_forward_definitions(const Step& a, const Step& b) {
  const auto compare_one = [&](const Step& x, const Step& y) {
    return start({Op::definition, false, &x.node(), &y.node()});
  };
  return std::ranges::equal(forward_definitions(a), forward_definitions(b), compare_one) &&
         start_change(ScopeChange::end_definitions);
}

bool Comparer::compare_nodes(const Node& a, const Node& b, bool may_recur) {
  // Under a renaming, one pointer may mean two things: fn(x, y) S and fn(y, x) S can share S.
  const bool renamed = may_reach(a, b);
  if (&a == &b && !renamed) return true;
  if (summary_of(a).blind_hash != summary_of(b).blind_hash) return false;
  const NodeType& type = type_of(a);
  if (&type != &type_of(b)) [[unlikely]] {
    const auto [x, y] = of_one_type(a, b);
    return x && compare_nodes(*x, *y, true);
  }
  if (has_identity(type)) {
    if (!corresponds(a, b)) return false;
    if (type.identity == Identity::variable) return true;
  }
  const bool defines = is_open(a) && is_defining();
  if (!defines && (type.fields.holds_nodes || !type.is_flat)) {
    if (!renamed && differ_in_hash(summary_of(a), summary_of(b))) return false;
    if (const std::optional<bool> same = numbers_ ? by_numbers(a, b, renamed) : std::nullopt) return *same;
    if (may_recur || remember_ == Remember::failures) return compare_and_remember(a, b, may_recur);
  }
  return compare_record(type.fields, &a, &b, defines && may_recur);
}

bool Comparer::compare_and_remember(const Node& a, const Node& b, bool may_recur) {
  if (may_recur && unremembered_ != 0) {
    --unremembered_;
    may_recur = false;
  }
  if (const bool* known = may_recur || failed_.contains(&a) ? known_.lookup(key(a, b)) : nullptr) return *known;
  const Mark before = mark();
  if (!compare_record(type_of(a).fields, &a, &b, false)) return conclude(a, b, before, false);
  const Task remember{Op::remember, may_recur, &a, &b, {.mark = before}};
  if (!agenda_.is_behind()) return perform(remember);
  agenda_.defer(remember);
  return true;
}

bool Comparer::compare_pair(const Field* fields, const void* a, const void* b, bool shared) {
  const FieldType& type = fields[0].type;
  const void* left[] = {at(a, fields[0]), at(a, fields[1])};
  const void* right[] = {at(b, fields[0]), at(b, fields[1])};
  if (type.kind == Kind::ref && !node_at(left[0]) && !node_at(left[1])) return !node_at(right[0]) && !node_at(right[1]);
  const std::uint64_t first = sort_key(Side::left, type, left[0]);
  if (first == sort_key(Side::left, type, left[1]))
    return defer_choice({&type, {}, {left[0], left[1]}, {right[0], right[1]}});
  if (first != sort_key(Side::right, type, right[0])) std::swap(right[0], right[1]);
  return compare(type, left[0], right[0], shared) && compare(type, left[1], right[1], shared);
}

bool Comparer::compare_multiset(const FieldType& type, const void* a, const void* b, bool shared) {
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
  const FieldType& element = element_type(type);
  bool is_refined = false;
  const auto refine = [&](Run left_run, Run right_run) {
    if (left_run.size() <= longest_unrefined_tie) return true;
    for (auto& [key, value] : left_run) key = hash_combine(key, exact_key(Side::left, element, value));
    for (auto& [key, value] : right_run) key = hash_combine(key, exact_key(Side::right, element, value));
    is_refined = true;
    return true;
  };
  shared = shared || type.contents(a).is_shared || type.contents(b).is_shared;
  const auto pair_up = [&](Run left_run, Run right_run) {
    if (left_run.size() == 1) return compare(element, left_run[0].second, right_run[0].second, shared);
    Choice choice{&element, {}, {}, {}};
    for (const auto& [key, value] : left_run) choice.left.push_back(value);
    for (const auto& [key, value] : right_run) choice.right.push_back(value);
    return defer_choice(std::move(choice));
  };
  // Every key comes before any comparison, which may leave a scope open until its tasks are done.
  return sort_alike(left, right) && all_runs(left, right, refine) && (!is_refined || sort_alike(left, right)) &&
         all_runs(left, right, pair_up);
}

}  // namespace congru::detail
