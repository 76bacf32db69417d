#include "graph/flat.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/walk.hpp>

namespace congru::graph {
namespace {

std::vector<const Graph*> graphs_in(const Value& attribute) {
  std::vector<const Graph*> graphs;
  if (attribute.kind() < Value::Kind::object) return graphs;
  walk(
      attribute,
      [&](const Graph& graph) {
        graphs.push_back(&graph);
        return Walk::skip_children;
      },
      [](const Attr& /*tensor*/) { return Walk::skip_children; });
  return graphs;
}

/// Null stands for an omitted input.
std::vector<const Node*> operands_of(const Node& node) {
  std::vector<const Node*> operands;
  const auto add = [&](const Array<Ref<Term>>& terms) {
    for (const Ref<Term>& term : terms) operands.push_back(term.get());
  };
  if (const auto* result = as<Result>(node)) return {result->op.get()};
  if (const auto* graph = as<Graph>(node)) {
    for (const auto* terms : {&graph->outputs, &graph->defaults, &graph->unused}) add(*terms);
  } else if (const auto* op = as<Op>(node)) {
    if (op->left) return {op->left.get(), op->right.get()};
    add(op->inputs);
    std::vector<std::pair<String, std::vector<const Graph*>>> subgraphs;
    for (const auto& [name, value] : op->attributes) {
      if (std::vector<const Graph*> graphs = graphs_in(value); !graphs.empty())
        subgraphs.emplace_back(name, std::move(graphs));
    }
    std::ranges::sort(subgraphs);
    for (const auto& [name, graphs] : subgraphs) operands.insert(operands.end(), graphs.begin(), graphs.end());
  }
  return operands;
}

}  // namespace

std::string input_types(const Graph& graph) {
  std::string types;
  for (const Ref<Input>& input : graph.inputs)
    types += fmt::format("{}{}", types.empty() ? "" : ", ", input->type.empty() ? "?" : input->type.view());
  return '(' + types + ')';
}

Map<String, Value> plain_attributes(const Op& op) {
  Map<String, Value> attributes = op.attributes;
  for (const auto& [name, value] : op.attributes) {
    if (const std::size_t count = graphs_in(value).size(); count != 0)
      attributes.set(name, count == 1 ? "a graph" : fmt::format("{} graphs", count));
  }
  return attributes;
}

Index Flat::add(const Graph& graph, bool is_second, const Array<String>& input_keys) {
  struct Open {
    const Node* node;
    std::vector<const Node*> operands;
    std::size_t first_edge;
  };
  std::vector<Open> open;
  std::vector<Edge> edges;
  std::size_t depth = 0;
  const auto enter = [&](const Node& node) {
    if (const auto* inner = as<Graph>(node)) {
      for (std::size_t i = 0; i < inner->inputs.size(); ++i) {
        const Input& input = *inner->inputs[i];
        const bool is_named = depth == 0 && i < input_keys.size();
        input_keys_.set(&input,
                        is_named ? input_keys[i] : String(fmt::format("{} {} {}", depth, i, input.type.view())));
      }
      ++depth;
    }
    open.push_back({&node, operands_of(node), edges.size()});
  };

  enter(graph);
  while (!open.empty()) {
    const Open& top = open.back();
    if (const std::size_t next = edges.size() - top.first_edge; next < top.operands.size()) {
      const Node* operand = top.operands[next];
      const std::optional<Edge> known = operand ? edges_.get(operand) : Edge();
      known ? edges.push_back(*known) : enter(*operand);
      continue;
    }
    const Edge edge = finish(*top.node, is_second, std::span(edges).subspan(top.first_edge));
    if (as<Graph>(*top.node)) --depth;
    edges_.set(top.node, edge);
    edges.resize(top.first_edge);
    edges.push_back(edge);
    open.pop_back();
  }
  return edges.back().vertex;
}

Edge Flat::finish(const Node& node, bool is_second, std::span<const Edge> operands) {
  if (const auto* result = as<Result>(node)) return {operands[0].vertex, result->index};
  Vertex vertex{&node, is_second, false, {operands.begin(), operands.end()}};
  Label label;
  auto& [subject, attributes, outputs, text] = label;
  const void* op_kind = nullptr;
  if (const auto* op = as<Op>(node)) {
    label = {op->op, plain_attributes(*op), op->outputs, {}};
    vertex.commutes = op->left != nullptr;
    op_kind = op->op.get();
  } else if (const auto* constant = as<Constant>(node)) {
    subject = constant->value;
  } else if (const auto* graph = as<Graph>(node)) {
    vertex.unordered = static_cast<Index>(graph->unused.size());
    text = input_types(*graph);
  } else {
    text = as<Input>(node) ? input_keys_.get(&node).value_or("") : as<Unbound>(node)->name;
  }
  vertex.kind = kinds_.get_or_set({&type_of(node), op_kind}, static_cast<Index>(kinds_.size()));
  number(vertex, std::move(label));
  vertices.push_back(std::move(vertex));
  return {static_cast<Index>(vertices.size() - 1)};
}

void Flat::number(Vertex& vertex, Label label) {
  const std::size_t ordered = vertex.commutes ? 0 : vertex.operands.size() - vertex.unordered;
  const auto hash_over = [&](std::uint64_t own, const auto& of_operand) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < vertex.operands.size(); ++i) {
      const Edge edge = vertex.operands[i];
      if (edge.vertex != none)
        sum += hash_value(std::tuple(std::min(i, ordered), edge.output, of_operand(vertices[edge.vertex])));
    }
    return hash_combine(hash_value(own), sum);
  };
  const std::uint64_t own = as<Input>(*vertex.node) ? hash_value(std::get<String>(label)) : vertex.kind;
  vertex.skeleton = hash_over(own, [](const Vertex& operand) { return operand.skeleton; });
  for (std::size_t depth = 0; depth < Vertex::horizons; ++depth) {
    vertex.near[depth] =
        hash_over(own, [&](const Vertex& operand) { return depth == 0 ? operand.kind : operand.near[depth - 1]; });
  }

  std::vector<std::uint64_t> key;
  key.reserve(vertex.operands.size() + 1);
  for (const Edge edge : vertex.operands)
    key.push_back(edge.vertex == none ? 0 : (vertices[edge.vertex].value + std::uint64_t{1}) << 32U | edge.output);
  std::sort(key.begin() + static_cast<std::ptrdiff_t>(ordered), key.end());
  vertex.label = labels_.get_or_set(std::move(label), static_cast<Index>(labels_.size()));
  key.push_back(std::uint64_t{vertex.kind} << 32U | vertex.label);
  vertex.value = values_.get_or_set(std::move(key), static_cast<Index>(values_.size()));
  sides_.resize(values_.size());
  sides_[vertex.value] |= vertex.is_second ? 2U : 1U;
}

}  // namespace congru::graph
