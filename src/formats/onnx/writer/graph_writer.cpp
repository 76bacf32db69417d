// Subgraphs are written first, each as contents of its own, which the nodes that hold them then take in.
#include "formats/onnx/writer/graph_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/onnx/writer/node_writer.hpp"
#include "formats/onnx/writer/port_types.hpp"
#include "formats/onnx/writer/value_info.hpp"
#include "graph/operation.hpp"

namespace congru::formats::onnx {
namespace {

/// The first opset whose Identity takes the value, or null if none does. `declared` is the type of the output that it
/// is.
std::optional<std::int64_t> first_opset_to_copy(const Ref<graph::Term>& value, const Ref<graph::Type>& declared) {
  using Kind = graph::Type::Is;
  constexpr std::int64_t with_sequences = 14;
  constexpr std::int64_t with_optionals = 16;
  const Ref<graph::Type> known = value_type(*value);
  if (const Ref<graph::Type> type = known ? known : declared) {
    if (type->is == Kind::optional) return with_optionals;
    if (type->is == Kind::map || (type->inner && type->inner->is != Kind::tensor)) return std::nullopt;
    return type->is == Kind::sequence ? with_sequences : 0;
  }
  const auto* op = value.as<graph::Op>();
  if (!op) return 0;
  if (op->is("ai.onnx.ml.ZipMap")) return std::nullopt;
  if (op->is("Optional")) return with_optionals;
  const auto is = [&](std::string_view name) { return op->is(name); };
  constexpr std::string_view give_sequences[] = {"SequenceConstruct", "SequenceEmpty", "SequenceErase",
                                                 "SequenceInsert", "SplitToSequence"};
  return std::ranges::any_of(give_sequences, is) ? with_sequences : 0;
}

class BodyWriter {
 public:
  BodyWriter(const Body& body, TensorWriter& tensors, std::int64_t ir_version)
      : body_(body), flow_(body.placement.flow), naming_(body.naming), nodes_(body, tensors), ir_version_(ir_version) {}

  void write(Encoder& out) && {
    for (Index graph = 0; graph < body_.placement.root; ++graph) {
      if (flow_[graph].is != Is::graph) continue;
      Encoder subgraph;
      write_graph(subgraph, graph);
      nodes_.subgraphs.set(graph, std::make_shared<const Contents>(std::move(subgraph.contents())));
    }
    if (!body_.program) return write_function(out, body_.placement.root);
    out.nested(model_field::graph, [&] { write_graph(out, body_.placement.root); });
    for (const Index holder : holders_) out.nested(model_field::training_info, [&] { write_training(out, holder); });
  }

 private:
  void write_members(Encoder& out, Index graph, Key node_key) {
    const bool is_function = node_key == function_field::node;
    std::vector<std::pair<Index, std::string_view>> initializers;
    for (std::size_t i = 0; i < flow_.inputs(graph).size(); ++i) {
      const Index fallback = flow_.defaults(graph)[i].vertex;
      if (fallback != none && is_function) throw Error("an input of a function cannot have a default");
      if (fallback != none) initializers.emplace_back(fallback, naming_.of(flow_.inputs(graph)[i]));
    }
    for (const Index member : body_.placement.members(graph)) {
      if (flow_[member].is == Is::op) {
        is_holder(flow_[member].op()) ? holders_.push_back(member) : nodes_.write_operation(out, node_key, member);
      } else if (const graph::OpaqueAttr* opaque = stand_in(flow_[member].constant())) {
        if (opaque->description == "fields") out.text += as_text(opaque->data.span());
      } else if (is_function || is_constant_node(flow_[member].constant(), body_, ir_version_)) {
        nodes_.write_constant_node(out, node_key, member);
      } else {
        initializers.emplace_back(member, naming_.of({member}));
      }
    }
    for (std::size_t i = 0; i < flow_.outputs(graph).size(); ++i) {
      if (naming_.outputs(graph)[i].needs_identity) write_copy(out, node_key, graph, i);
    }
    for (const auto& [vertex, name] : initializers) nodes_.write_initializer(out, vertex, name);
  }

