#include "formats/onnx/describe.hpp"

#include <algorithm>
#include <congru/containers/set.hpp>

#include "formats/onnx/metadata.hpp"
#include "formats/onnx/reach.hpp"
#include "formats/provenance.hpp"

namespace congru::formats::onnx {
namespace {

/// Returns the names that an Identity gives to a weight.
Map<String, std::size_t> add_weights(graph::Model& model, const Source& source, const Tensors& tensors,
                                     const Lifted& lifted) {
  const std::vector<bool> is_read = find_read_values(source);
  Map<Index, std::size_t> weight_of;
  const auto add = [&](Index definition, Ref<Attr> value, std::size_t bytes) {
    weight_of.set(definition, model.weights.size());
    model.weights.push_back(
        {std::string(source.name_of(source.definitions[definition])), std::move(value), bytes, is_read[definition]});
  };
  for (std::size_t i = 0; i < tensors.list.size(); ++i)
    add(source.tensors[i].definition, tensors.list[i].value, tensors.list[i].size);
  // A Constant node may also give its tensor as plain numbers.
  for (Index i = 0; i < source.definitions.size(); ++i) {
    const auto* constant = lifted.definitions[i].term.as<graph::Constant>();
    if (!constant || weight_of.contains(i)) continue;
    if (const std::optional<TensorType> type = graph::tensor_type(constant->value))
      add(i, constant->value, type->byte_size());
  }
  Map<String, std::size_t> aliases;
  // PyTorch stores equal weights once, and gives the others their names this way.
  for (const Step step : source.order) {
    const Definition* node = step.is_scope ? nullptr : &source.definitions[step.index];
    if (!node || !source.is(*node, "Identity") || node->inputs.size() != 1 || !is_read[step.index]) continue;
    if (const std::optional<std::size_t> weight = weight_of.get(source.producer(source.uses[node->inputs.first]))) {
      weight_of.set(step.index, *weight);
      aliases.set(source.name_of(*node), *weight);
    }
  }
  return aliases;
}

std::uint64_t hash_of_value_info(const Source& source) {
  std::uint64_t hash = 0;
  for (const Scope& scope : source.scopes) {
    for (const Mention& mention : scope.mentions) {
      if (mention.kind == Mention::Kind::value_info)
        hash += hash_value(last_payload(mention.message, value_info_field::type));
    }
  }
  return hash;
}

std::size_t count_repeats(const Source& source, const Lifted& lifted) {
  Set<const Node*> seen;
  std::size_t repeats = 0;
  for (std::size_t i = 0; i < source.definitions.size(); ++i) {
    if (!seen.insert(lifted.definitions[i].first_equal) && source.definitions[i].kind == Definition::Kind::node)
      ++repeats;
  }
  return repeats;
}

void count_nodes(graph::Model& model, const Source& source) {
  std::vector<std::size_t> counts(source.operators.size());

  for (std::size_t i = 0; i < source.definitions.size(); ++i) {
    const Definition& definition = source.definitions[i];
    if (definition.kind == Definition::Kind::holder) continue;

    if (std::ranges::none_of(definition.outputs.of(source.declarations), &Declaration::is_read))
      model.unused.emplace_back(source.name_of(definition));
    if (definition.kind == Definition::Kind::node) ++counts[definition.subject];
  }
  for (Index op = 0; op < counts.size(); ++op) {
    const String name = source.operator_text(op);
    if (counts[op] != 0) model.operator_counts.set(name, model.operator_counts.get(name).value_or(0) + counts[op]);
  }
}

}  // namespace

graph::Model describe(const Source& source, const Tensors& tensors, const Lifted& lifted) {
  graph::Model model;
  model.program = lifted.program;
  model.metadata = read_metadata(source.file.text());
  graph::Provenance& provenance = edit_provenance(model);
  provenance.program = lifted.program;
  provenance.known_twins = tensors.twins;
  provenance.value_info_hash = hash_of_value_info(source);
  for (const Port& input : source.scopes[Source::main_scope].inputs) {
    const Declaration& declaration = source.declarations[input.index];
    if (!declaration.is_read) model.unused.emplace_back(declaration.name);
  }
  provenance.aliases = add_weights(model, source, tensors, lifted);
  count_nodes(model, source);
  model.repeated_nodes = count_repeats(source, lifted);
  return model;
}

}  // namespace congru::formats::onnx
