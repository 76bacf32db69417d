// One pass over a model's protobuf, which decodes no tensor. A subgraph is not entered where it is found, but added to
// the list of scopes that are still to do. So nothing recurses, and each scope's entries lie together in the tables.
#include <fmt/format.h>

#include <algorithm>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {
namespace {

template <class Table>
Index count(const Table& table) {
  return static_cast<Index>(table.size());
}

/// Fills a Source's tables, one scope after another, so that each scope's entries are consecutive.
class Indexer {
 public:
  explicit Indexer(Source& source) : source_(source) {}

  std::vector<Parts> index_model() && {
    [](auto&... tables) { (tables.clear(), ...); }(
        source_.scopes, source_.definitions, source_.declarations, source_.uses, source_.attributes, source_.tensors,
        source_.sparse_tensors, source_.operators, source_.functions, source_.context_files);
    std::int64_t ir_version = 0;
    source_.opsets = read_opsets(parts_of(source_.file.text(), model_field::opset_import));
    source_.scopes.emplace_back();
    each_field(source_.file.text(), [&](const WireField& field) {
      if (field.key == model_field::ir_version) ir_version = field.integer();
      if (field.key == model_field::graph) source_.scopes[Source::main_scope].messages.push_back(keep(field.payload));
      if (field.key == model_field::training_info) training_.push_back(field.payload);
      if (field.key == model_field::function) add_function(field.payload);
    });
    if (source_.scopes[Source::main_scope].messages.empty()) throw Error("not an ONNX model: it has no graph");
    if (source_.opsets.empty()) {
      if (ir_version >= 3) throw Error("the model imports no opset, so the file is probably cut off");
      source_.opsets.set(default_domain, 1);
    }
    for (scope_ = 0; scope_ < count(source_.scopes); ++scope_) {
      const Index first = count(source_.definitions);
      const bool is_function = scope().function != none && scope().owner == none;
      is_function ? index_function() : index_graph();
      scope().definitions = {first, count(source_.definitions)};
    }
    source_.function_of.assign(source_.operators.size(), none);
    for (Index i = 0; i < source_.functions.size(); ++i) source_.function_of[source_.functions[i].op] = i;
    return std::move(split_);
  }

 private:
  // The table grows as subgraphs are found, so no reference to a scope is kept.
  Scope& scope() { return source_.scopes[scope_]; }

  Index operator_index(OperatorName name) {
    name.domain = domain_or_default(name.domain);
    const Index index = operators_.get_or_set(name, count(operators_));
    if (index == count(source_.operators)) source_.operators.push_back(name);
    return index;
  }

  void add_function(std::string_view message) {
    FunctionSite function;
    function.op =
        operator_index({last_payload(message, function_field::domain), last_payload(message, function_field::name),
                        last_payload(message, function_field::overload)});
    function.scope = count(source_.scopes);
    function.opsets = read_opsets(parts_of(message, function_field::opset_import));
    Scope& body = source_.scopes.emplace_back();
    body.messages = {keep(message)};
    body.function = count(source_.functions);
    source_.functions.push_back(std::move(function));
  }

  void index_graph() {
    const std::vector<FileText> messages = scope().messages;
    std::size_t nodes = 0;
    each_field(messages, [&](const WireField& field) {
      field.key == graph_field::node ? void(++nodes) : add_graph_field(field);
    });
    if (scope_ == Source::main_scope) reserve(nodes);
    each_field(messages, [&](const WireField& field) {
      if (field.key == graph_field::node) add_node(field.payload);
    });
    if (scope_ != Source::main_scope) return;
    for (const std::string_view message : training_) add_training(message);
  }

  void reserve(std::size_t nodes) {
    source_.definitions.reserve(source_.definitions.size() + nodes);
    source_.declarations.reserve(source_.declarations.size() + nodes);
    source_.uses.reserve(source_.uses.size() + 2 * nodes);
  }

  void add_graph_field(const WireField& field) {
    using namespace graph_field;
    switch (field.key) {
      case initializer:
      case sparse_initializer:
        return add_initializer(field);
      case input:
        return add_input(last_payload(field.payload, value_info_field::name), field.payload);
      case output:
        return add_output(last_payload(field.payload, value_info_field::name), field.payload);
      case value_info:
        return add_value_info(field.payload);
      case quantization_annotation:
        return add_annotation(field.payload);
      case name:
      case doc_string:
      case metadata:
        return;
      default:
        scope().unknown_fields += field.whole;
    }
  }

  void index_function() {
    using namespace function_field;
    const std::string_view message = scope().messages.front();
    each_field(message, [&](const WireField& field) {
      switch (field.key) {
        case input:
          return add_input(field.payload, {});
        case output:
          return add_output(field.payload, {});
        case node:
          return add_node(field.payload);
        case value_info:
          return add_value_info(field.payload);
        case name:
        case attribute:
        case doc_string:
        case opset_import:
        case domain:
        case attribute_proto:
        case overload:
        case metadata:
          return;
        default:
          scope().unknown_fields += field.whole;
      }
    });
    if (!last_payload(message, attribute_proto).data()) return;
    Definition defaults = open(Definition::Kind::holder, message);
    defaults.subject = operator_index({graph::holder_domain, "FunctionDefaults", {}});
    each_field(message, [&](const WireField& field) {
      if (field.key == attribute_proto) add_attribute(field.payload);
    });
    close(defaults);
  }

