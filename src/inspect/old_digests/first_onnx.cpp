// Version 1 knew nothing of what a kernel writes into, of names in attributes, or of the graph that runs an operation.
// It kept omitted inputs, merged placeholders, and took only the last part of a message that is given in several. So it
// has a lifter of its own, which must never change.
#include <algorithm>
#include <congru/structure/numbering.hpp>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/describe.hpp"
#include "formats/onnx/node_schemas.hpp"
#include "formats/onnx/roots.hpp"
#include "formats/onnx/tensor_proto.hpp"
#include "formats/onnx/types.hpp"
#include "formats/weights.hpp"
#include "graph/operation.hpp"
#include "inspect/old_digests/old_digests.hpp"

namespace congru::formats::old {
namespace {

using namespace onnx;
using namespace graph;

/// A domain that is imported at two versions had none.
Opsets first_opsets(const Parts& imports) {
  Opsets opsets;
  for (const std::string_view message : imports) {
    const auto [domain, version] = read_import(message);
    if (opsets.get_or_set(domain, version) != version) opsets.set(domain, 0);
  }
  return opsets;
}

void forget_names_in_attributes(Source& source) {
  source.context_files.clear();
  for (Definition& node : source.definitions) {
    for (Attribute& attribute : node.attributes.of(source.attributes)) {
      attribute.file = none;
      if (!std::exchange(attribute.names_values, false)) continue;
      for (const Key key : {attribute_field::s, attribute_field::strings})
        node.inputs.last -= static_cast<Index>(parts_of(attribute.message, key).size());
    }
  }
}

void count_stale_parameters(Source& source) {
  for (Scope& scope : source.scopes) {
    for (Mention& mention : scope.mentions) {
      if (mention.kind != Mention::Kind::stale_parameter) continue;
      mention.kind = Mention::Kind::parameter;
      if (mention.use.value != none) source.declarations[mention.use.value].is_read = true;
    }
  }
}

void first_stages(Source& source) {
  (void)index_model(source);
  if (const Parts imports = parts_of(source.file.text(), model_field::opset_import); !imports.empty())
    source.opsets = first_opsets(imports);
  for (FunctionSite& function : source.functions)
    function.opsets = first_opsets(parts_of(source.scopes[function.scope].messages[0], function_field::opset_import));
  forget_names_in_attributes(source);
  resolve_names(source);
  count_stale_parameters(source);
  order_by_dependency(source);
  learn_runtime_facts(source);
}

/// Typed fields beside raw data did not count.
void forget_typed_fields(Context& context, const Source& source, Tensors& tensors) {
  for (std::size_t i = 0; i < tensors.list.size(); ++i) {
    const auto* opaque = tensors.list[i].value.as<OpaqueAttr>();
    const TensorProto proto(source.tensors[i].message);
    if (!opaque || (!proto.is_external && !proto.raw_data)) continue;
    std::string_view description = opaque->description;
    each_field(proto.message, [&](const WireField& field) {
      if (is_data_field(field.key) && field.key != tensor_field::raw_data)
        description.remove_suffix(field.whole.size());
    });
    tensors.list[i].value = context.make<OpaqueAttr>(description, opaque->data);
  }
}

/// The last field of a type's last part, with only its last shape. Returns the type that it holds.
Parts cut_to_last_head(const Parts& message, std::string& head) {
  std::optional<WireField> last;
  each_field(message.back(), [&](const WireField& field) {
    if (field.key != type_field::denotation) last = field;
  });
  if (!last) return {};
  using namespace type_field;
  const bool is_tensor = last->key == tensor || last->key == sparse_tensor;
  if (!is_tensor && last->key != sequence && last->key != optional && last->key != map) {
    head = last->whole;
    return {};
  }
  const Key nested = is_tensor ? shape : last->key == map ? map_value : inner;
  const Parts parts = parts_of(last->payload, nested);
  std::string body;
  each_field(last->payload, [&](const WireField& field) { body += field.key == nested ? "" : field.whole; });
  if (is_tensor && !parts.empty()) add_field(body, nested, parts.back());
  add_field(head, last->key, body);
  return is_tensor ? Parts() : parts;
}

std::string first_type_text(Parts message) {
  std::string text;
  std::size_t open = 0;
  while (!message.empty()) {
    std::string head;
    message = cut_to_last_head(message, head);
    text += type_text(Parts{head});
    if (message.empty()) break;
    text.pop_back();  // The `>` that comes after the inner type.
    ++open;
  }
  return text.append(open, '>');
}

/// A type was a text, and of several kinds of value only the stray fields counted.
AttributeValue first_attribute(const Attribute& attribute, AttributeValue read) {
  Array<Value> odd = read.value.get<Array<Value>>().value_or(Array<Value>());
  if (odd.size() < 3 || !odd[1].is<Array<Value>>()) odd = {read.value};
  if (!node_in<AttributeRef>(odd[0]) && attribute.type == AttributeType::tp) {
    const Parts parts = parts_of(attribute.message, attribute_field::tp);
    odd.set(0, parts.empty() ? "" : "type " + first_type_text(parts));
  } else if (!node_in<AttributeRef>(odd[0]) && attribute.type == AttributeType::type_protos) {
    Array<String> texts;
    for (const std::string_view one : parts_of(attribute.message, attribute_field::type_protos))
      texts.push_back("type " + first_type_text({one}));
    odd.set(0, texts);
  }
  if (odd.size() <= 3) return {odd.size() == 1 ? odd[0] : odd, read.understood};
  auto parts = odd[1].as<Array<Value>>();
  for (Index i = 0; i < attribute.tensors.size(); ++i) parts.pop_back();
  if (node_in<OpaqueAttr>(odd[2])->data.empty()) return {odd[0], attribute.type != AttributeType::undefined};
  return {Array<Value>{odd[0], parts, odd[2]}, false};
}

class FirstLifter {
 public:
  FirstLifter(Context& context, const Source& source, const Tensors& tensors, bool structure_only)
      : context_(context),
        source_(source),
        attributes_{context, source, tensors, result_.graphs, structure_only},
        has_distinct_(source.scopes.size()) {}

