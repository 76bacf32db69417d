#include "formats/onnx/writer/naming.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace congru::formats::onnx {
namespace {

std::size_t output_count(const Dataflow::Vertex& vertex) {
  return vertex.is == Is::op ? vertex.op().outputs.size() : 1;
}

std::string_view stem_of(const Dataflow::Vertex& vertex) {
  if (vertex.is == Is::op) return vertex.op().op->name;
  return vertex.is == Is::input ? "input" : "constant";
}

/// Null if the graph has no origin, or has gained or lost an output.
const graph::Label* port_of(const graph::Graph& graph, std::size_t index) {
  return graph.origin && graph.origin->outputs.size() == graph.outputs.size() ? &graph.origin->outputs[index] : nullptr;
}

std::string_view port_name(const graph::Graph& graph, std::size_t index) {
  return port_of(graph, index) ? port_of(graph, index)->name.view() : std::string_view();
}

/// Of two constants with one name, congru 0.2 gave each the readers that followed it. Such a program gets the names of
/// its file back, and with them the meaning that the file has in a runtime.
bool was_saved_with_own_readers(const Dataflow::Vertex& constant) {
  const graph::Origin& origin = *constant.constant().origin;
  return origin.position != 0 && !origin.had_namesake;
}

[[noreturn]] void fail_foreign_port(std::string_view name) {
  throw Error(fmt::format(
      "an unknown operator may know {} of its subgraph by name, and another value there has that name", quote(name)));
}

}  // namespace

Naming::Naming(const Placement& placement, const graph::Program* program)
    : placement_(placement), flow_(placement.flow), program_(program), node_names_(flow_.size()) {
  claims_.reserve(flow_.size());
  first_name_.reserve(flow_.size());
  for (Index vertex = 0; vertex < flow_.size(); ++vertex) {
    first_name_.push_back(static_cast<Index>(names_.size()));
    names_.resize(names_.size() + output_count(flow_[vertex]));
    if (flow_[vertex].is == Is::unbound) claim(slot({vertex}) = flow_.name_of({vertex}), placement.root);
    for (const Edge body : flow_[vertex].is == Is::op ? flow_.others(vertex) : std::span<const Edge>()) {
      owners_.set(body.vertex, vertex);
      const String& domain = flow_[vertex].op().op->dialect->name;
      if (!graph::is_ever_defined(domain, flow_[vertex].op().op->name)) foreign_graphs_.insert(body.vertex);
      if (program && domain == graph::holder_domain) training_graphs_.insert(body.vertex);
    }
  }
  for (const Index graph : placement.graphs) {
    name_values(graph);
    name_nodes(graph);
  }
}

template <class F>
void Naming::each_value(Index graph, const F& f) const {
  for (const Edge input : flow_.inputs(graph)) f(input);
  for (const Index member : placement_.members(graph)) {
    for (Index i = 0; i < output_count(flow_[member]); ++i) {
      if (flow_[member].is != Is::op || flow_[member].op().outputs[i]) f(Edge{member, i});
    }
  }
}

bool Naming::hid_in_its_file(std::string_view name, Edge value, Edge other) const {
  const graph::Label* label = value.vertex == none ? nullptr : flow_.label_of(value);
  if (!label || !label->is_repeated || label->name != name || other.vertex == none || flow_.name_of(other) != name)
    return false;
  // A copy has the place of its original.
  const graph::Origin& own = *origin_of(*flow_[value.vertex].node);
  const graph::Origin* earlier = origin_of(*flow_[other.vertex].node);
  return earlier && (own.graph != earlier->graph || own.position != earlier->position);
}

bool Naming::is_port(std::string_view name, Index graph) const {
  const auto has_name = [&](Edge input) { return flow_.name_of(input) == name; };
  const graph::Origin* origin = flow_[graph].graph().origin.get();
  return std::ranges::any_of(flow_.inputs(graph), has_name) ||
         (origin && std::ranges::any_of(origin->outputs, [&](const graph::Label& port) { return port.name == name; }));
}

void Naming::find_reads(Index graph) {
  hiding_ = {graph};
  const auto note = [&](std::span<const Edge> reads, Index place) {
    for (const Edge read : reads) {
      if (read.vertex == none) continue;
      const Index home = placement_.graph_of(read.vertex);
      if (!placement_.encloses(graph, home)) hiding_.outer_names.insert(of(read));
      if (home == graph) hiding_.last_reads.set(read.vertex, place);
    }
  };
  for (const Index inner : placement_.within(graph)) {
    for (const Index member : placement_.members(inner))
      note(flow_.operands(member),
           inner != graph ? none : hiding_.places.get_or_set(member, static_cast<Index>(hiding_.places.size())));
    note(flow_.outputs(inner), none);
  }
  if (graph == placement_.root) return;
  for (const Edge sibling : flow_.others(owners_.at(graph))) {
    if (sibling.vertex != graph) find_reads_beside(sibling.vertex);
  }
}

