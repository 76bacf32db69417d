// Whether two bindings are equal depends on how the ones before them were paired, so the usual alignment of lists does
// not apply. This one goes from the front, and pairs links for as long as they are equal. At a mismatch it tries a few
// offsets between the two sides, pairs the next links on each for a trial, and takes the offset that agrees best.
//
//     a = f(x)   b = g(a)              c = h(b)   d = k(c)
//     a = f(x)   n = new(a)   b = g(n) c = h(b)   d = k(c)
//
// At `b` against `n`, offset 0 agrees in nothing. Offset 1 has `g` alike, and `h` and `k` equal. So `n` is added.
#include "structure/diff/links.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/summary.hpp"

namespace congru::detail {
namespace {

/// Lists the steps of a value, and of the nodes in it that define something for a scope around them. It stops at the
/// last tail. Definitions that a scope of the value has closed are left out.
void add_items(AnyView value, std::span<const Tail> tails, Link& link, std::size_t most_entered = ~std::size_t{0}) {
  struct Pending {
    Step step;
    bool is_tail;
  };
  std::vector<Pending> pending;
  const auto schedule = [&](AnyView part, bool has_tail) {
    const auto first = std::ssize(pending);
    each_step(part, [&](const Step& step) {
      if (step.is != Step::Is::ignored_child && step.is != Step::Is::operand) pending.push_back({step, false});
    });
    std::reverse(pending.begin() + first, pending.end());
    if (has_tail)
      std::ranges::find(pending.begin() + first, pending.end(), Step::Is::child, [](const Pending& p) {
        return p.step.is;
      })->is_tail = true;
  };
  std::vector<std::size_t> scopes;  // Where each open one began among the items.
  for (schedule(value, !tails.empty()); !pending.empty();) {
    const auto [step, is_tail] = pending.back();
    pending.pop_back();
    if (is_tail) {
      tails = tails.subspan(1);
      if (tails.empty()) return;
      schedule(fields_of(step.node()), true);
    } else if (step.is == Step::Is::open_scope) {
      scopes.push_back(link.items.size());
    } else if (step.is == Step::Is::close_scope) {
      link.items.resize(scopes.back());
      scopes.pop_back();
    } else if (step.is == Step::Is::child && is_open(step.node())) {
      if (most_entered-- == 0) return;
      schedule(fields_of(step.node()), false);
    } else if (step.child.node) {
      link.items.push_back({step.child.node, step.is == Step::Is::definition});
    }
  }
}

/// The last handle that counts, unless it is commutative or a definition.
std::optional<Tail> last_handle(const Node& node) {
  Tail tail{&node, {}};
  for (const FieldType* type = &type_of(node).fields; type->kind != Kind::ref;) {
    if (type->kind == Kind::list && type->count(tail.handle) != 0) {
      const std::size_t last = type->count(tail.handle) - 1;
      tail.path.push_back(fmt::format("[{}]", last));
      tail.handle = element_at(*type, type->data(tail.handle), last);
      type = &element_type(*type);
      continue;
    }
    const auto last = std::find_if(type->groups.rbegin(), type->groups.rend(), [&](FieldGroup group) {
      return group.is != FieldGroup::Is::ignored && group.is != FieldGroup::Is::close_scope &&
             group.is != FieldGroup::Is::open_scope && type->parts[group.part].type.holds_nodes;
    });
    if (last == type->groups.rend() || last->is != FieldGroup::Is::field) return std::nullopt;
    const Field& field = type->parts[last->part];
    tail.path.push_back(field.name.empty() ? fmt::format("[{}]", last->part) : field.name);
    tail.handle = at(tail.handle, field);
    type = &field.type;
  }
  return node_at(tail.handle) ? std::optional(std::move(tail)) : std::nullopt;
}

/// Down to the next level, if that is near.
std::vector<Tail> tails_below(const Node& level) {
  constexpr std::size_t most = 4;  // Enough for what stands between two levels, such as a sequence of statements.
  std::vector<Tail> tails;
  for (const Node* node = &level; tails.size() < most && !has_identity(type_of(*node));) {
    std::optional<Tail> tail = last_handle(*node);
    if (!tail) break;
    node = node_at(tails.emplace_back(*std::move(tail)).handle);
    if (type_of(*node).fields.has_scope) break;
  }
  return tails;
}

class Aligner {
 public:
  Aligner(std::span<const Link> left, std::span<const Link> right, Comparer& comparer)
      : left_(left), right_(right), comparer_(comparer) {}

