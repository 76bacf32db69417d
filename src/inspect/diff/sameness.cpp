#include "inspect/diff/sameness.hpp"

#include <congru/attr/dense.hpp>
#include <congru/containers/groups.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/fingerprint.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>
#include <ranges>

#include "formats/provenance.hpp"

namespace congru::graph {
namespace {

/// Both programs, with one value of each overlooked pair in place of both.
auto evened_out(const std::pair<Ref<Program>, Ref<Program>>& programs, const Overlooked& overlooked) {
  Map<Value, std::uint32_t> numbers;
  std::vector<Value> values;
  const auto number = [&](const Value& value) {
    if (!numbers.contains(value)) values.push_back(value);
    return numbers.get_or_set(value, static_cast<std::uint32_t>(numbers.size()));
  };
  Groups groups(2 * overlooked.size());
  Set<Value> lone;
  for (const auto& [a, b] : overlooked) {
    a.is_none() || b.is_none() ? void(lone.insert(a.is_none() ? b : a)) : groups.join(number(a), number(b));
  }
  const auto evened = [&](const Value& value) {
    return numbers.contains(value) ? values[groups.of(number(value))] : value;
  };
  const auto without_repeats = [&](const Array<Ref<Term>>& terms) {
    const auto counts = [&](const Ref<Term>& term) {
      return !term.as<Constant>() || !lone.contains(term.as<Constant>()->value);
    };
    return Array<Ref<Term>>(StructuralSet<Ref<Term>>(terms | std::views::filter(counts)));
  };
  return rewrite(
      programs, [&](const Constant& old) { return make<Constant>(evened(old.value).as<Ref<Attr>>(), old.identity); },
      [&](const Op& old) {
        return modified(old, [&](Op& op) {
          for (const auto& [name, value] : old.attributes) op.attributes.set(name, evened(value));
        });
      },
      [&](const Graph& old) {
        return modified(old, [&](Graph& graph) {
          graph.unused = without_repeats(old.unused);
          graph.effects = without_repeats(old.effects);
        });
      });
}

/// For each operation's name, whether a graph lists it among its effects.
Map<String, bool> effects_by_name(const Program& program) {
  Map<String, bool> is_effect;
  walk(
      ref_to(program), [&](const Op& op) { is_effect.get_or_set(name_of(op), false); },
      [&](const Graph& graph) {
        for (const Ref<Term>& term : graph.effects) is_effect.set(name_of(*term), true);
      });
  is_effect.erase("");
  return is_effect;
}

}  // namespace

SharedTensors::SharedTensors(const Model& first, Model& second) {
  for (const Weight& weight : first.weights) (*this)(weight.value);
  for (const auto& [tensor, twin] : provenance_of(second).known_twins) {
    if (const std::optional<Ref<Attr>> shared = known_.get(twin)) known_.set(tensor, *shared);
  }
  for (Weight& weight : second.weights) weight.value = (*this)(weight.value);
}

Ref<Attr> SharedTensors::operator()(const Ref<Attr>& tensor) {
  const Ref<Attr>* known = known_.lookup(tensor);
  return known ? *known : known_.get_or_set(tensor, distinct_.representative(tensor));
}

bool same_hash(const Ref<Program>& a, const Ref<Program>& b, SharedTensors& shared, const Overlooked& overlooked) {
  auto programs = rewrite(std::pair(a, b), [&](const DenseAttr& tensor) { return shared(ref_to(tensor)); });
  Overlooked pairs = rewrite(overlooked, [&](const DenseAttr& tensor) { return shared(ref_to(tensor)); });
  if (!pairs.empty()) programs = evened_out(programs, pairs);
  Map<const Attr*, std::int64_t> numbers;
  const auto digest = [&](const Ref<Program>& program) {
    const auto numbered = [&](const DenseAttr& tensor) -> Ref<Attr> {
      if (tensor.size() <= 1) return nullptr;  // An operation may depend on it, as a Dropout does on its mode.
      return make<OpaqueAttr>(std::to_string(numbers.get_or_set(&tensor, std::ssize(numbers))));
    };
    return fingerprint(rewrite(program, numbered), {}, TensorContents::included, Ties::by_use);
  };
  return digest(programs.first) == digest(programs.second);
}

std::vector<std::string> moved_operations(const Program& a, const Program& b) {
  const Map<String, bool> first = effects_by_name(a);
  std::vector<std::string> moved;
  for (const auto& [name, is_effect] : effects_by_name(b)) {
    if (first.get(name) == !is_effect) moved.push_back(name.str());
  }
  return moved;
}

}  // namespace congru::graph