  /// Gives a value the name of an output. Where an Identity cannot take its type, its operation runs once more.
  void write_copy(Encoder& out, Key key, Index graph, std::size_t index) {
    const Edge value = flow_.outputs(graph)[index];
    const std::string_view name = naming_.outputs(graph)[index].name;
    const bool is_main = body_.program && graph == body_.placement.root;
    const Ref<graph::Type> declared = is_main ? graph::Type::parse(body_.program->outputs[index].second) : nullptr;
    const std::optional<std::int64_t> needed = first_opset_to_copy(flow_.term(value), declared);
    if (needed && *needed <= body_.opsets.get(default_domain).value_or(0))
      return nodes_.write_identity(out, key, naming_.of(value), name);
    if (!may_run_again(value.vertex, graph)) {
      throw Error(fmt::format("the output {} needs a copy of {}, and the Identity of this opset does not take its type",
                              quote(name), quote(naming_.of(value))));
    }
    nodes_.write_operation(out, key, value.vertex, name);
  }

  /// Whether a second node at the end of the graph would give the same value. Its operands must be found there by name.
  [[nodiscard]] bool may_run_again(Index vertex, Index graph) const {
    if (flow_[vertex].is != Is::op || flow_[vertex].op().identity || flow_[vertex].op().outputs.size() != 1)
      return false;
    return flow_.others(vertex).empty() && !naming_.hides_a_name(graph);
  }

  void write_value_info(Encoder& out, Key key, Edge value) {
    const graph::Label* label = flow_.label_of(value);
    if (label && label->type && !naming_.of(value).empty())
      value_infos_.write(out, key, naming_.of(value), label->type, label);
  }

  void write_value_infos(Encoder& out, Key key, Index graph, const Set<Edge>& typed) {
    for (const Index member : body_.placement.members(graph)) {
      const std::size_t count = flow_[member].is == Is::op ? flow_[member].op().outputs.size() : 1;
      for (Index i = 0; i < count; ++i) {
        if (flow_.label_of({member, i}) && !typed.contains({member, i})) write_value_info(out, key, {member, i});
      }
    }
  }

  /// Returns the values that an output gives a type.
  Set<Edge> write_ports(Encoder& out, Index graph) {
    for (const Edge input : flow_.inputs(graph)) {
      value_infos_.write(out, graph_field::input, naming_.of(input),
                         value_type(*as<graph::Input>(*flow_[input.vertex].node)), flow_.label_of(input));
    }
    const graph::Graph& own = flow_[graph].graph();
    const Array<graph::Label> labels = own.origin ? own.origin->outputs : Array<graph::Label>();
    const bool is_main = body_.program && graph == body_.placement.root;
    Map<std::string_view, const graph::Label*> by_name;
    for (const graph::Label& label : labels) by_name.set(label.name, &label);
    Set<Edge> typed;
    for (std::size_t i = 0; i < own.outputs.size(); ++i) {
      const auto [name, needs_identity] = naming_.outputs(graph)[i];
      const graph::Label* label = is_main                               ? by_name.get(name).value_or(nullptr)
                                  : labels.size() == own.outputs.size() ? &labels[i]
                                                                        : nullptr;
      const Ref<graph::Type> type =
          is_main ? graph::Type::parse(body_.program->outputs[i].second) : port_types_.of(graph, i, label);
      value_infos_.write(out, graph_field::output, name, type, label);
      if (type && !needs_identity) typed.insert(flow_.outputs(graph)[i]);
    }
    return typed;
  }

