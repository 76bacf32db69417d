#include <algorithm>
#include <congru/graph/model.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/numbering.hpp>
#include <ranges>

#include "graph/dataflow.hpp"
#include "graph/operation.hpp"

namespace congru::graph {
namespace {

/// For each vertex, whether an output of the main graph may depend on its elements. A call reads its whole body.
std::vector<bool> find_read(const Dataflow& flow, Index main) {
  std::vector<bool> is_read(flow.size());
  for (Index vertex = flow.size(); vertex-- > 0;) {
    const bool is_graph = flow[vertex].is == Is::graph;
    if (is_graph && vertex >= main) is_read[vertex] = true;
    if (!is_read[vertex] || (flow[vertex].is == Is::op && reads_only_shapes(flow[vertex].op().op->name))) continue;
    const bool takes_a_type = flow[vertex].is == Is::op && flow[vertex].op().is("CastLike");
    for (const Edge edge :
         (is_graph ? flow.operands(vertex) : flow.edges(vertex)) | std::views::take(takes_a_type ? 1 : none)) {
      if (edge.vertex != none) is_read[edge.vertex] = true;
    }
  }
  return is_read;
}

bool is_node(const Dataflow::Vertex& vertex) {
  if (vertex.is == Is::op) return vertex.op().op->dialect->name != holder_domain;
  return vertex.is == Is::constant && vertex.constant().origin && vertex.constant().origin->is_constant_node;
}

/// Returns the vertex of the main graph.
Index add_program(Dataflow& flow, const Program& program) {
  const Index main = flow.add(*program.graph);
  for (const auto& [op, function] : program.functions) flow.add(*function->body);
  return main;
}

class Describer {
 public:
  explicit Describer(Model& model) : model_(model), is_read_(find_read(flow_, add_program(flow_, *model.program))) {}

  void describe() {
    for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
      if (flow_[vertex].is == Is::constant) add_constant(vertex);
      if (flow_[vertex].is == Is::op) add_operation(vertex);
      if (flow_[vertex].is != Is::graph) continue;
      for (const Edge root : flow_.others(vertex)) {
        if (!flow_.name_of(root).empty()) model_.unused.emplace_back(flow_.name_of(root));
      }
    }
  }

 private:
  void add_weight(Index vertex, const Ref<>& part) {
    if (const auto* sparse = part.as<SparseAttr>()) {
      for (const Ref<Attr>& tensor : {sparse->values, sparse->indices}) add_tensor(vertex, tensor);
    } else if (part.as<Attr>()) {
      add_tensor(vertex, cast<Attr>(part));
    }
  }

  void add_tensor(Index vertex, const Ref<Attr>& tensor) {
    const std::optional<TensorType> type = tensor_type(tensor);
    const auto* opaque = tensor.as<OpaqueAttr>();
    if (!type && !(opaque && opaque->description.view().starts_with("tensor"))) return;
    weight_of_.set(vertex, model_.weights.size());
    model_.weights.push_back({std::string(flow_.name_of({vertex})), tensors_.representative(tensor),
                              type ? raw_size(*type) : opaque->data.size(), is_read_[vertex]});
  }

  void count(const String& kind) { model_.operator_counts.set(kind, model_.operator_counts.get(kind).value_or(0) + 1); }

  void add_constant(Index vertex) {
    add_weight(vertex, flow_[vertex].constant().value);
    if (is_node(flow_[vertex])) count("Constant");
  }

  void add_operation(Index vertex) {
    const Op& op = flow_[vertex].op();
    for (const auto& [name, value] : op.attributes) {
      for (const Ref<>& part : parts_of_attribute(value)) add_weight(vertex, part);
    }
    if (is_node(flow_[vertex])) count(to_string(*op.op));
    if (!op.is("Identity") || op.inputs.size() != 1 || !is_read_[vertex]) return;
    if (const std::optional<std::size_t> weight = weight_of_.get(flow_.operands(vertex)[0].vertex)) {
      weight_of_.set(vertex, *weight);
      model_.aliases.set(flow_.name_of({vertex}), *weight);
    }
  }

  Model& model_;
  Dataflow flow_;

  std::vector<bool> is_read_;
  StructuralSet<Ref<Attr>> tensors_;
  Map<Index, std::size_t> weight_of_;
};

}  // namespace

std::size_t count_repeats(const Program& program) {
  Dataflow flow;
  add_program(flow, program);
  TermNumbering numbering;
  Set<std::size_t> seen;
  std::size_t repeats = 0;
  for (const bool of_nodes : {false, true}) {
    for (Index vertex = 0; vertex < flow.size(); ++vertex) {
      if (is_node(flow[vertex]) != of_nodes || flow[vertex].is == Is::graph) continue;
      if (!seen.insert(numbering.number(*flow[vertex].node)) && of_nodes) ++repeats;
    }
  }
  return repeats;
}

Model described(Model model) {
  if (model.program == model.program_as_read || !model.program) return model;
  model.program_as_read = model.program;
  model.weights.clear();
  model.operator_counts = {};
  model.repeated_nodes.reset();
  model.unused.clear();
  model.aliases = {};
  Describer(model).describe();
  return model;
}

}  // namespace congru::graph