void Naming::find_reads_beside(Index sibling) {
  for (const Index inner : placement_.within(sibling)) {
    for (const Index member : placement_.members(inner)) {
      for (const Edge read : flow_.operands(member)) {
        if (read.vertex != none && !placement_.encloses(sibling, placement_.graph_of(read.vertex)))
          hiding_.names_read_beside.insert(of(read));
      }
    }
  }
}

/// ONNX Runtime feeds what one branch reads to the other as well, over any constant of that name. A constant whose file
/// had that doubt already has an identity, and keeps its name.
bool Naming::would_be_overwritten(Edge value, std::string_view name) const {
  return value.vertex != none && flow_[value.vertex].is == Is::constant && !flow_[value.vertex].constant().identity &&
         hiding_.names_read_beside.contains(name);
}

bool Naming::may_hide(std::string_view name, Index graph, Edge value, const Claim& other) {
  const bool is_foreign_port = is_foreign(graph) && other.graph != graph && is_port(name, graph);
  if (!is_foreign_port && !hid_in_its_file(name, value, other.value)) return false;
  if (hiding_.graph != graph) find_reads(graph);
  if (other.graph != graph)
    return !hiding_.outer_names.contains(name) && !would_be_overwritten(value, name) && hiding_.hidden.insert(name);
  // In one graph, a node may hide what has had its last reader. But a runtime gives all the readers of a name its last
  // constant, and takes that for an input's default.
  const bool is_node = flow_[value.vertex].is == Is::op || origin_of(*flow_[value.vertex].node)->is_constant_node;
  const auto is_dense_constant = [&](Edge edge) {
    return flow_[edge.vertex].is == Is::constant && !flow_[edge.vertex].constant().value.as<graph::SparseAttr>();
  };
  if (flow_[value.vertex].is == Is::constant && flow_[other.value.vertex].is != Is::op) {
    if (!is_dense_constant(value) || !is_dense_constant(other.value)) return false;
    if (hiding_.last_reads.contains(other.value.vertex) &&
        !(was_saved_with_own_readers(flow_[value.vertex]) && was_saved_with_own_readers(flow_[other.value.vertex])))
      return false;
  }
  const Index place = hiding_.places.get(value.vertex).value_or(0);
  return is_node && hiding_.places.get(other.value.vertex).value_or(0) <= place &&
         hiding_.last_reads.get(other.value.vertex).value_or(0) <= place && hiding_.hidden.insert(name);
}

bool Naming::claim(std::string_view name, Index graph, Edge value) {
  if (name.empty()) return false;
  const std::size_t before = claims_.size();
  const Claim other = claims_.get_or_set(name, {graph, value});
  if (claims_.size() != before || training_graphs_.contains(graph)) return true;
  if (!placement_.encloses(other.graph, graph)) {
    claims_.set(name, {graph, value});
    return true;
  }
  if (!may_hide(name, graph, value, other)) return false;
  hiding_graphs_.insert(graph);
  return true;
}

bool Naming::hides_a_name(Index graph) const {
  while (graph != none && !hiding_graphs_.contains(graph)) graph = placement_.graph_of(graph);
  return graph != none;
}

std::string_view Naming::fresh(std::string_view stem, Index graph) {
  for (Index vertex = 0; last_suffixes_.empty() && vertex < flow_.size(); ++vertex) {
    const graph::Origin* origin = origin_of(*flow_[vertex].node);
    if (!origin) continue;
    wanted_.insert(origin->name);
    if (placement_.graph_of(vertex) == placement_.root && flow_[vertex].is != Is::graph) continue;
    for (const graph::Label& label : origin->outputs) wanted_.insert(label.name);
  }
  std::size_t suffix = last_suffixes_.get(stem).value_or(0);
  std::string& name = new_names_.emplace_back();
  do {
    name = fmt::format("{}_{}", stem, ++suffix);
  } while (wanted_.contains(name) || claims_.contains(name));
  last_suffixes_.set(stem, suffix);
  claim(name, graph);
  return name;
}

