#include "inspect/diff/comparison.hpp"

#include <fmt/format.h>

#include <numeric>

#include "graph/operation.hpp"

namespace congru::graph {

std::string input_types(const Graph& graph) {
  std::string types;
  for (const Ref<Input>& input : graph.inputs)
    types += fmt::format("{}{}", types.empty() ? "" : ", ", input->type.empty() ? "?" : input->type.view());
  return '(' + types + ')';
}

Map<String, Value> plain_attributes(const Op& op) {
  Map<String, Value> attributes = op.attributes;
  Map<String, std::size_t> counts;
  each_subgraph(op, [&](const String& name, const Graph& /*subgraph*/) {
    counts.set(name, counts.get(name).value_or(0) + 1);
    attributes.set(name, counts.at(name) == 1 ? "a graph" : fmt::format("{} graphs", counts.at(name)));
  });
  return attributes;
}

Comparison::Comparison(const Program& a, const Program& b, const InterfaceDiff& interface, SharedTensors& shared)
    : roots(1 + interface.bodies.size()), shared_(shared) {
  for (const bool is_second : {false, true}) {
    first_of_second_ = flow.size();
    flow.forget();
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const Graph& graph = i == 0      ? *(is_second ? b : a).graph
                           : is_second ? *interface.bodies[i - 1].second
                                       : *interface.bodies[i - 1].first;
      const Index first = flow.size();
      const Index root = (is_second ? roots[i].second : roots[i].first) = flow.add(graph);
      Map<Index, String> names;
      for (std::size_t k = 0; i == 0 && k < graph.inputs.size(); ++k)
        names.set(flow.inputs(root)[k].vertex, fmt::format("input {} of {}", k, is_second ? 'b' : 'a'));
      for (const auto& [x, y] : i == 0 && is_second ? interface.inputs : PortPairs())
        names.set(flow.inputs(root)[y].vertex, fmt::format("input {} of a", x));
      name_inputs(first, root, names);
    }
  }
  flow.forget();
  numbering_.reserve(flow.size());
  for (auto* list : {&values_, &kinds_}) list->reserve(flow.size());
  likenesses_.reserve(flow.size());
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    values_.push_back(static_cast<Index>(numbering_.number_alone(*comparable(vertex))));
    describe(vertex);
  }
  find_readers();
}

/// The input of a subgraph or a function is known by how deep that is, its position and its type.
void Comparison::name_inputs(Index first, Index root, const Map<Index, String>& names) {
  std::vector<Index> depths(flow.size() - first);
  for (Index vertex = flow.size(); vertex-- > first;) {
    const Index depth = depths[vertex - first] + (flow[vertex].is == Is::graph ? 1 : 0);
    for (const Edge edge : flow.edges(vertex)) {
      if (edge.vertex != none && edge.vertex >= first)
        depths[edge.vertex - first] = std::max(depths[edge.vertex - first], depth);
    }
    if (flow[vertex].is != Is::graph) continue;
    is_conclusive &= vertex == root && flow[vertex].graph().effects.empty();
    for (std::size_t i = 0; i < flow.inputs(vertex).size(); ++i) {
      const Index input = flow.inputs(vertex)[i].vertex;
      const String& type = flow[vertex].graph().inputs[i]->type;
      input_names_.set(input, names.get(input).value_or(fmt::format("input {} at {}: {}", i, depth, type.view())));
    }
  }
}

const Comparison::KnownOperator& Comparison::known(const Op& op) {
  if (const KnownOperator* found = operators_.lookup(op.op.get())) return *found;
  // A change of opset is reported once, and not at each operation.
  const Ref<Operator> any_version = make<Operator>(op.op->dialect, op.op->name, op.op->overload);
  const auto number = static_cast<Index>(numbering_.number(any_version));
  const String& name = op.op->name;
  const bool is_conversion =
      name == "Cast" || name == "Identity" || name == "QuantizeLinear" || name == "DequantizeLinear";
  return operators_.get_or_set(op.op.get(), {cast<Operator>(numbering_.term(number)), number, is_conversion});
}

Edge Comparison::source(Edge edge) const {
  constexpr int most_passed = 4;
  for (int passed = 0; passed < most_passed && edge.vertex != none && is_conversion_[edge.vertex]; ++passed)
    edge = flow.operands(edge.vertex)[0];
  return edge;
}

Ref<Term> Comparison::term_of(Edge edge) {
  if (edge.vertex == none) return nullptr;
  Ref<Term> term = cast<Term>(numbering_.term(values_[edge.vertex]));
  if (flow[edge.vertex].is != Is::op || flow[edge.vertex].op().outputs.size() <= 1) return term;
  return cast<Term>(numbering_.term(numbering_.number_alone(*make<Result>(cast<Op>(term), edge.output))));
}

