#include "passes/lineage.hpp"

#include <congru/core/stack.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {
namespace {

using NodePairs = Stack<std::pair<const Node*, const Node*>, 8>;

/// Children that are not one object go on the list.
bool has_same_values(const FieldType& type, const void* a, const void* b, NodePairs& children) {
  if (is_leaf(type.kind)) return same_leaf(type, a, b);
  if (type.kind == Kind::ref) {
    if (node_at(a) && node_at(b) && node_at(a) != node_at(b)) children.push({node_at(a), node_at(b)});
    return !node_at(a) == !node_at(b);
  }
  if (type.contents && type.count(a) != type.count(b)) return false;
  Stack<const void*, 8> others;
  each_part(type, b, [&](const FieldType& /*part*/, const void* value) { others.push(value); });
  std::size_t next = 0;
  bool is_same = true;
  each_part(type, a, [&](const FieldType& part, const void* value) {
    is_same = is_same && has_same_values(part, value, others[next++], children);
  });
  return is_same;
}

/// The same for nodes with the same parts, even if each has children of its own.
std::uint64_t shape_of(const Node& node) {
  const Summary& summary = summary_of(node);
  const std::uint64_t wiring = summary.height == 0 && !is_variable(node) ? summary.known_hash() : 0;
  const bool has_own_hash = type_of(node).identity == Identity::distinct;
  const std::uint64_t shape = has_own_hash ? 0 : hash_combine(summary.blind_hash, wiring);
  return is_variable(node) ? shape : hash_combine(shape, summary.newest_variable);
}

std::uint64_t hash_of_addresses(const Node& node) {
  std::uint64_t hash = 1;
  each_child(node, [&](Child child) { hash = hash_combine(hash, std::bit_cast<std::uintptr_t>(child.node)); });
  return hash;
}

}  // namespace

bool has_same_parts(const Node& a, const Node& b) {
  NodePairs pending;
  Seen<std::pair<const Node*, const Node*>> seen;
  if (&type_of(a) != &type_of(b) || !has_same_values(type_of(a).fields, &a, &b, pending)) return false;
  while (!pending.empty()) {
    const auto [first, second] = pending.back();
    pending.pop();
    if (&type_of(*first) != &type_of(*second) || has_identity(type_of(*first))) return false;
    if (shape_of(*first) != shape_of(*second)) return false;
    if (seen.insert({first, second}) && !has_same_values(type_of(*first).fields, first, second, pending)) return false;
  }
  return true;
}

Ref<> Lineage::first_like(const Node& original, const Ref<>& result) {
  // Results that differ only in their bound variables can have one shape, and then their children tell them apart.
  for (const auto key_of : {shape_of, hash_of_addresses}) {
    const Ref<>& first = results_.get_or_set({&original, key_of(*result)}, result);
    if (first == result || has_same_parts(*first, *result)) return first;
  }
  return result;
}

const Node& Lineage::origin_of(const Node& node) { return *descents_.get_or_set(&node, {ref_to(node), &node}).origin; }

Ref<> Lineage::unique(const Node& original, Ref<> result) {
  if (!is_comparing_) {
    listed_.emplace_back(&original, result);
    return result;
  }
  result = first_like(original, result);
  (void)descents_.get_or_set(result.get(), {result, &origin_of(original)});
  return result;
}

void Lineage::start_comparing() {
  is_comparing_ = true;
  for (const auto& [original, result] : listed_) (void)unique(*original, result);
  listed_.clear();
}

Ref<> Lineage::renamed(const Node& node, std::span<Ref<>> children) {
  Ref<> rebuilt = rebuilt_with(node, children);
  if (!rebuilt) return nullptr;
  start_comparing();
  const Node& origin = origin_of(node);
  if (has_same_parts(*rebuilt, origin)) return ref_to(origin);
  if (&node != &origin) (void)first_like(origin, ref_to(node));
  return unique(origin, std::move(rebuilt));
}

}  // namespace congru::detail