/// An operation takes the name of the output that it is. A constant that has a name keeps that.
void Naming::name_public_outputs(Index graph, const std::vector<std::string_view>& names) {
  std::vector<Output> outputs;
  Map<std::string_view, Edge> values;
  for (const Edge value : flow_.outputs(graph)) {
    const std::string_view name = names[outputs.size()];
    const bool is_repeat = values.get(name) == value;
    values.set(name, value);
    Output& output = outputs.emplace_back(Output{name});
    if (is_repeat || of(value) == name) continue;
    if (value.vertex == none || name.empty()) throw Error("an output needs both a name and a value");
    if (!claim(name, graph, value))
      throw Error(fmt::format("the output {} has the name of another value", quote(name)));
    const std::string_view own = flow_.name_of(value);
    output.needs_identity = !of(value).empty() || placement_.graph_of(value.vertex) != graph ||
                            (flow_[value.vertex].is != Is::op && !own.empty() && own != name);
    if (!output.needs_identity) slot(value) = name;
  }
  outputs_.set(graph, std::move(outputs));
}

void Naming::name_foreign_outputs(Index graph) {
  for (std::size_t i = 0; i < flow_.outputs(graph).size(); ++i) {
    const Edge value = flow_.outputs(graph)[i];
    const std::string_view port = port_name(flow_[graph].graph(), i);
    if (is_own_node(value, graph) && of(value).empty() && claim(port, graph, value)) slot(value) = port;
  }
}

/// Runtimes want a node of the graph's own for each output. A file that had none stays as it was.
void Naming::name_other_outputs(Index graph) {
  std::vector<Output> outputs;
  Map<Edge, bool> given;  // With whether that output is as it was read.
  for (const Edge value : flow_.outputs(graph)) {
    const graph::Label* port = port_of(flow_[graph].graph(), outputs.size());
    const std::string_view name = port ? port->name.view() : "";
    const bool is_as_read = value.vertex == none || (!name.empty() && flow_.name_of(value) == name &&
                                                     (port->is_repeated || placement_.graph_of(value.vertex) == graph));
    const bool is_plain = is_own_node(value, graph) && (!is_foreign(graph) || !port || of(value) == name);
    // ONNX Runtime fills only one of two outputs that have one name.
    const std::optional<bool> earlier = given.get(value);
    if (earlier ? *earlier && is_as_read : is_as_read || is_plain) {
      outputs.push_back({of(value)});
    } else {
      const bool keeps_name = claim(name, graph);
      if (is_foreign(graph) && !keeps_name && !name.empty()) fail_foreign_port(name);
      outputs.push_back({keeps_name ? name : fresh("output", graph), true});
    }
    given.get_or_set(value, is_as_read);
  }
  outputs_.set(graph, std::move(outputs));
}

void Naming::name_values(Index graph) {
  const bool is_main = program_ && graph == placement_.root;
  const bool is_public = is_main || training_graphs_.contains(graph);
  const auto keep_own = [&](Edge value) {
    if (of(value).empty() && claim(flow_.name_of(value), graph, value)) slot(value) = flow_.name_of(value);
  };
  for (std::size_t i = 0; i < flow_.inputs(graph).size(); ++i) {
    const Edge input = flow_.inputs(graph)[i];
    if (is_main) slot(input) = program_->input_names[i];
    if (is_main && !claim(of(input), graph, input))
      throw Error(fmt::format("the input {} needs a name of its own", quote(of(input))));
    keep_own(input);
    if (is_foreign(graph) && of(input) != flow_.name_of(input)) fail_foreign_port(flow_.name_of(input));
  }
  if (is_public) {
    std::vector<std::string_view> names(flow_.outputs(graph).size());
    for (std::size_t i = 0; i < names.size(); ++i)
      names[i] = is_main ? program_->outputs[i].first.view() : port_name(flow_[graph].graph(), i);
    name_public_outputs(graph, names);
  } else if (is_foreign(graph)) {
    name_foreign_outputs(graph);
  }
  std::vector<Edge> nameless;
  each_value(graph, [&](Edge value) {
    keep_own(value);
    if (of(value).empty()) nameless.push_back(value);
  });
  for (const Edge value : nameless)
    slot(value) = fresh(flow_.name_of(value).empty() ? stem_of(flow_[value.vertex]) : flow_.name_of(value), graph);
  if (!is_public) name_other_outputs(graph);
}

/// ONNX Runtime refuses a graph in which two nodes have one name, unless they are constants.
void Naming::name_nodes(Index graph) {
  Set<std::string_view> taken;
  for (const Index member : placement_.members(graph)) {
    const graph::Origin* origin = origin_of(*flow_[member].node);
    if (origin && !origin->name.empty()) {
      node_names_[member] = flow_[member].is == Is::constant || taken.insert(origin->name) ? origin->name.view()
                                                                                           : fresh(origin->name, graph);
    }
  }
}

}  // namespace congru::formats::onnx