  Lifted lift() && {
    result_.definitions.resize(source_.definitions.size());
    result_.graphs.resize(source_.scopes.size());
    result_.values.resize(source_.declarations.size());
    for (const Scope& scope : source_.scopes) {
      for (const Port& input : scope.inputs) result_.values[input.index] = make<Input>(type_of(input));
    }
    for (const Step step : source_.order) step.is_scope ? lift_scope(step.index) : lift_definition(step.index);
    result_.program = make_program(context_, source_, result_.graphs, type_of, nullptr);
    return std::move(result_);
  }

 private:
  static std::string type_of(const Port& port) {
    return first_type_text(parts_of(port.value_info, value_info_field::type));
  }

  Ref<Term> merged(const Ref<Term>& term) { return cast<Term>(terms_.term(terms_.number_alone(*term))); }

  Ref<Term> term_of(const Use& use) {
    if (use.value != none) return result_.values[use.value];
    return use.name.empty() ? nullptr : merged(make<Unbound>(use.name));
  }

  [[nodiscard]] bool is_defined_twice(Index op) const {
    return std::ranges::count(source_.functions, op, &FunctionSite::op) > 1;
  }

  /// Raises `is_distinct` where the operation must not merge.
  Ref<Term> operation(Index index, bool& is_distinct) {
    const Definition& node = source_.definitions[index];
    const bool is_node = node.kind == Definition::Kind::node;
    Map<String, Value> values;
    for (const Attribute& attribute : node.attributes.of(source_.attributes)) {
      const AttributeValue read = first_attribute(attribute, attributes_.read(attribute));
      const bool is_repeat = values.contains(attribute.name);
      is_distinct |= is_node && (is_repeat || !read.understood);
      values.set(is_repeat ? repeated_key(attribute.name, values.size()) : String(attribute.name), read.value);
    }
    for (Index scope = source_.graphs(node).first; scope < source_.graphs(node).last; ++scope)
      is_distinct |= has_distinct_[scope];
    const Schema* schema = schemas_.standard(node);
    const Index function = source_.function_of[node.subject];
    if (function != none && !schemas_.named(node) && !is_defined_twice(node.subject)) {
      is_distinct |= has_distinct_[source_.functions[function].scope];
    } else {
      is_distinct |= is_node && !schema;
    }
    if (schema && schema->trait == Trait::constant && values.size() == 1) {
      if (const Ref<Attr> value = attributes_.as_tensor(values.begin()->second, index)) return make<Constant>(value);
    }
    return cast<Term>(make_node(node_type<Op>(), nullptr, [&](Node& made) {
      auto& op = static_cast<Op&>(made);
      op.op = plain_operator(context_, source_.operators[node.subject]);
      op.attributes = values;
      for (const Use& use : node.inputs.of(source_.uses)) op.inputs.push_back(term_of(use));
      for (const Declaration& output : node.outputs.of(source_.declarations))
        op.outputs.push_back(!output.name.empty());
      if (schema) complete(op, *schema);
      is_distinct |= schema && may_be_random(op, *schema);
    }));
  }

