#include "structure/scopes/variable_sets.hpp"

#include <congru/reflect/fold.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {
namespace {

using Trie = VariableSets::Trie;

std::uint64_t both(VariableSets::Id a, VariableSets::Id b) { return std::uint64_t{a} << 32U | b; }

bool covers(const Trie& outer, std::uint32_t index) { return std::uint64_t{outer.prefix ^ index} >> outer.level == 0; }

bool is_in_high(const Trie& outer, std::uint32_t index) { return (index >> (outer.level - 1) & 1U) != 0; }

}  // namespace

VariableSets::Id VariableSets::only(const Node& variable) {
  if (is_of_interest_ && !is_of_interest_(variable)) return empty;
  const std::uint32_t index = indices_.get_or_set(&variable, static_cast<std::uint32_t>(variables_.size()));
  if (index == variables_.size()) {
    variables_.push_back(&variable);
    tries_.push_back({index, 0, empty, empty, hash_value(&variable)});
    leaves_.push_back(static_cast<Id>(tries_.size()));
  }
  return leaves_[index];
}

VariableSets::Id VariableSets::branch(Id low, Id high, Id a, Id b) {
  if (low == empty || high == empty) return low + high;
  for (const Id known : {a, b}) {
    if (known != empty && (*this)[known].low == low && (*this)[known].high == high) return known;
  }
  const std::uint32_t prefix = (*this)[low].prefix;
  const auto level = static_cast<std::uint32_t>(std::bit_width(prefix ^ (*this)[high].prefix));
  tries_.push_back({prefix, level, low, high, hash(low) + hash(high)});
  return static_cast<Id>(tries_.size());
}

// Only where both sides branch can the work be more than one path, so only that is remembered.
VariableSets::Id VariableSets::unite(Id a, Id b) {
  if (a == b || a == empty || b == empty) return a == empty ? b : a;
  if ((*this)[a].level < (*this)[b].level) std::swap(a, b);
  const Trie x = (*this)[a];
  const Trie y = (*this)[b];
  if (!covers(x, y.prefix)) return x.prefix < y.prefix ? branch(a, b) : branch(b, a);
  if (x.level != y.level)
    return is_in_high(x, y.prefix) ? branch(x.low, unite(x.high, b), a) : branch(unite(x.low, b), x.high, a);
  if (const Id* known = unions_.lookup(both(a, b))) return *known;
  return unions_.get_or_set(both(a, b), branch(unite(x.low, y.low), unite(x.high, y.high), a, b));
}

VariableSets::Id VariableSets::subtract(Id a, Id b) {
  if (a == b || a == empty || b == empty) return a == b ? empty : a;
  const Trie x = (*this)[a];
  const Trie y = (*this)[b];
  if (!(x.level < y.level ? covers(y, x.prefix) : covers(x, y.prefix))) return a;
  if (x.level < y.level) return subtract(a, is_in_high(y, x.prefix) ? y.high : y.low);
  if (x.level > y.level)
    return is_in_high(x, y.prefix) ? branch(x.low, subtract(x.high, b), a) : branch(subtract(x.low, b), x.high, a);
  if (const Id* known = differences_.lookup(both(a, b))) return *known;
  return differences_.get_or_set(both(a, b), branch(subtract(x.low, y.low), subtract(x.high, y.high), a));
}

bool VariableSets::contains(Id set, const Node& variable) const {
  const std::uint32_t* index = index_of(variable);
  while (index && set != empty && covers((*this)[set], *index)) {
    const Trie& trie = (*this)[set];
    if (trie.level == 0) return true;
    set = is_in_high(trie, *index) ? trie.high : trie.low;
  }
  return false;
}

bool VariableSets::any_of(Id set, FunctionRef<bool(const Node&)> test) const {
  if (set == empty) return false;
  const Trie& trie = (*this)[set];
  return trie.level == 0 ? test(variable(trie.prefix)) : any_of(trie.low, test) || any_of(trie.high, test);
}

VariableSets::Uses VariableSets::of_parent(const Node& node, std::span<const Uses> children) {
  Uses uses;
  std::vector<Id> outside;  // For each open scope, what was defined before it.
  auto child = children.begin();
  const auto add = [&](const Step& step, Uses inner) {
    if (step.is == Step::Is::ignored_child && reach_ == Reach::compared) return;
    if (step.is == Step::Is::child && reach_ == Reach::compared && is_variable(step.node()))
      inner = {only(step.node())};
    if (step.is == Step::Is::definition) inner = {subtract(inner.free, only(step.node())), only(step.node())};
    uses.free = unite(uses.free, subtract(inner.free, uses.defined));
    if (step.is != Step::Is::ignored_child) uses.defined = unite(uses.defined, inner.defined);
  };
  each_step(node, [&](const Step& step) {
    if (step.child.node) return add(step, *child++);
    if (step.is == Step::Is::open_scope) outside.push_back(uses.defined);
    if (step.is_recursive()) {
      for (const Step& definition : forward_definitions(step)) add(definition, *known_.lookup(&definition.node()));
    }
    if (step.is == Step::Is::close_scope) {
      uses.defined = outside.back();
      outside.pop_back();
    }
  });
  if (is_variable(node)) uses.free = unite(uses.free, only(node));
  return uses;
}

VariableSets::Id VariableSets::of(const Node& node) {
  // Any node may be asked about later, so even those that are not shared are remembered.
  const auto known = [&](const Node& inner) -> std::optional<Uses> {
    if (summary_of(inner).newest_variable == 0) return Uses();
    const Uses* uses = known_.lookup(&inner);
    return uses ? std::optional(*uses) : std::nullopt;
  };
  const auto combine = [&](const Node& inner, std::span<Uses> children) {
    return known_.get_or_set(&inner, of_parent(inner, children));
  };
  const std::optional<Uses> at_once = known(node);
  const Uses uses = at_once ? *at_once : folder<Uses, Remembers::nothing>(known, combine).run(node);
  return unite(uses.free, uses.defined);
}

VariableSets::Id VariableSets::bound_in(const Node& node) {
  const auto known = [&](const Node& inner) -> std::optional<Id> {
    if (summary_of(inner).height == 0 && !is_open(inner)) return empty;
    const Id* set = known_bound_.lookup(&inner);
    return set ? std::optional(*set) : std::nullopt;
  };
  const auto combine = [&](const Node& inner, std::span<Id> children) {
    Id set = empty;
    for (const Id child : children) set = unite(set, child);
    each_step(inner, [&](const Step& step) {
      if (step.is == Step::Is::definition) set = unite(set, only(step.node()));
    });
    return known_bound_.get_or_set(&inner, set);
  };
  return folder<Id, Remembers::nothing>(known, combine).run(node);
}

}  // namespace congru::detail