Ref<> Comparison::comparable(Index vertex) {
  const auto terms_of = [&](std::span<const Edge> edges) {
    Array<Ref<Term>> terms;
    terms.reserve(edges.size());
    for (const Edge edge : edges) terms.push_back(term_of(edge));
    return terms;
  };
  const Dataflow::Vertex& at = flow[vertex];
  if (at.is == Is::unbound) return make<Unbound>("unbound " + as<Unbound>(*at.node)->name.str());
  if (at.is == Is::input) return make<Unbound>(input_names_.get(vertex).value_or("a free input"));
  if (at.is == Is::constant) {
    is_conclusive &= !at.constant().identity;
    return make<Constant>(tensor(vertex));
  }
  if (at.is == Is::graph) {
    Array<Ref<Term>> unused;
    for (const Edge root : flow.others(vertex).first(at.graph().unused.size()))
      unused.push_back(as<Result>(*at.graph().unused[unused.size()])
                           ? term_of(root)
                           : cast<Term>(numbering_.term(values_[root.vertex])));
    return make<Graph>(Array<Ref<Input>>(), Array<Ref<Term>>(), terms_of(flow.operands(vertex)), std::move(unused));
  }
  const Op& op = at.op();
  is_conclusive &= !op.identity;

  Map<String, Value> attributes = flow.others(vertex).empty() ? op.attributes : plain_attributes(op);
  for (const Edge subgraph : flow.others(vertex))
    attributes.set(fmt::format(" {}", attributes.size()), numbering_.term(values_[subgraph.vertex]));
  const auto operands = flow.operands(vertex);
  return make<Op>(known(op).op, std::move(attributes), op.left ? Array<Ref<Term>>() : terms_of(operands),
                  op.left ? term_of(operands[0]) : nullptr, op.left ? term_of(operands[1]) : nullptr, op.outputs);
}

void Comparison::describe(Index vertex) {
  const Dataflow::Vertex& at = flow[vertex];
  const Op* op = at.is == Is::op ? &at.op() : nullptr;
  const Index kind = kinds_.emplace_back(op ? known(*op).number : none - static_cast<Index>(at.is));
  const std::uint64_t own = hash_value(at.is == Is::input || at.is == Is::unbound ? values_[vertex] : kind);
  is_conversion_.push_back(op && known(*op).is_conversion && !op->inputs.empty() && op->inputs[0]);
  std::uint64_t label = own;
  if (op && !op->attributes.empty())
    label += structural_hash(flow.others(vertex).empty() ? op->attributes : plain_attributes(*op));
  std::array<std::uint64_t, 4> sums{own, own, own, own};
  std::uint64_t position = 0;
  for (const Edge direct : op                   ? flow.edges(vertex)
                           : at.is == Is::graph ? flow.outputs(vertex)
                                                : std::span<const Edge>()) {
    const Edge edge = source(direct);
    if (!op || !op->left) ++position;
    if (edge.vertex == none) continue;
    const Likeness& read = likenesses_[edge.vertex];
    const std::array parts{read.skeleton, kinds_[edge.vertex], read.near[0], read.near[1]};
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += hash_value((position << 8U ^ edge.output) << 32U | parts[i]);
  }
  const auto low = [](std::uint64_t hash) { return static_cast<std::uint32_t>(hash); };
  likenesses_.push_back({low(label), low(sums[0]), {low(sums[1]), low(sums[2]), low(sums[3])}});
}

void Comparison::find_readers() {
  counts_.resize(2 * numbering_.size());
  first_reader_.resize(counts_.size() + 1);
  const auto each_read = [&](const auto& f) {
    for (Index vertex = flow.size(); vertex-- > 0;) {
      if (flow[vertex].is == Is::graph) continue;
      for (const Edge edge : flow.edges(vertex)) {
        if (edge.vertex != none) f(vertex, first_reader_[slot(edge.vertex)]);
      }
    }
  };
  for (Index vertex = 0; vertex < flow.size(); ++vertex) ++counts_[slot(vertex)];
  each_read([](Index /*reader*/, Index& count) { ++count; });
  std::partial_sum(first_reader_.begin(), first_reader_.end(), first_reader_.begin());
  readers_.resize(first_reader_.back());
  each_read([&](Index reader, Index& end) { readers_[--end] = reader; });
}

Ref<Attr> Comparison::tensor(Index vertex) const {
  return vertex != none && flow[vertex].is == Is::constant ? shared_(flow[vertex].constant().value) : nullptr;
}

bool Comparison::is_small_constant(Index vertex) const {
  constexpr std::size_t most_elements = 16;
  const std::optional<TensorType> type =
      flow[vertex].is == Is::constant ? tensor_type(flow[vertex].constant().value) : std::nullopt;
  return type && type->element_count() <= most_elements;
}

}  // namespace congru::graph