  std::vector<Anchor> run() && {
    const std::size_t depth = comparer_.depth();
    std::vector<Anchor> anchors;
    for (std::size_t i = 0, j = 0; i < left_.size() && j < right_.size(); anchors.emplace_back(i++, j++)) {
      const std::size_t before = comparer_.depth();
      if (pair(left_[i], right_[j]) == 1) continue;
      comparer_.restore(before);
      const std::ptrdiff_t offset = best_offset(i, j);
      for (std::ptrdiff_t n = offset; n < 0; ++n) pair_definitions(left_[i++].items, {}, comparer_);
      for (std::ptrdiff_t n = offset; n > 0; --n) pair_definitions({}, right_[j++].items, comparer_);
      pair(left_[i], right_[j]);
    }
    comparer_.restore(depth);
    return anchors;
  }

 private:
  static constexpr std::size_t trial_length = 6;
  using Positions = std::vector<std::pair<std::uint64_t, std::size_t>>;

  /// Pairs their definitions. Returns 1 if they are equal, a quarter if only their variables differ, and otherwise 0.
  double pair(const Link& a, const Link& b) {
    const auto same_shape = [](Link::Item x, Link::Item y) {
      return x.is_definition == y.is_definition && summary_of(*x.node).blind_hash == summary_of(*y.node).blind_hash;
    };
    const auto [left_end, right_end] = std::ranges::mismatch(a.items, b.items, same_shape);
    const auto defines = [](Link::Item item) { return item.is_definition; };
    const bool same_layout = std::ranges::equal(a.items, b.items, {}, defines, defines);
    // A level is still the same one if other statements follow its own.
    const bool starts_alike = a.head != 0 && a.head == b.head && !std::all_of(a.items.begin(), left_end, defines) &&
                              std::none_of(left_end, a.items.end(), defines) &&
                              std::none_of(right_end, b.items.end(), defines);
    const bool is_whole = a.shape == b.shape && same_layout;
    const std::size_t common = is_whole ? a.items.size() : static_cast<std::size_t>(left_end - a.items.begin());
    if (!is_whole && !starts_alike) {
      pair_definitions(a.items, b.items, comparer_);
      return 0;
    }
    bool is_equal = true;
    for (std::size_t i = 0; i < common; ++i) {
      if (a.items[i].is_definition) {
        comparer_.define(a.items[i].node, b.items[i].node);
      } else {
        is_equal = is_equal && comparer_.equal(*a.items[i].node, *b.items[i].node);
      }
    }
    return is_equal ? 1 : 0.25;
  }

  /// Nearer links weigh more, so that a change is not mistaken for an insertion that comes soon after it.
  double agreement(Anchor here, Anchor shifted, std::size_t delay) {
    const std::size_t depth = comparer_.depth();
    double total = 0;
    for (std::size_t n = 0; n < trial_length; ++n) {
      const Anchor start = n < delay ? here : shifted;
      const std::size_t i = start.first + n;
      const std::size_t j = start.second + n;
      const bool have_ended = i >= left_.size() && j >= right_.size();
      if (!have_ended && (i >= left_.size() || j >= right_.size())) break;
      total += std::pow(0.7, n) * (have_ended ? 1 : pair(left_[i], right_[j]));
    }
    comparer_.restore(depth);
    return total;
  }

  /// How far it is from `start` to the next link of that shape, or 0.
  static std::ptrdiff_t distance_to(std::uint64_t shape, std::span<const Link> links, Positions& positions,
                                    std::size_t start) {
    if (positions.empty()) {
      for (const Link& link : links) positions.emplace_back(link.shape, positions.size());
      std::ranges::sort(positions);
    }
    const auto found = std::ranges::lower_bound(positions, std::pair(shape, start + 1));
    return found == positions.end() || found->first != shape ? 0 : static_cast<std::ptrdiff_t>(found->second - start);
  }

  /// How many links to pass over on the right, or if it is negative, on the left.
  std::ptrdiff_t best_offset(std::size_t i, std::size_t j) {
    const auto left_over = static_cast<std::ptrdiff_t>(left_.size() - i);
    const auto right_over = static_cast<std::ptrdiff_t>(right_.size() - j);
    const std::ptrdiff_t surplus = right_over - left_over;
    std::vector<std::ptrdiff_t> offsets{0, surplus, 1, -1, 2, -2, 3, -3};
    for (std::size_t n = 0; n < 2 && i + n < left_.size() && j + n < right_.size(); ++n) {
      offsets.push_back(distance_to(left_[i + n].shape, right_, right_positions_, j + n));
      offsets.push_back(-distance_to(right_[j + n].shape, left_, left_positions_, i + n));
    }
    std::pair<double, std::ptrdiff_t> best{-1, 0};
    for (auto offset = offsets.begin(); offset != offsets.end(); ++offset) {
      if (*offset >= right_over || -*offset >= left_over || std::find(offsets.begin(), offset, *offset) != offset)
        continue;
      // An offset that the lengths do not call for must be paid back later.
      const std::ptrdiff_t detour = std::abs(*offset) + std::abs(surplus - *offset) - std::abs(surplus);
      const double cost = 0.2 * std::log2(1 + detour);
      const std::size_t x = i + static_cast<std::size_t>(std::max(-*offset, 0L));
      const std::size_t y = j + static_cast<std::size_t>(std::max(*offset, 0L));
      // These two may be one link that has changed, with the insertion soon after it.
      for (const std::size_t delay : {2U, 1U, 0U}) {
        const double score = agreement({i, j}, {x, y}, delay) - cost;
        if (score > best.first) best = {score, delay == 0 ? *offset : 0};
        if (*offset == 0) break;
      }
    }
    return best.second;
  }

