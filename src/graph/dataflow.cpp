#include "graph/dataflow.hpp"

#include <congru/structure/equal.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

const Node& without_result(const Node& node) { return as<Result>(node) ? *as<Result>(node)->op : node; }

/// Appends what a vertex's edges lead to, with null for an omitted one, and describes the vertex.
Dataflow::Vertex list_reads(const Node& node, std::vector<const Node*>& reads) {
  const std::size_t first = reads.size();
  const auto count = [&] { return static_cast<Index>(reads.size() - first); };
  const auto add = [&](const auto& terms) {
    for (const auto& term : terms) reads.push_back(term.get());
  };
  if (const auto* op = as<Op>(node)) {
    if (op->left) reads.insert(reads.end(), {op->left.get(), op->right.get()});
    add(op->inputs);
    const Index operands = count();
    each_subgraph(*op, [&](const String& /*name*/, const Graph& graph) { reads.push_back(&graph); });
    return {&node, 0, operands, count(), Is::op};
  }
  const auto* graph = as<Graph>(node);
  if (as<Constant>(node)) return {&node, 0, 0, 0, Is::constant};
  if (as<Input>(node) || as<Unbound>(node)) return {&node, 0, 0, 0, as<Input>(node) ? Is::input : Is::unbound};
  if (!graph) throw Error("the graph holds a " + type_of(node).name + ", which is no node of the graph IR");
  add(graph->inputs);
  add(graph->defaults);
  reads.resize(first + 2 * graph->inputs.size());
  add(graph->outputs);
  const Index operands = count();
  add(graph->unused);
  add(graph->spare);
  return {&node, 0, operands, count(), Is::graph};
}

}  // namespace

Index Dataflow::add(const Graph& graph) {
  struct Open {
    Vertex vertex;
    Index done = 0;
  };
  std::vector<const Node*> reads;
  std::vector<Edge> found;
  std::vector<Open> open{{list_reads(graph, reads)}};
  while (true) {
    auto& [vertex, done] = open.back();
    const auto next_read = [&](const Open& reader) { return reads[reads.size() - reader.vertex.edges + reader.done]; };
    Index index = none;
    if (done < vertex.edges) {
      const Node* read = next_read(open.back());
      if (read) index = find(*read);
      if (read && index == none) {
        open.push_back({list_reads(without_result(*read), reads)});
        continue;
      }
    } else {
      index = vertex.is == Is::op && vertex.op().identity ? same_effect(vertex.op()) : none;
      if (index == none) {
        index = size();
        vertex.first_edge = static_cast<Index>(edges_.size());
        edges_.insert(edges_.end(), found.end() - vertex.edges, found.end());
        vertices_.push_back(vertex);
      }
      vertex_of_.set(vertex.node, index);
      found.resize(found.size() - vertex.edges);
      reads.resize(reads.size() - vertex.edges);
      open.pop_back();
      if (open.empty()) return index;
    }
    const Node* read = next_read(open.back());
    found.push_back({index, read && as<Result>(*read) ? as<Result>(*read)->index : 0});
    ++open.back().done;
  }
}

Index Dataflow::same_effect(const Op& op) {
  const Index first = vertex_of_.get_or_set(op.identity.get(), size());
  return first != size() && structural_equal(ref_to(op), ref_to(vertices_[first].op())) ? first : none;
}

Index Dataflow::find(const Node& node) const { return vertex_of_.get(&without_result(node)).value_or(none); }

Ref<Term> Dataflow::term(Edge value) const {
  const Vertex& vertex = vertices_[value.vertex];
  return vertex.is == Is::op ? output(ref_to(vertex.op()), value.output) : ref_to(*as<Term>(*vertex.node));
}

const Label* Dataflow::label_of(Edge value) const {
  const Origin* origin = origin_of(*vertices_[value.vertex].node);
  return origin && value.output < origin->outputs.size() ? &origin->outputs[value.output] : nullptr;
}

std::string_view Dataflow::name_of(Edge value) const {
  if (vertices_[value.vertex].is == Is::unbound) return as<Unbound>(*vertices_[value.vertex].node)->name;
  const Label* label = label_of(value);
  return label ? label->name.view() : std::string_view();
}

}  // namespace congru::graph
