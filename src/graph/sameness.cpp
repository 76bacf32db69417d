#include "graph/sameness.hpp"

#include <congru/attr/builtin.hpp>
#include <congru/attr/dense.hpp>
#include <congru/containers/groups.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/fingerprint.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

namespace congru::graph {
namespace {

/// Both programs, with one value of each overlooked pair in place of both.
auto evened_out(const std::pair<Ref<Program>, Ref<Program>>& programs,
                const std::vector<std::pair<Value, Value>>& overlooked) {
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

Set<String> names_of_effects(const Model& model) {
  Set<String> names;
  walk(model.program, [&](const Graph& graph) {
    for (const Ref<Term>& term : graph.effects) {
      if (const String* name = model.names.lookup(term)) names.insert(*name);
    }
  });
  return names;
}

}  // namespace

Model with_tensors_of(const Model& other, Model model) {
  Set<Ref<Attr>> objects;
  for (const Weight& weight : other.weights) objects.insert(weight.value);
  StructuralSet<Ref<Attr>> tensors(objects);
  Map<Ref<Attr>, Ref<Attr>> replacements;
  for (Weight& weight : model.weights) {
    Ref<Attr> twin = replacements.get(weight.value).value_or(model.known_twins.get(weight.value).value_or(nullptr));
    if (!objects.contains(twin)) twin = tensors.representative(weight.value);
    if (twin != weight.value) replacements.set(std::exchange(weight.value, twin), twin);
  }
  if (replacements.empty() || !model.program) return model;
  std::tie(model.program, model.names, model.unread) =
      rewrite(std::tuple(model.program, model.names, model.unread),
              [&](const Attr& tensor) { return replacements.get(ref_to(tensor)).value_or(nullptr); });
  return model;
}

bool same_hash(const Ref<Program>& a, const Ref<Program>& b, const std::vector<std::pair<Value, Value>>& overlooked) {
  const auto [first, second] = overlooked.empty() ? std::pair(a, b) : evened_out({a, b}, overlooked);
  StructuralMap<Ref<DenseAttr>, std::int64_t> numbers;
  const auto digest = [&](const Ref<Program>& program) {
    const auto numbered = [&](const DenseAttr& tensor) -> Ref<Attr> {
      return make<IntegerAttr>(DType::i64, numbers.get_or_set(ref_to(tensor), std::ssize(numbers)));
    };
    return fingerprint(rewrite(program, numbered), {}, TensorContents::included, Ties::by_use);
  };
  return digest(first) == digest(second);
}

std::vector<std::string> moved_operations(const Model& a, const Model& b) {
  const Set<String> first = names_of_effects(a);
  const Set<String> second = names_of_effects(b);
  const Set<String> first_names(a.names | std::views::values);
  std::vector<std::string> moved;
  for (const auto& [term, name] : b.names) {
    if (first_names.contains(name) && first.contains(name) != second.contains(name)) moved.push_back(name.str());
  }
  return moved;
}

}  // namespace congru::graph