  void write_mentions(Encoder& out, Index graph, std::string_view fields) const {
    Map<std::string_view, Edge> values;
    const auto add = [&](Edge value) {
      if (value.vertex != none) values.set(naming_.of(value), value);
    };
    std::ranges::for_each(flow_.edges(graph), add);
    for (const Index member : body_.placement.members(graph)) {
      std::ranges::for_each(flow_.operands(member), add);
      if (flow_[member].is == Is::constant) add({member});
    }
    out.text += surviving_mentions(fields, [&](std::string_view name) -> Ref<graph::Term> {
      const Edge* value = values.lookup(name);
      return value && !name.empty() ? flow_.term(*value) : nullptr;
    });
  }

  void write_graph(Encoder& out, Index graph) {
    const graph::Origin* origin = flow_[graph].graph().origin.get();
    write_members(out, graph, graph_field::node);
    add_field(out.text, graph_field::name, origin && !origin->name.empty() ? origin->name.view() : "graph");
    write_description(out, origin, {graph_field::doc_string, graph_field::metadata});
    write_value_infos(out, graph_field::value_info, graph, write_ports(out, graph));
    if (origin && !origin->fields.empty()) write_mentions(out, graph, origin->fields);
    if (out.contents().size() > protobuf_size_limit && graph != body_.placement.root) throw TooLarge();
  }

  void write_function(Encoder& out, Index graph) {
    using namespace function_field;
    const graph::Origin* origin = flow_[graph].graph().origin.get();
    for (const Edge value : flow_.inputs(graph)) add_field(out.text, input, naming_.of(value));
    for (const Naming::Output& port : naming_.outputs(graph)) add_field(out.text, output, port.name);
    write_members(out, graph, node);
    Set<String> attributes(parts_of(origin ? origin->fields.view() : "", attribute));
    attributes = merge(attributes, nodes_.references);
    for (const Index holder : holders_) {
      nodes_.write_attributes(out, attribute_proto, holder);
      for (const auto& [with_default, value] : flow_[holder].op().attributes) attributes.erase(with_default);
    }
    for (const String& required : attributes) add_field(out.text, attribute, required);
    write_description(out, origin, {doc_string, metadata});
    for (const Edge value : flow_.inputs(graph)) write_value_info(out, value_info, value);
    write_value_infos(out, value_info, graph, {});
  }

  /// Its other attributes are its bindings, one for each input.
  void write_training(Encoder& out, Index holder) {
    auto bound = flow_.operands(holder);
    for (const auto& [name, value] : flow_[holder].op().attributes) {
      for (const Ref<>& part : graph::parts_of_attribute(value)) {
        if (const auto* body = part.as<graph::Graph>()) {
          const Key key = name == "algorithm" ? training_field::algorithm : training_field::initialization;
          out.nested(key, [&] { nodes_.write_subgraph(out, holder, *body); });
          continue;
        }
        std::string_view binding = as_text(cast<graph::OpaqueAttr>(part)->data.span());
        out.text += binding;
        const std::string_view wanted = last_payload(next_field(binding).payload, entry_field::key);
        if (bound.empty() || naming_.of(bound[0]) != wanted)
          throw Error(fmt::format("training binds {}, and its value no longer has that name", quote(wanted)));
        bound = bound.subspan(1);
      }
    }
  }

  const Body& body_;
  const Dataflow& flow_;
  const Naming& naming_;
  NodeWriter nodes_;
  ValueInfoWriter value_infos_;
  std::int64_t ir_version_;
  std::vector<Index> holders_;
  PortTypes port_types_{body_};
};

}  // namespace

bool fits_constant_node(const graph::Constant& constant, const Body& body) {
  if (!predates_typed_constants(body.opsets)) return true;
  if (body.had_old_constants && was_read(constant) && constant.origin->is_constant_node) return true;
  const std::optional<TensorType> type = graph::tensor_type(constant.value);
  return type && std::ranges::count(std::array{DType::f16, DType::f32, DType::f64}, type->dtype) != 0;
}

void write_body(Encoder& out, const Body& body, TensorWriter& tensors, std::int64_t ir_version) {
  BodyWriter(body, tensors, ir_version).write(out);
}

}  // namespace congru::formats::onnx