  void lift_definition(Index index) {
    const Definition& definition = source_.definitions[index];
    const auto outputs = definition.outputs.of(source_.declarations);
    bool is_distinct = definition.reason >= Reason::trained;
    for (const Declaration& output : outputs) is_distinct |= output.reason >= Reason::trained;
    Lifted::Entry& entry = result_.definitions[index];
    if (definition.kind == Definition::Kind::initializer) {
      entry.likeness = merged(make<Constant>(attributes_.tensors.list[definition.subject].value));
    } else if (definition.kind == Definition::Kind::sparse_initializer) {
      entry.likeness = merged(make<Constant>(attributes_.sparse(definition.subject)));
    } else {
      entry.likeness = merged(operation(index, is_distinct));
    }
    is_distinct |= entry.likeness.as<Constant>() && entry.likeness.as<Constant>()->value.as<OpaqueAttr>();
    if (is_distinct) has_distinct_[definition.scope] = true;
    entry.term = is_distinct ? with_identity(entry.likeness) : entry.likeness;
    entry.first_equal = entry.term.get();
    for (Index i = 0; i < outputs.size(); ++i) {
      if (!outputs[i].name.empty())
        result_.values[definition.outputs.first + i] =
            outputs.size() == 1 ? entry.term : merged(output(cast<Op>(entry.term), i));
    }
  }

  void lift_scope(Index index) {
    const Scope& scope = source_.scopes[index];
    result_.graphs[index] = cast<Graph>(make_node(node_type<Graph>(), nullptr, [&](Node& made) {
      auto& graph = static_cast<Graph&>(made);
      for (const Port& input : scope.inputs) {
        graph.inputs.push_back(cast<Input>(result_.values[input.index]));
        graph.defaults.push_back(input.initializer == none ? nullptr : result_.definitions[input.initializer].term);
      }
      for (const Port& output : scope.outputs) graph.outputs.push_back(term_of(source_.uses[output.index]));
      graph.unused = roots_.find(index).unused;
      if (!scope.unknown_fields.empty()) {
        has_distinct_[index] = true;
        graph.unused.push_back(make<Constant>(make<OpaqueAttr>("fields", Bytes::copy(as_bytes(scope.unknown_fields)))));
      }
      for (const Lifted::Entry& entry : scope.definitions.of(result_.definitions)) {
        if (scope.owner != none && entry.term != entry.likeness) graph.effects.push_back(entry.term);
      }
    }));
  }

  Context& context_;
  const Source& source_;
  Lifted result_;
  AttributeReader attributes_;
  std::vector<bool> has_distinct_;  // For each scope.
  NodeSchemas schemas_{source_};
  RootFinder roots_{source_, result_};
  TermNumbering terms_;
};

}  // namespace

Model read_first_onnx(const Reading& reading) {
  const Source source(reading.file, &first_stages);
  Model model;
  Tensors tensors;
  reading_protobuf(source.file, [&] {
    Context& context = reading.context;
    tensors = read_tensors(context, source, reading.options, std::vector<bool>(source.definitions.size()));
    forget_typed_fields(context, source, tensors);
    model = describe(source, tensors, FirstLifter(context, source, tensors, reading.options.structure_only).lift());
  });
  tensors.files.push_back(source.file);
  record_files(model, std::move(tensors.files));
  return model;
}

}  // namespace congru::formats::old
