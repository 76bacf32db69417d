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

class Describer {
 public:
  explicit Describer(Model& model) : model_(model), main_(flow_.add(*model.program->graph)) {
    for (const auto& [op, function] : model.program->functions) flow_.add(*function->body);
    is_read_ = find_read(flow_, main_);
  }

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

  void count(const String& kind, const Term& term) {
    model_.operator_counts.set(kind, model_.operator_counts.get(kind).value_or(0) + 1);
    if (!numbers_.insert(numbering_.number(term))) ++model_.repeated_nodes;
  }

  void add_constant(Index vertex) {
    const Constant& constant = flow_[vertex].constant();
    add_weight(vertex, constant.value);
    constant.origin&& constant.origin->is_constant_node ? count("Constant", constant)
                                                        : void(numbers_.insert(numbering_.number(constant)));
  }

  void add_operation(Index vertex) {
    const Op& op = flow_[vertex].op();
    for (const auto& [name, value] : op.attributes) {
      for (const Ref<>& part : parts_of_attribute(value)) add_weight(vertex, part);
    }
    if (op.op->dialect->name != holder_domain) count(to_string(*op.op), op);
    if (!op.is("Identity") || op.inputs.size() != 1 || !is_read_[vertex]) return;
    if (const std::optional<std::size_t> weight = weight_of_.get(flow_.operands(vertex)[0].vertex)) {
      weight_of_.set(vertex, *weight);
      model_.aliases.set(flow_.name_of({vertex}), *weight);
    }
  }

  Model& model_;
  Dataflow flow_;
  Index main_;
  std::vector<bool> is_read_;
  StructuralSet<Ref<Attr>> tensors_;
  Map<Index, std::size_t> weight_of_;
  TermNumbering numbering_;
  Set<std::size_t> numbers_;
};

}  // namespace

Model described(Model model) {
  if (model.program == model.program_as_read || !model.program) return model;
  model.program_as_read = model.program;
  model.weights.clear();
  model.operator_counts = {};
  model.repeated_nodes = 0;
  model.unused.clear();
  model.aliases = {};
  Describer(model).describe();
  return model;
}

}  // namespace congru::graph
