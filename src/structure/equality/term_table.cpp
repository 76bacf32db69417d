// Hashing a term with scopes takes a pass over it, which a table can mostly avoid. Such a term waits under a cheaper
// key, until a second one has that too: first its shape, and then, for a deep nest, its free variables too.
#include "structure/equality/term_table.hpp"

namespace congru::detail {

std::uint64_t TermTable::key_of(const Node& term, Sight sight) {
  const Summary& summary = summary_of(term);
  if (sight == Sight::shape) return summary.blind_hash;
  if (sight == Sight::free_variables) return hash_combine(summary.blind_hash, variables_.hash(variables_.of(term)));
  return summary.known_hash() != 0 ? summary.known_hash() : first_hash(term);
}

std::uint32_t TermTable::enter(std::uint32_t number, Sight sight, bool may_repeat) {
  const Node& term = *terms_[number];
  const auto is_repeat_of = [&](std::uint32_t other) { return may_repeat && comparer_.equal(term, *terms_[other]); };
  auto& table = by_key_[static_cast<std::size_t>(sight)];
  const std::uint64_t key = key_of(term, sight) | 1U;
  std::uint32_t other = table.get_or_set(key, number);
  if (sight == Sight::all) {
    while (other != number && !is_repeat_of(other)) other = next_with_hash_.get_or_set(other, number);
    return other;
  }
  if (other == number || (other != none && sight == Sight::free_variables && is_repeat_of(other))) return other;
  const Sight closer = sight == Sight::shape && is_deep_nest(term) ? Sight::free_variables : Sight::all;
  if (other != none) {
    enter(other, closer, false);
    table[key] = none;
  }
  return enter(number, closer, may_repeat);
}

std::uint32_t TermTable::add(const Node& node, Lifetime lifetime) {
  const auto fresh = static_cast<std::uint32_t>(terms_.size());
  const std::size_t remembered = comparer_.remembered();
  terms_.reserve(64);
  terms_.push_back(&node);
  const std::uint32_t number = enter(fresh, summary_of(node).height == 0 ? Sight::all : Sight::shape, true);
  if (number != fresh) terms_.pop_back();
  // What is known of a node is kept by its address.
  const bool is_known = number == fresh || summary_of(node).height != 0 || comparer_.remembered() != remembered;
  if (is_known && lifetime == Lifetime::unknown) hold(node);
  return number;
}

std::uint32_t TermTable::add_alone(const Node& node, Lifetime lifetime) {
  const std::uint32_t number = add(node, lifetime);
  // Children that are one object end a comparison, except inside the scopes of a deep nest.
  if (is_deep_nest(node)) remember(node, number);
  return number;
}

}  // namespace congru::detail