  void add_input(std::string_view name, std::string_view value_info) {
    scope().inputs.push_back({count(source_.declarations), keep(value_info)});
    source_.declarations.push_back({keep(name)});
  }

  void add_output(std::string_view name, std::string_view value_info) {
    scope().outputs.push_back({count(source_.uses), keep(value_info)});
    source_.uses.push_back({keep(name)});
  }

  void add_value_info(std::string_view message) {
    scope().mentions.push_back(
        {Mention::Kind::value_info, {keep(last_payload(message, value_info_field::name))}, keep(message)});
  }

  void add_annotation(std::string_view message) {
    scope().mentions.push_back(
        {Mention::Kind::annotated, {keep(last_payload(message, annotation_field::tensor_name))}, {}});
    each_field(message, [&](const WireField& field) {
      if (field.key != annotation_field::parameter) return;
      scope().mentions.push_back(
          {Mention::Kind::parameter, {keep(last_payload(field.payload, entry_field::value))}, {}});
    });
  }

  /// A definition owns what is added to the tables between `open` and `close`.
  Definition open(Definition::Kind kind, std::string_view message) {
    Definition definition;
    definition.message = keep(message);
    definition.kind = kind;
    definition.scope = scope_;
    definition.inputs.first = count(source_.uses);
    definition.outputs.first = count(source_.declarations);
    definition.attributes.first = count(source_.attributes);
    return definition;
  }

  void close(Definition& definition) {
    definition.inputs.last = count(source_.uses);
    definition.outputs.last = count(source_.declarations);
    definition.attributes.last = count(source_.attributes);
    source_.definitions.push_back(definition);
  }

  [[nodiscard]] Index open_definition() const { return count(source_.definitions); }

  void add_initializer(const WireField& field) {
    const bool sparse = field.key == graph_field::sparse_initializer;
    Definition definition =
        open(sparse ? Definition::Kind::sparse_initializer : Definition::Kind::initializer, field.payload);
    definition.subject = sparse ? add_sparse(field.payload) : add_tensor(field.payload);
    const Index named = sparse ? source_.sparse_tensors.back().values : definition.subject;
    source_.declarations.push_back({named == none ? FileText() : source_.tensors[named].name, open_definition()});
    if (sparse) definition.reason = Reason::sparse;
    close(definition);
  }

  Index add_tensor(std::string_view message) {
    source_.tensors.push_back({keep(message), keep(last_payload(message, tensor_field::name)), open_definition()});
    return count(source_.tensors) - 1;
  }

  void note_if_split(std::string_view message, std::initializer_list<Key> keys) {
    for (const Key key : keys) {
      if (Parts parts = parts_of(message, key); parts.size() > 1) split_.push_back(std::move(parts));
    }
  }

  Index add_sparse(std::string_view message) {
    SparseSite site;
    note_if_split(message, {sparse_field::values, sparse_field::indices});
    each_field(message, [&](const WireField& field) {
      if (field.key == sparse_field::values) site.values = add_tensor(field.payload);
      if (field.key == sparse_field::indices) site.indices = add_tensor(field.payload);
      if (field.key == sparse_field::dims || field.key == packed(sparse_field::dims)) {
        each_integer(field, [&](std::int64_t dimension) { site.shape.push_back(dimension); });
      }
    });
    source_.sparse_tensors.push_back(std::move(site));
    return count(source_.sparse_tensors) - 1;
  }

  void add_node(std::string_view message) {
    Definition node = open(Definition::Kind::node, message);
    OperatorName op;
    each_field(message, [&](const WireField& field) {
      using namespace node_field;
      switch (field.key) {
        case input:
          return source_.uses.push_back({keep(field.payload)});
        case output:
          return source_.declarations.push_back({keep(field.payload), open_definition()});
        case op_type:
          return void(op.name = field.payload);
        case domain:
          return void(op.domain = field.payload);
        case overload:
          return void(op.overload = field.payload);
        case attribute:
          return add_attribute(field.payload);
        case device_configuration:
          hold(node.reason, Reason::annotated);
          return add_sharding(field.payload);
        case name:
        case doc_string:
        case metadata:
          return;
        default:
          hold(node.reason, Reason::not_understood);
          add_unknown(field.whole);
      }
    });
    node.subject = operator_index(op);
    node.attributes.last = count(source_.attributes);
    follow_names(node, op);
    close(node);
  }

