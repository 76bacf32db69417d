#include <congru/containers/set.hpp>
#include <congru/formats/read.hpp>

#include "formats/onnx/lift.hpp"
#include "formats/weights.hpp"

namespace congru::formats {
namespace {

using namespace onnx;

void add_weights(graph::Model& model, const Source& source, const Tensors& tensors, const Lifted& lifted) {
  std::vector<bool> has_tensor(source.definitions.size());
  for (std::size_t i = 0; i < tensors.list.size(); ++i) {
    const Index definition = source.tensors[i].definition;
    has_tensor[definition] = true;
    const std::string_view name = source.name_of(source.definitions[definition]);
    model.weights.push_back({std::string(name), tensors.list[i].value, tensors.list[i].size});
  }
  // A Constant node may also give its tensor as plain numbers.
  for (std::size_t i = 0; i < has_tensor.size(); ++i) {
    const auto* constant = has_tensor[i] ? nullptr : lifted.definitions[i].term.as<graph::Constant>();
    if (const std::optional<TensorType> type = constant ? graph::tensor_type(constant->value) : std::nullopt) {
      model.weights.push_back({std::string(source.name_of(source.definitions[i])), constant->value, type->byte_size()});
    }
  }
}

void count_nodes(graph::Model& model, const Source& source, const Lifted& lifted) {
  std::vector<std::size_t> counts(source.operators.size());
  Set<const Node*> seen;
  for (std::size_t i = 0; i < source.definitions.size(); ++i) {
    const Definition& definition = source.definitions[i];
    if (definition.kind == Definition::Kind::holder) continue;
    const bool is_new = seen.insert(lifted.definitions[i].term.get());
    if (std::ranges::none_of(definition.outputs.of(source.declarations), &Declaration::is_read)) {
      model.unused.emplace_back(source.name_of(definition));
      model.unread.push_back(lifted.definitions[i].term);
    }
    if (definition.kind != Definition::Kind::node) continue;
    ++counts[definition.subject];
    if (!is_new) ++model.repeated_nodes;
  }
  for (Index op = 0; op < counts.size(); ++op) {
    const String name = source.operator_text(op);
    if (counts[op] != 0) model.operator_counts.set(name, model.operator_counts.get(name).value_or(0) + counts[op]);
  }
}

}  // namespace

graph::Model read_onnx(Context& context, const fs::path& path, const ReadOptions& options) {
  const Source source(path);
  Tensors tensors;
  Lifted lifted;
  reading_protobuf(source.file, [&] {
    tensors = read_tensors(context, source, options);
    lifted = lift(context, source, tensors, {.structure_only = options.structure_only});
  });

  graph::Model model;
  model.program = lifted.program;
  for (std::size_t i = 0; i < lifted.values.size(); ++i) {
    source.file.glance_at(source.declarations[i].name);
    if (lifted.values[i] && !model.names.contains(lifted.values[i]))
      model.names.set(lifted.values[i], source.declarations[i].name);
  }
  for (const Port& input : source.scopes[Source::main_scope].inputs) {
    const Declaration& declaration = source.declarations[input.index];
    if (!declaration.is_read) model.unused.emplace_back(declaration.name);
  }
  add_weights(model, source, tensors, lifted);
  count_nodes(model, source, lifted);

  tensors.files.push_back(source.file);
  record_files(model, std::move(tensors.files));
  return model;
}

}  // namespace congru::formats
