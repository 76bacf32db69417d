#include "formats/onnx/writer/node_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/equal.hpp>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/writer/value_info.hpp"

namespace congru::formats::onnx {
namespace {

/// Whether the reader filled it in.
bool is_implied(const graph::Op& op, const graph::Schema& schema, const String& name, const Value& value) {
  std::uint32_t bit = 1;
  for (const auto& [known, fallback] : schema.defaults) {
    if (known == name) return value == fallback && !(op.origin && (op.origin->given_defaults & bit) != 0);
    bit <<= 1U;
  }
  return false;
}

/// How many of its inputs the attributes of a Gradient name.
std::size_t named_inputs(const graph::Op& op) {
  std::size_t count = 0;
  for (const std::string_view name : naming_attributes(op.op->dialect->name, op.op->name))
    count += op.attributes.get(name).value_or(0).get<std::size_t>().value_or(0);
  return std::min(count, op.inputs.size());
}

const graph::Spelling* spelling_of(const Ref<graph::Origin>& origin, std::string_view name) {
  return origin ? origin->spellings.lookup(name) : nullptr;
}

}  // namespace

void write_description(Encoder& out, const graph::Origin* origin, CommonKeys keys) {
  if (!origin) return;
  out.add_text(keys.doc_string, origin->doc_string);
  if (origin->metadata.empty()) return;
  for (const auto& [name, value] : origin->metadata) add_entry(out.text, keys.metadata, name, value);
}

template <class Work>
void NodeWriter::naming_errors(std::string_view kind, std::string_view name, const Work& work) const {
  try {
    work();
  } catch (const Error& error) {
    throw Error(fmt::format("{} {}: {}", printable(kind), quote(name), error.what()));
  }
}

const graph::Schema* NodeWriter::schema_of(const graph::Operator& op) {
  if (const auto* known = schemas_.lookup(&op)) return *known;
  const String& domain = op.dialect->name;
  return schemas_.get_or_set(&op, graph::find_schema(domain, op.name, body_.opsets.get(domain).value_or(0)));
}

void NodeWriter::write_subgraph(Encoder& out, Index owner, const graph::Graph& subgraph) const {
  const std::span<const Edge> own = flow_.others(owner);
  const auto found = std::ranges::find(own, &subgraph, [&](Edge edge) { return flow_[edge.vertex].node; });
  out.contents().add(subgraphs.at(found->vertex));
}

void NodeWriter::write_attributes(Encoder& out, Key key, Index vertex, std::span<const std::string_view> names) {
  const graph::Op& op = flow_[vertex].op();
  if (op.attributes.empty()) return;
  const auto write_graph = [&](const graph::Graph& subgraph) { write_subgraph(out, vertex, subgraph); };
  const AttributeWriter writer{out, tensors_, write_graph};
  const graph::Schema* schema = schema_of(*op.op);
  Map<String, Value> attributes = op.attributes;
  for (const std::string_view name : naming_attributes(op.op->dialect->name, op.op->name)) {
    const Value count = attributes.get(name).value_or(nullptr);
    if (count.is<std::size_t>() && attributes.erase(name)) writer.write_names({name, count}, names);
  }
  for (const auto& [name, value] : attributes) {
    if (schema && is_implied(op, *schema, name, value)) continue;
    if (const auto reference = value.get<Ref<graph::AttributeRef>>().value_or(nullptr))
      references.insert(reference->name);
    const graph::Schema::Attribute* expected = schema ? schema->attributes.lookup(name) : nullptr;
    writer.write(key,
                 {name, value, spelling_of(op.origin, name), expected ? expected->type : AttributeType::undefined});
  }
}

void NodeWriter::write_operation(Encoder& out, Key key, Index vertex, std::string_view copy_name) {
  using namespace node_field;
  const graph::Op& op = flow_[vertex].op();
  ports_.clear();
  for (const Edge operand : flow_.operands(vertex)) ports_.push_back(body_.naming.of(operand));
  for (Index i = 0; i < op.outputs.size(); ++i) ports_.push_back(body_.naming.of({vertex, i}));
  if (!copy_name.empty()) ports_.back() = copy_name;
  const auto inputs = std::span(ports_).first(flow_[vertex].operands);
  const auto outputs = std::span(ports_).last(op.outputs.size());
  const auto named = inputs.last(named_inputs(op));
  out.nested(key, [&] {
    for (const std::string_view port : inputs.first(inputs.size() - named.size())) add_field(out.text, input, port);
    for (const std::string_view port : outputs) add_field(out.text, output, port);
    if (copy_name.empty()) out.add_text(name, body_.naming.of_node(vertex));
    add_field(out.text, op_type, op.op->name);
    naming_errors(op.op->name, outputs.empty() ? "" : outputs[0],
                  [&] { write_attributes(out, attribute, vertex, named); });
    if (op.op->dialect->name != default_domain) add_field(out.text, domain, op.op->dialect->name);
    out.add_text(overload, op.op->overload);
    write_description(out, op.origin.get(), {doc_string, metadata});
    if (op.origin && !op.origin->fields.empty()) out.text += surviving_configurations(op.origin->fields, ports_);
  });
}

void NodeWriter::write_identity(Encoder& out, Key key, std::string_view input, std::string_view output) const {
  if (!body_.opsets.contains(default_domain))
    throw Error(fmt::format("the output {} needs an Identity, so add ai.onnx to the opsets", quote(output)));
  out.nested(key, [&] {
    add_field(out.text, node_field::input, input);
    add_field(out.text, node_field::output, output);
    add_field(out.text, node_field::op_type, "Identity");
  });
}

/// Only an initializer has a `name` here.
void NodeWriter::write_constant(Encoder& out, Key key, Index vertex, std::optional<std::string_view> name) {
  const graph::Constant& constant = flow_[vertex].constant();
  const graph::Spelling* spelling = spelling_of(constant.origin, "value");
  const Key spelled_as = constant.value.as<graph::SparseAttr>() ? attribute_field::sparse_tensor : attribute_field::t;
  const TensorWriter::Site site{name, !constant.origin || constant.origin->position == 0, body_.program != nullptr,
                                constant.identity != nullptr};
  naming_errors("tensor", name.value_or(body_.naming.of({vertex})), [&] {
    tensors_.write(out, key, constant.value, spelling ? last_payload(spelling->message, spelled_as) : "", site);
  });
}

void NodeWriter::write_initializer(Encoder& out, Index vertex, std::string_view name) {
  const bool is_sparse = flow_[vertex].constant().value.as<graph::SparseAttr>() != nullptr;
  write_constant(out, is_sparse ? graph_field::sparse_initializer : graph_field::initializer, vertex, name);
}

void NodeWriter::write_constant_node(Encoder& out, Key key, Index vertex) {
  const graph::Constant& constant = flow_[vertex].constant();
  const AttributeType type = constant.value.as<graph::SparseAttr>() ? AttributeType::sparse_tensor : AttributeType::t;
  const std::string_view output = body_.naming.of({vertex});
  out.nested(key, [&] {
    add_field(out.text, node_field::output, output);
    out.add_text(node_field::name, body_.naming.of_node(vertex));
    add_field(out.text, node_field::op_type, "Constant");
    out.nested(node_field::attribute, [&] {
      add_field(out.text, attribute_field::name, type == AttributeType::t ? "value" : "sparse_value");
      write_constant(out, key_of(type), vertex, std::nullopt);
      if (const graph::Spelling* spelling = spelling_of(constant.origin, "value"))
        out.add_text(attribute_field::doc_string, last_payload(spelling->message, attribute_field::doc_string));
      add_integer(out.text, attribute_field::type, static_cast<std::int64_t>(type));
    });
    write_description(out, constant.origin.get(), {node_field::doc_string, node_field::metadata});
    if (constant.origin) out.text += surviving_configurations(constant.origin->fields, {&output, 1});
  });
}

}  // namespace congru::formats::onnx
