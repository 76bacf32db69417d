#include "formats/onnx/origins.hpp"

#include <algorithm>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/tensor_proto.hpp"
#include "formats/onnx/types.hpp"

namespace congru::formats::onnx {
namespace {

using namespace graph;

std::string sparse_without_elements(std::string_view message) {
  std::string result;
  each_field(message, [&](const WireField& field) {
    const bool is_tensor = field.key == sparse_field::values || field.key == sparse_field::indices;
    is_tensor ? add_field(result, field.key, without_elements(field.payload)) : void(result += field.whole);
  });
  return result;
}

void add_without_parts(std::string& result, const WireField& field) {
  using namespace attribute_field;
  if (field.key == t || field.key == tensors) return add_field(result, field.key, without_elements(field.payload));
  if (field.key == g || field.key == graphs) return add_field(result, field.key, {});
  is_part_field(field.key) ? add_field(result, field.key, sparse_without_elements(field.payload))
                           : void(result += field.whole);
}

/// Whether a tensor's value and name say all that its message does.
bool is_plain(std::string_view tensor, const Ref<Attr>& value) {
  using namespace tensor_field;
  bool is_plain = !value.as<OpaqueAttr>();
  each_field(tensor, [&](const WireField& field) {
    is_plain &= number_of(field.key) <= number_of(data_type) || field.key == name || is_data_field(field.key);
  });
  return is_plain;
}

/// The keys of the fields that an Origin has by name.
struct CommonFields {
  Key name, doc_string, metadata;
};

template <class Message>
void read_fields(Origin& origin, const Message& message, CommonFields keys, std::initializer_list<Key> kept) {
  std::string rest;
  each_field(message, [&](const WireField& field) {
    if (field.key == keys.name) origin.name = field.payload;
    if (field.key == keys.doc_string) origin.doc_string = field.payload;
    if (field.key == keys.metadata)
      origin.metadata.set(last_payload(field.payload, entry_field::key),
                          last_payload(field.payload, entry_field::value));
    if (std::ranges::count(kept, field.key) != 0) rest += field.whole;
  });
  origin.fields = rest;
}

std::uint32_t outer_shapes(const Source& source, const Definition& node) {
  std::uint32_t bits = 0;
  if (source.scopes[node.scope].owner == none) return bits;
  for (Index i = 0; i < std::min<Index>(node.inputs.size(), 32); ++i) {
    const Index operand = source.producer(source.uses[node.inputs.first + i]);
    if (operand != none && source.definitions[operand].scope != node.scope && source.facts_of(node).shape.has(i))
      bits |= 1U << i;
  }
  return bits;
}

bool is_value_info(const Mention& mention) { return mention.kind == Mention::Kind::value_info; }

}  // namespace

Spelling spelling_of(const Attribute& attribute, const Value& value) {
  std::string message;
  each_field(attribute.message, [&](const WireField& field) { add_without_parts(message, field); });
  const bool has_parts = attribute.tensors.size() + attribute.sparse_tensors.size() + attribute.graphs.size() != 0;
  return {has_parts || attribute.file != none ? Value() : value, message};
}

OriginReader::OriginReader(const Source& source)
    : source_(source), has_types_(std::ranges::any_of(source.scopes, [](const Scope& scope) {
        return scope.owner != none || std::ranges::any_of(scope.mentions, is_value_info);
      })) {
  if (!has_types_) return;
  value_infos_.resize(source_.declarations.size());
  const auto offer = [&](Index value, std::string_view message) {
    if (value != none && value_infos_[value].empty()) value_infos_[value] = message;
  };
  for (const Scope& scope : source_.scopes) {
    for (const Mention& mention : scope.mentions) offer(mention.use.value, mention.message);
    for (const Port& output : scope.outputs) offer(source_.uses[output.index].value, output.value_info);
  }
}

template <class Fill>
Ref<Origin> OriginReader::new_origin(Index scope, const Fill& fill) const {
  return cast<Origin>(make_node(node_type<Origin>(), nullptr, [&](Node& node) {
    auto& origin = static_cast<Origin&>(node);
    origin.graph = scope + 1;
    origin.vouches_for_types = has_types_;
    fill(origin);
  }));
}

/// A type is read once, however many values have it.
Label OriginReader::label(std::string_view name, std::string_view value_info) {
  Label label{name};
  if (value_info.empty()) return label;
  const Parts parts = parts_of(value_info, value_info_field::type);
  bool is_plain = parts.size() == 1;
  if (!is_plain) {
    label.type = read_type(parts);
  } else if (const auto* known = types_.lookup(parts[0])) {
    std::tie(label.type, is_plain) = *known;
  } else {
    label.type = read_type(parts);
    is_plain = label.type && type_message(*label.type) == parts[0];
    types_.set(parts[0], {label.type, is_plain});
  }
  std::string rest;
  each_field(value_info, [&](const WireField& field) {
    if (field.key != value_info_field::name && (field.key != value_info_field::type || !is_plain)) rest += field.whole;
  });
  label.fields = rest;
  return label;
}

Label OriginReader::label(Index value, std::string_view port) {
  Label found = label(source_.declarations[value].name, port.empty() && has_types_ ? value_infos_[value] : port);
  found.is_repeated = source_.declarations[value].hides;
  return found;
}

Ref<Origin> OriginReader::of_input(const Port& input, Index scope) {
  return new_origin(scope, [&](Origin& origin) { origin.outputs = {label(input.index, input.value_info)}; });
}

void OriginReader::describe(Origin& origin, Index index) {
  const Definition& definition = source_.definitions[index];
  origin.position = index + 1;
  origin.outputs.reserve(definition.outputs.size());
  for (Index value = definition.outputs.first; value < definition.outputs.last; ++value)
    origin.outputs.push_back(label(value));
  if (definition.kind == Definition::Kind::node) {
    using namespace node_field;
    read_fields(origin, definition.message, {name, doc_string, metadata}, {device_configuration});
  }
}

Ref<Origin> OriginReader::of_constant(Index index, const Ref<Attr>& value) {
  const Definition& definition = source_.definitions[index];
  std::string message;
  if (definition.kind == Definition::Kind::node) {
    each_field(source_.attributes[definition.attributes.first].message, [&](const WireField& field) {
      if (is_part_field(field.key) || field.key == attribute_field::doc_string) add_without_parts(message, field);
    });
  } else if (definition.kind == Definition::Kind::sparse_initializer) {
    add_field(message, attribute_field::sparse_tensor, sparse_without_elements(definition.message));
  } else if (!is_plain(definition.message, value)) {
    add_field(message, attribute_field::t, without_elements(definition.message));
  }
  return new_origin(definition.scope, [&](Origin& origin) {
    describe(origin, index);
    origin.had_namesake = source_.declarations[definition.outputs.first].reason >= Reason::ambiguous;
    origin.is_constant_node = definition.kind == Definition::Kind::node;
    if (!message.empty()) origin.spellings.set("value", {{}, message});
  });
}

Ref<Origin> OriginReader::of_operation(Index index, std::uint32_t given_defaults, Map<String, Spelling> spellings) {
  return new_origin(source_.definitions[index].scope, [&](Origin& origin) {
    describe(origin, index);
    origin.given_defaults = given_defaults;
    origin.outer_shapes = outer_shapes(source_, source_.definitions[index]);
    origin.spellings = std::move(spellings);
  });
}

Ref<Origin> OriginReader::of_graph(Index index, const std::vector<Ref<Term>>& values) {
  const Scope& scope = source_.scopes[index];
  const auto is_own = [&](const Use& use) {
    return use.value != none && origin_of(*values[use.value])->graph == index + 1;
  };
  return new_origin(index, [&](Origin& origin) {
    if (scope.function != none && scope.owner == none) {
      using namespace function_field;
      read_fields(origin, scope.messages, {name, doc_string, metadata}, {attribute, overload});
    } else {
      using namespace graph_field;
      read_fields(origin, scope.messages, {name, doc_string, metadata}, {quantization_annotation});
    }
    for (const Port& port : scope.outputs) {
      const Use& use = source_.uses[port.index];
      Label found = label(use.name, port.value_info);
      found.is_repeated = !is_own(use);
      origin.outputs.push_back(std::move(found));
    }
    // The subgraphs of ONNX Runtime's BeamSearch need the types of the outer values that they read.
    std::string fields = origin.fields.str();
    for (const Mention& mention : scope.mentions) {
      const bool is_outer = mention.use.value != none && (!values[mention.use.value] || !is_own(mention.use));
      if (is_value_info(mention) && is_outer) add_field(fields, graph_field::value_info, mention.message);
    }
    origin.fields = fields;
  });
}

Ref<Origin> OriginReader::of_program() const {
  using namespace model_field;
  constexpr Key known[] = {ir_version, producer_name,      producer_version, domain,   model_version,
                           doc_string, model_field::graph, opset_import,     metadata, training_info,
                           function};
  std::string fields;
  each_field(source_.file.text(), [&](const WireField& field) {
    if (std::ranges::count(known, field.key) == 0) fields += field.whole;
  });
  return new_origin(none, [&](Origin& origin) { origin.fields = fields; });
}

}  // namespace congru::formats::onnx