  /// Finds what a node's attributes name: Gradient has values there, and EPContext may have a file.
  void follow_names(Definition& node, const OperatorName& op) {
    const auto attributes = node.attributes.of(source_.attributes);
    for (const std::string_view name : naming_attributes(op.domain, op.name)) {
      const auto attribute = std::ranges::find(attributes, name, &Attribute::name);
      if (attribute == attributes.end()) continue;
      attribute->names_values = true;
      each_field(attribute->message, [&](const WireField& field) {
        if (field.key == attribute_field::s || field.key == attribute_field::strings)
          source_.uses.push_back({keep(field.payload)});
      });
    }
    if (op.name == "EPContext" && op.domain == "com.microsoft" && source_.integer_attribute(node, "embed_mode") == 0) {
      for (Attribute& attribute : attributes) {
        const std::string_view location = last_payload(attribute.message, attribute_field::s);
        if (attribute.name != "ep_cache_context" || location.empty()) continue;
        attribute.file = count(source_.context_files);
        source_.context_files.push_back(location);
      }
    }
  }

  void add_sharding(std::string_view configuration) {
    each_field(configuration, [&](const WireField& field) {
      if (field.key != device_field::sharding_spec) return;
      const Use use{keep(last_payload(field.payload, device_field::spec_tensor_name))};
      scope().mentions.push_back({Mention::Kind::sharding, use, {}, open_definition()});
    });
  }

  [[nodiscard]] FileText keep(std::string_view part) const { return source_.file.keep(part); }

  Attribute open_attribute(std::string_view message) {
    Attribute attribute;
    attribute.message = keep(message);
    attribute.tensors.first = count(source_.tensors);
    attribute.sparse_tensors.first = count(source_.sparse_tensors);
    attribute.graphs.first = count(source_.scopes);
    return attribute;
  }

  void close(Attribute& attribute) {
    attribute.tensors.last = count(source_.tensors);
    attribute.sparse_tensors.last = count(source_.sparse_tensors);
    attribute.graphs.last = count(source_.scopes);
    source_.attributes.push_back(attribute);
  }

  void add_unknown(std::string_view bytes) {
    Attribute attribute = open_attribute(bytes);
    attribute.is_raw = true;
    close(attribute);
  }

  void add_attribute(std::string_view message) {
    Attribute attribute = open_attribute(message);
    Index single_graph = none;
    each_field(message, [&](const WireField& field) {
      using namespace attribute_field;
      if (field.key == name) attribute.name = field.payload;
      if (field.key == ref_attr_name) attribute.has_reference = !field.payload.empty();
      if (field.key == t || field.key == tensors) add_tensor(field.payload);
      if (field.key == sparse_tensor || field.key == sparse_tensors) add_sparse(field.payload);
      if (field.key == g) add_subgraph(field.payload, single_graph);
      if (Index fresh = none; field.key == graphs) add_subgraph(field.payload, fresh);
      if (field.key == type && field.value <= static_cast<std::uint64_t>(AttributeType::type_protos)) {
        attribute.type = static_cast<AttributeType>(field.value);
      }
    });
    close(attribute);
    if (attribute.tensors.size() + attribute.sparse_tensors.size() > 1)
      note_if_split(message, {attribute_field::t, attribute_field::sparse_tensor});
  }

  /// Adds a message to the scope `index`, which is created if it is none.
  void add_subgraph(std::string_view message, Index& index) {
    if (index == none) {
      if (scope().depth == nesting_limit) throw Error(fmt::format("subgraphs nest more than {} deep", nesting_limit));
      Scope subgraph;
      subgraph.owner = open_definition();
      subgraph.function = scope().function;
      subgraph.depth = scope().depth + 1;
      index = count(source_.scopes);
      source_.scopes.push_back(std::move(subgraph));
    }
    source_.scopes[index].messages.push_back(keep(message));
  }

  /// The initializers that training binds become the holder's inputs, and its graphs become attributes.
  void add_training(std::string_view message) {
    using namespace training_field;
    Definition training = open(Definition::Kind::holder, message);
    training.subject = operator_index({graph::holder_domain, "TrainingInfo", {}});
    for (const auto& [key, name] : {std::pair(initialization, "initialization"), {algorithm, "algorithm"}}) {
      Attribute attribute = open_attribute({});
      attribute.name = name;
      attribute.type = AttributeType::graphs;
      each_field(message, [&, key = key, graph = none](const WireField& field) mutable {
        if (field.key == key) add_subgraph(field.payload, graph);
      });
      close(attribute);
    }
    each_field(message, [&](const WireField& field) {
      if (field.key != initialization_binding && field.key != update_binding) return;
      source_.uses.push_back({keep(last_payload(field.payload, entry_field::key))});
      add_unknown(field.whole);
    });
    close(training);
  }

  Source& source_;
  Index scope_ = 0;
  Map<OperatorName, Index> operators_;
  Parts training_;
  std::vector<Parts> split_;
};

}  // namespace

std::vector<Parts> index_model(Source& source) { return Indexer(source).index_model(); }

}  // namespace congru::formats::onnx
