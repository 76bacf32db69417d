// Lifting merges equal terms, which settles what counts. This builds the same program once more with one object for
// each definition, since a writer must give back what the file had: twins keep their names, and stay where they were.
#include <algorithm>
#include <congru/containers/set.hpp>
#include <ranges>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/lift.hpp"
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

Spelling spelling_of(const Attribute& attribute, const Value& value) {
  std::string message;
  each_field(attribute.message, [&](const WireField& field) { add_without_parts(message, field); });
  const bool has_parts = attribute.tensors.size() + attribute.sparse_tensors.size() + attribute.graphs.size() != 0;
  return {has_parts || attribute.file != none ? Value() : value, message};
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
void read_fields(Origin& origin, const InputFile& file, const Message& message, CommonFields keys,
                 std::initializer_list<Key> kept) {
  std::string rest;
  each_field(message, [&](const WireField& field) {
    file.glance_at(field.whole);
    if (field.key == keys.name) origin.name = field.payload;
    if (field.key == keys.doc_string) origin.doc_string = field.payload;
    if (field.key == keys.metadata)
      origin.metadata.set(last_payload(field.payload, entry_field::key),
                          last_payload(field.payload, entry_field::value));
    if (std::ranges::count(kept, field.key) != 0) rest += field.whole;
  });
  origin.fields = rest;
}

class OriginReader {
 public:
  OriginReader(Context& own, const Source& source, const Tensors& tensors, const Lifted& lifted,
               const LiftOptions& options)
      : source_(source),
        lifted_(lifted),
        definitions_(source.definitions.size()),
        values_(source.declarations.size()),
        graphs_(source.scopes.size()),
        is_operand_(source.definitions.size()),
        attributes_{own, source, tensors, graphs_, options.structure_only} {}

  Ref<Program> read() && {
    find_value_infos();
    for (const Use& use : source_.uses) {
      if (source_.producer(use) != none) is_operand_[source_.producer(use)] = true;
    }
    for (Index scope = 0; scope < source_.scopes.size(); ++scope) {
      for (const Port& input : source_.scopes[scope].inputs) add_input(input, scope);
    }
    for (const Step step : source_.order) step.is_scope ? add_graph(step.index) : add_definition(step.index);
    return modified(*lifted_.program, [&](Program& program) {
      program.graph = graphs_[Source::main_scope];
      auto site = source_.functions.begin();
      for (const auto& [op, function] : lifted_.program->functions)
        program.functions.set(op, make<Function>(function->opsets, graphs_[site++->scope]));
      program.origin = new_origin(none, [&](Origin& origin) { origin.fields = other_model_fields(); });
    });
  }

 private:
  template <class Fill>
  Ref<Origin> new_origin(Index scope, const Fill& fill) const {
    return cast<Origin>(make_node(node_type<Origin>(), nullptr, [&](Node& node) {
      auto& origin = static_cast<Origin&>(node);
      origin.graph = scope + 1;
      origin.vouches_for_types = has_types_;
      fill(origin);
    }));
  }

  [[nodiscard]] std::string other_model_fields() const {
    using namespace model_field;
    constexpr Key known[] = {ir_version, producer_name,      producer_version, domain,   model_version,
                             doc_string, model_field::graph, opset_import,     metadata, training_info,
                             function};
    std::string fields;
    each_field(source_.file.text(), [&](const WireField& field) {
      if (std::ranges::count(known, field.key) == 0) fields += field.whole;
    });
    return fields;
  }

  [[nodiscard]] Index scope_of(Index value) const {
    const Index definition = source_.declarations[value].definition;
    return definition == none ? none : source_.definitions[definition].scope;
  }

  void find_value_infos() {
    const auto is_value_info = [](const Mention& mention) { return mention.kind == Mention::Kind::value_info; };
    has_types_ = std::ranges::any_of(source_.scopes, [&](const Scope& scope) {
      return scope.owner != none || std::ranges::any_of(scope.mentions, is_value_info);
    });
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

  /// A type is read once, however many values have it.
  Label label(std::string_view name, std::string_view value_info) {
    Label label{name};
    if (value_info.empty()) return label;
    source_.file.glance_at(value_info);
    const Parts parts = parts_of(value_info, value_info_field::type);
    bool is_plain = parts.size() == 1;
    if (!is_plain) {
      label.type = read_type(parts, source_.edition);
    } else if (const auto* known = types_.lookup(parts[0])) {
      std::tie(label.type, is_plain) = *known;
    } else {
      label.type = read_type(parts, source_.edition);
      is_plain = label.type && type_message(*label.type) == parts[0];
      types_.set(parts[0], {label.type, is_plain});
    }
    std::string rest;
    each_field(value_info, [&](const WireField& field) {
      if (field.key != value_info_field::name && (field.key != value_info_field::type || !is_plain))
        rest += field.whole;
    });
    label.fields = rest;
    return label;
  }

  Label label(Index value, std::string_view port = {}) {
    Label found = label(source_.declarations[value].name, port.empty() && has_types_ ? value_infos_[value] : port);
    found.is_repeated = source_.declarations[value].hides;
    return found;
  }

  void add_input(const Port& input, Index scope) {
    values_[input.index] = make<Input>(
        lifted_.values[input.index].as<Input>()->type,
        new_origin(scope, [&](Origin& origin) { origin.outputs = {label(input.index, input.value_info)}; }));
  }

  [[nodiscard]] Ref<Term> term_of(const Use& use) const {
    if (use.value != none) return values_[use.value];
    return use.name.empty() ? nullptr : make<Unbound>(use.name);
  }

  void describe(Origin& origin, Index index) {
    const Definition& definition = source_.definitions[index];
    origin.position = index + 1;
    origin.given_defaults = lifted_.definitions[index].given_defaults;
    origin.outputs.reserve(definition.outputs.size());
    for (Index value = definition.outputs.first; value < definition.outputs.last; ++value)
      origin.outputs.push_back(label(value));
    if (definition.kind == Definition::Kind::node) {
      using namespace node_field;
      read_fields(origin, source_.file, definition.message, {name, doc_string, metadata}, {device_configuration});
    }
  }

  void spell_constant(Origin& origin, const Definition& definition, const Constant& constant) const {
    origin.is_constant_node = definition.kind == Definition::Kind::node;
    std::string message;
    if (origin.is_constant_node) {
      each_field(source_.attributes[definition.attributes.first].message, [&](const WireField& field) {
        if (is_part_field(field.key) || field.key == attribute_field::doc_string) add_without_parts(message, field);
      });
    } else if (definition.kind == Definition::Kind::sparse_initializer) {
      add_field(message, attribute_field::sparse_tensor, sparse_without_elements(definition.message));
    } else if (!is_plain(definition.message, constant.value)) {
      add_field(message, attribute_field::t, without_elements(definition.message));
    }
    if (!message.empty()) origin.spellings.set("value", {{}, message});
  }

  Ref<Op> operation(Index index, const Op& merged) {
    const Definition& node = source_.definitions[index];
    Map<String, Value> attributes = merged.attributes;
    Ref<Origin> origin = new_origin(node.scope, [&](Origin& fresh) {
      describe(fresh, index);
      if (lifted_.definitions[index].has_plain_attributes) return;
      attributes_.read_all(node, [&](const String& key, const Attribute& attribute, const AttributeValue& read) {
        if (attribute.graphs.size() != 0) attributes.set(key, read.value);
        if (!read.is_plain && !attribute.is_raw) fresh.spellings.set(key, spelling_of(attribute, read.value));
      });
    });
    const auto uses = node.inputs.of(source_.uses);
    Array<Ref<Term>> inputs;
    inputs.reserve(merged.inputs.size());
    for (const Use& use : uses.first(merged.inputs.size())) inputs.push_back(term_of(use));
    return make<Op>(merged.op, std::move(attributes), std::move(inputs), merged.left ? term_of(uses[0]) : nullptr,
                    merged.left ? term_of(uses[1]) : nullptr, merged.outputs, merged.identity, std::move(origin));
  }

  void add_definition(Index index) {
    const Definition& definition = source_.definitions[index];
    const Ref<Term>& merged = lifted_.definitions[index].term;
    source_.file.glance_at(definition.message);
    if (const auto* constant = merged.as<Constant>()) {
      values_[definition.outputs.first] = definitions_[index] =
          make<Constant>(constant->value, constant->identity, new_origin(definition.scope, [&](Origin& origin) {
                           describe(origin, index);
                           spell_constant(origin, definition, *constant);
                         }));
      return;
    }
    const Ref<Op> op = operation(index, *merged.as<Op>());
    definitions_[index] = op;
    for (Index i = 0; i < op->outputs.size(); ++i) {
      if (op->outputs[i]) values_[definition.outputs.first + i] = output(op, i);
    }
  }

  void describe_graph(Origin& origin, Index index) {
    const Scope& scope = source_.scopes[index];
    if (scope.function != none && scope.owner == none) {
      using namespace function_field;
      read_fields(origin, source_.file, scope.messages, {name, doc_string, metadata}, {attribute, overload});
    } else {
      using namespace graph_field;
      read_fields(origin, source_.file, scope.messages, {name, doc_string, metadata}, {quantization_annotation});
    }
    for (const Port& port : scope.outputs) {
      const Use& use = source_.uses[port.index];
      Label found = label(use.name, port.value_info);
      found.is_repeated = use.value == none || origin_of(*values_[use.value])->graph != origin.graph;
      origin.outputs.push_back(std::move(found));
    }
    // The subgraphs of ONNX Runtime's BeamSearch need the types of the outer values that they read.
    std::string fields = origin.fields.str();
    for (const Mention& mention : scope.mentions) {
      if (mention.kind == Mention::Kind::value_info && mention.use.value != none && scope.owner != none &&
          scope_of(mention.use.value) != index)
        add_field(fields, graph_field::value_info, mention.message);
    }
    origin.fields = fields;
  }

  /// Gives each of the merged graph's lists this scope's own objects, and keeps the rest of what nothing reads.
  void list_roots(Graph& graph, const Scope& scope) {
    Set<const Term*> unlisted(graph.unused | std::views::transform(&Ref<Term>::get));
    Map<const Term*, Ref<Term>> own;
    for (Index i = scope.definitions.first; i < scope.definitions.last; ++i) {
      const Term* merged = is_operand_[i] && graph.effects.empty() ? nullptr : lifted_.definitions[i].term.get();
      if (merged) own.get_or_set(merged, definitions_[i]);
      if (is_operand_[i]) continue;
      unlisted.erase(merged) ? own.set(merged, definitions_[i]) : graph.spare.push_back(definitions_[i]);
    }
    const auto own_object = [&](const Ref<Term>& merged) { return own.get(merged.get()).value_or(merged); };
    graph.unused = transform(graph.unused, own_object);
    graph.effects = transform(graph.effects, own_object);
  }

  void add_graph(Index index) {
    const Scope& scope = source_.scopes[index];
    graphs_[index] = modified(*lifted_.graphs[index], [&](Graph& graph) {
      for (std::size_t i = 0; i < scope.inputs.size(); ++i) {
        const Port& input = scope.inputs[i];
        graph.inputs.set(i, cast<Input>(values_[input.index]));
        if (input.initializer == none) continue;
        graph.defaults.set(i, definitions_[input.initializer]);
        is_operand_[input.initializer] = true;
      }
      for (std::size_t i = 0; i < scope.outputs.size(); ++i)
        graph.outputs.set(i, term_of(source_.uses[scope.outputs[i].index]));
      list_roots(graph, scope);
      graph.origin = new_origin(index, [&](Origin& origin) { describe_graph(origin, index); });
    });
  }

  const Source& source_;
  const Lifted& lifted_;
  std::vector<Ref<Term>> definitions_;
  std::vector<Ref<Term>> values_;
  std::vector<Ref<Graph>> graphs_;
  std::vector<bool> is_operand_;
  AttributeReader attributes_;
  bool has_types_ = false;
  std::vector<std::string_view> value_infos_;                // For each declaration.
  Map<std::string_view, std::pair<Ref<Type>, bool>> types_;  // By message, with whether the type says all of that.
};

}  // namespace

Ref<Program> with_origins(Context& own, const Source& source, const Tensors& tensors, const Lifted& lifted,
                          const LiftOptions& options) {
  return OriginReader(own, source, tensors, lifted, options).read();
}

}  // namespace congru::formats::onnx