  std::span<const Link> left_;
  std::span<const Link> right_;
  Comparer& comparer_;
  Positions left_positions_;
  Positions right_positions_;
};

}  // namespace

Link link_of_element(AnyView element, std::size_t most_entered) {
  Link link{.shape = summarize(*element.type, element.data).blind_hash};
  add_items(element, {}, link, most_entered);
  return link;
}

Link link_of_level(const Node& level, std::span<const Tail> tails) {
  Link link;
  add_items(fields_of(level), tails, link);
  std::size_t count = 0;
  each_child(level, [&](Child /*child*/) { ++count; });
  link.shape = link.head = hash_with(level, std::vector<std::uint64_t>(count + 1));
  // A sum, since the items may be commutative.
  for (const Link::Item& item : link.items) link.shape += summary_of(*item.node).blind_hash;
  return link;
}

std::vector<Row> align_definitions(std::span<const Step> left, std::span<const Step> right) {
  Memo<std::pair<const FieldType*, const void*>, std::uint64_t> shapes;  // A record may define many variables.
  const auto shapes_of = [&](std::span<const Step> definitions) {
    std::vector<std::uint64_t> keys;
    for (const Step& definition : definitions) {
      const auto [shape, is_new] = shapes.enter({definition.type, definition.value});
      if (is_new) shape = summarize(*definition.type, definition.value).blind_hash;
      keys.push_back(shape);
    }
    return keys;
  };
  std::vector<std::uint64_t> left_keys = shapes_of(left);
  std::vector<std::uint64_t> right_keys = shapes_of(right);
  // A pass keeps most variables, and then their identity says more than a shape. Equal scopes must pair by position.
  if (left_keys != right_keys) {
    Memo<const Node*, std::size_t> on_left;
    for (std::size_t i = 0; i < left.size(); ++i) on_left[&left[i].node()] = i;
    for (std::size_t j = 0; j < right.size(); ++j) {
      if (const std::size_t* i = on_left.lookup(&right[j].node())) left_keys[*i] = right_keys[j] = j;
    }
  }
  const auto any = [](std::size_t, std::size_t) { return true; };
  return align(left_keys, right_keys, any, any);
}

void pair_definitions(std::span<const Link::Item> left, std::span<const Link::Item> right, Comparer& comparer) {
  const auto take_next = [](std::span<const Link::Item>& items) -> const Node* {
    const auto found = std::ranges::find_if(items, &Link::Item::is_definition);
    const bool has_ended = found == items.end();
    items = {has_ended ? found : found + 1, items.end()};
    return has_ended ? nullptr : found->node;
  };
  while (true) {
    const Node* a = take_next(left);
    const Node* b = take_next(right);
    if (!a && !b) return;
    comparer.define(a, b);
  }
}

bool is_level(const Node& node) {
  const NodeType& type = type_of(node);
  if (!type.fields.has_scope || is_open(node) || type.identity != Identity::structural) return false;
  std::size_t scopes = 0;
  bool ends_in_scope = false;
  each_step(node, [&](const Step& step) {
    if (step.is == Step::Is::open_scope) ++scopes;
    if (step.is == Step::Is::close_scope) --scopes;
    if (step.is == Step::Is::child) ends_in_scope = scopes != 0;
  });
  return ends_in_scope && last_handle(node);
}

std::vector<Tail> tails_of(const Node& level, const NodeType* type) {
  std::vector<Tail> tails = tails_below(level);
  if (is_level(*node_at(tails.back().handle))) return tails;
  const auto found = std::ranges::find(tails, type, [](const Tail& tail) { return &type_of(*node_at(tail.handle)); });
  tails.erase((found == tails.end() ? tails.begin() : found) + 1, tails.end());
  return tails;
}

std::optional<Tail> tail_to_level(const Node& node) {
  std::optional<Tail> tail = has_identity(type_of(node)) || is_open(node) ? std::nullopt : last_handle(node);
  return tail && is_level(*node_at(tail->handle)) ? tail : std::nullopt;
}

Nest::Nest(const Node& top) {
  for (const Node* level = &top; is_level(*level);) {
    const std::vector<Tail> tails = tails_below(*level);
    levels.push_back(level);
    links.push_back(link_of_level(*level, tails));
    level = node_at(tails.back().handle);
  }
}

std::vector<Anchor> align_links(std::span<const Link> left, std::span<const Link> right, Comparer& comparer) {
  return Aligner(left, right, comparer).run();
}

}  // namespace congru::detail
