// Definitions become terms in the order of their dependencies, so each finds its operands made. A TermNumbering finds
// the equal ones, and a definition that must not merge gets an identity of its own.
#include "formats/onnx/lift.hpp"

#include <fmt/format.h>

#include <congru/structure/numbering.hpp>
#include <congru/structure/walk.hpp>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/node_schemas.hpp"
#include "formats/onnx/origins.hpp"
#include "formats/onnx/roots.hpp"
#include "formats/onnx/types.hpp"
#include "graph/operation.hpp"

namespace congru::formats::onnx {
namespace {

using namespace graph;

/// Whether the term itself has a weight whose contents were left out. Two such may differ, so they must not merge.
bool has_placeholder(const Term& term) {
  const auto holds_one = [](AnyView value) {
    return !walk(
        value, [](const ElidedAttr& /*weight*/) { return Walk::stop; },
        [](const Graph& /*subgraph*/) { return Walk::skip_children; });
  };
  return as<Op>(term) ? holds_one(as<Op>(term)->attributes) : holds_one(as<Constant>(term)->value);
}

/// The classical operators keep what they have learned in lists of floats.
void elide_lists_of_floats(Map<String, Value>& attributes) {
  for (const auto& [name, value] : attributes) {
    if (const auto floats = value.get<Array<float>>())
      attributes.set(name, make<ElidedAttr>(TensorType{DType::f32, {std::ssize(*floats)}}));
  }
}

std::uint32_t given_defaults(const Schema& schema, const Map<String, Value>& attributes) {
  std::uint32_t given = 0;
  std::uint32_t bit = 1;
  for (const auto& [name, value] : schema.defaults) given |= std::exchange(bit, bit << 1U) * attributes.contains(name);
  return given;
}

class Lifter {
 public:
  Lifter(Context& context, Context& own, const Source& source, const Tensors& tensors, const LiftOptions& options)
      : context_(context),
        source_(source),
        options_(options),
        contained_(source.scopes.size(), Reason::none),
        attributes_{own, source, tensors, result_.graphs, options.structure_only} {
    for (const OperatorName& op : source.operators) operators_.push_back(plain_operator(context, op));
    for (Index i = 0; i < source.functions.size(); ++i) {
      const Index op = source.functions[i].op;
      if (source.function_of[op] != i) redefined_.insert(op);
    }
    if (options.origins == Origins::kept) origins_.emplace(source);
  }

  Lifted lift() && {
    result_.definitions.resize(source_.definitions.size());
    result_.graphs.resize(source_.scopes.size());
    result_.values.resize(source_.declarations.size());
    terms_.reserve(source_.definitions.size());
    for (Index scope = 0; scope < source_.scopes.size(); ++scope) {
      for (const Port& input : source_.scopes[scope].inputs)
        result_.values[input.index] =
            make<Input>(type_of_port(input), origins_ ? origins_->of_input(input, scope) : nullptr);
    }
    for (const Step step : source_.order) step.is_scope ? finish_scope(step.index) : lift_definition(step.index);
    result_.program =
        make_program(context_, source_, result_.graphs, type_of_port, origins_ ? origins_->of_program() : nullptr);
    return std::move(result_);
  }

 private:
  template <class T, class... Args>
  Ref<Term> merged(Args&&... fields) {
    return first_equal(make<T>(std::forward<Args>(fields)...));
  }
  Ref<Term> first_equal(Ref<Term> term) {
    return origins_ ? std::move(term) : cast<Term>(terms_.term(terms_.number_alone(*term)));
  }

  static std::string type_of_port(const Port& port) {
    return type_text(parts_of(port.value_info, value_info_field::type));
  }

  /// Training feeds and binds the values of its graphs by name.
  [[nodiscard]] bool is_for_training(Index scope) const {
    const Index owner = source_.scopes[scope].owner;
    return owner != none && source_.definitions[owner].kind == Definition::Kind::holder &&
           source_.scopes[scope].function == none;
  }

  Ref<Term> term_of(const Use& use) {
    if (use.value != none) return result_.values[use.value];
    return use.name.empty() ? nullptr : merged<Unbound>(use.name);
  }

  void lift_definition(Index index) {
    const Definition& definition = source_.definitions[index];
    Lifted::Entry& entry = result_.definitions[index];
    entry.reason = definition.reason;
    for (const Declaration& output : definition.outputs.of(source_.declarations)) hold(entry.reason, output.reason);

    if (definition.kind == Definition::Kind::initializer) {
      entry.term = constant(attributes_.tensors.list[definition.subject].value, index);
    } else if (definition.kind == Definition::Kind::sparse_initializer) {
      entry.term = constant(attributes_.sparse(definition.subject), index);
    } else {
      entry.term = operation(index, entry);
    }
    entry.likeness = entry.term;
    if (definition.kind != Definition::Kind::node && is_for_training(definition.scope)) {
      hold(entry.reason, Reason::trained);
      entry.term = with_identity(entry.term, make<StringAttr>(source_.name_of(definition)));
    } else if (const std::string* link = source_.contested.lookup(index)) {
      hold(contained_[definition.scope], std::max(entry.reason, Reason::not_understood));
      entry.term = with_identity(entry.term, make<StringAttr>(*link));
    } else if (entry.reason >= options_.distinct_from) {
      hold(contained_[definition.scope], entry.reason);
      entry.term = with_identity(entry.term);
    } else if ((options_.structure_only || options_.without_external_data) && has_placeholder(*entry.term)) {
      entry.likeness = entry.term = with_identity(entry.term);
    }
    entry.first_equal = origins_ ? terms_.term(terms_.number(*entry.term)).as<Term>() : entry.term.get();
    const bool has_several_outputs = entry.term.as<Op>() && entry.term.as<Op>()->outputs.size() > 1;
    for (Index i = 0; i < definition.outputs.size(); ++i) {
      const Index value = definition.outputs.first + i;
      if (source_.declarations[value].name.empty()) continue;
      result_.values[value] = has_several_outputs ? merged<Result>(cast<Op>(entry.term), i) : entry.term;
    }
  }

  Ref<Term> constant(const Ref<Attr>& value, Index index) {
    if (value.as<OpaqueAttr>()) hold(result_.definitions[index].reason, Reason::not_understood);
    return merged<Constant>(value, nullptr, origins_ ? origins_->of_constant(index, value) : nullptr);
  }

  /// An operation that the table describes in full gets its operator's version, and then holds its own rules.
  const Ref<Operator>& operator_of(const Definition& node, bool is_described) {
    const Ref<Operator>& plain = operators_[node.subject];
    const Opsets& opsets = schemas_.opsets_of(node);
    if (!is_described && is_known_opset(plain->dialect->name, opsets.get(plain->dialect->name).value_or(1)))
      return plain;
    const std::pair key(source_.scopes[node.scope].function, node.subject);
    if (const Ref<Operator>* known = versioned_.lookup(key)) return *known;
    const std::int64_t version = source_.callee(node) == none ? version_in(opsets, *plain) : 0;
    return versioned_.get_or_set(key, context_.make<Operator>(plain->dialect, plain->name, plain->overload, version));
  }

  struct Attributes {
    Map<String, Value> values;
    Map<String, Spelling> spellings;
    bool are_understood = true;
  };

  Attributes read_attributes(const Definition& node) {
    Attributes found;
    found.values =
        attributes_.read_all(node, [&](const String& key, const Attribute& attribute, const AttributeValue& read) {
          found.are_understood &= read.understood;
          if (origins_ && !read.is_plain && !attribute.is_raw)
            found.spellings.set(key, spelling_of(attribute, read.value));
        });
    return found;
  }

  Array<bool> output_presence(std::span<const Declaration> outputs) {
    if (outputs.size() == 1 && !outputs[0].name.empty()) return one_output_;
    Array<bool> presence;
    for (const Declaration& output : outputs) presence.push_back(!output.name.empty());
    return presence;
  }

  /// Omitted outputs at the end mean nothing, unless their number sizes the parts of a Split, or makes a
  /// BatchNormalization train.
  std::span<const Declaration> outputs_of(const Definition& node, const Schema* schema, bool is_known) const {
    const bool counts = schema && (schema->max_outputs == Schema::many || source_.facts_of(node).written.bits != 0);
    auto outputs = node.outputs.of(source_.declarations);
    while (is_known && !counts && outputs.size() > 1 && outputs.back().name.empty())
      outputs = outputs.first(outputs.size() - 1);
    return outputs;
  }

  Ref<Term> operation(Index index, Lifted::Entry& entry) {
    const Definition& node = source_.definitions[index];
    Attributes attributes = read_attributes(node);
    const Schema* schema = schemas_.standard(node);
    const bool is_call = source_.function_of[node.subject] != none;
    const bool is_known = schema || (is_call && !schemas_.named(node));
    entry.is_standard = schema != nullptr;
    for (Index scope = source_.graphs(node).first; scope < source_.graphs(node).last; ++scope)
      hold(entry.reason, contained_[scope]);
    const bool is_plain_call = is_known && is_call && !redefined_.contains(node.subject);
    if (is_plain_call) hold(entry.reason, contained_[source_.functions[source_.function_of[node.subject]].scope]);
    if (node.kind == Definition::Kind::node && !((schema || is_plain_call) && attributes.are_understood))
      hold(entry.reason, Reason::not_understood);

    const Trait trait = schema ? schema->trait : Trait::plain;
    if (trait == Trait::constant && attributes.values.size() == 1) {
      if (const Ref<Attr> value = attributes_.as_tensor(attributes.values.begin()->second, index))
        return constant(value, index);
    }
    if (trait == Trait::quantization) hold(entry.reason, Reason::quantization);
    const bool elides = options_.structure_only && source_.operators[node.subject].domain == "ai.onnx.ml" &&
                        !attributes_.tensors.decides_shape[index];
    return first_equal(cast<Term>(make_node(node_type<Op>(), nullptr, [&](Node& made) {
      auto& op = static_cast<Op&>(made);
      const std::uint32_t given = origins_ && schema ? given_defaults(*schema, attributes.values) : 0;
      if (origins_) op.origin = origins_->of_operation(index, given, std::move(attributes.spellings));
      op.op = operator_of(node, schema && attributes.are_understood && !elides);
      op.attributes = std::move(attributes.values);
      op.outputs = output_presence(outputs_of(node, schema, is_known));
      op.inputs.reserve(node.inputs.size());
      for (const Use& use : node.inputs.of(source_.uses)) op.inputs.push_back(term_of(use));
      if (is_known) drop_omitted_inputs(op, schema ? schema->min_inputs : 0);
      if (schema) complete(op, *schema);
      if (elides) elide_lists_of_floats(op.attributes);
      if (schema && may_be_random(op, *schema)) hold(entry.reason, Reason::random);
      if (schema && needs_identity(op, *schema)) op.identity = alike_;
    })));
  }

  void finish_scope(Index index) {
    const Scope& scope = source_.scopes[index];
    Array<Ref<Input>> inputs;
    Array<Ref<Term>> defaults;
    Array<Ref<Term>> outputs;
    for (const Port& input : scope.inputs) {
      inputs.push_back(cast<Input>(result_.values[input.index]));
      defaults.push_back(input.initializer == none ? nullptr : result_.definitions[input.initializer].term);
    }
    for (const Port& output : scope.outputs) outputs.push_back(term_of(source_.uses[output.index]));
    auto [unused, effects, spare] = roots_.find(index);
    if (is_for_training(index) || scope.is_foreign) {
      std::string names;
      for (const Port& input : scope.inputs) names += quote(source_.declarations[input.index].name);
      for (const Port& output : scope.outputs) names += quote(source_.uses[output.index].name);
      unused.push_back(make<Constant>(make<OpaqueAttr>("names", Bytes::copy(as_bytes(names)))));
    }
    if (!scope.unknown_fields.empty()) {
      hold(contained_[index], Reason::not_understood);
      unused.push_back(make<Constant>(make<OpaqueAttr>("fields", Bytes::copy(as_bytes(scope.unknown_fields)))));
    }
    for (const Lifted::Entry& entry : scope.definitions.of(result_.definitions)) {
      if (scope.owner != none && entry.term != entry.likeness) effects.push_back(entry.term);
    }
    result_.graphs[index] =
        make<Graph>(std::move(inputs), std::move(defaults), std::move(outputs), std::move(unused), std::move(effects),
                    std::move(spare), origins_ ? origins_->of_graph(index, result_.values) : nullptr);
  }

  Context& context_;
  const Source& source_;
  const LiftOptions& options_;
  std::vector<Reason> contained_;  // For each scope, the strongest reason that makes a term in it distinct.
  Set<Index> redefined_;
  Lifted result_;
  AttributeReader attributes_;
  std::vector<Ref<Operator>> operators_;
  Map<std::pair<Index, Index>, Ref<Operator>> versioned_;  // By function and operator.
  NodeSchemas schemas_{source_};
  const Ref<DistinctAttr> alike_ = DistinctAttr::create();  // The identity of a random operation's likeness.
  const Array<bool> one_output_{true};
  TermNumbering terms_;
  RootFinder roots_{source_, result_};
  std::optional<OriginReader> origins_;
};

}  // namespace

Ref<Term> with_identity(const Ref<Term>& term, Ref<Attr> label) {
  Ref<DistinctAttr> identity = DistinctAttr::create(std::move(label));
  if (const auto* constant = term.as<Constant>())
    return make<Constant>(constant->value, std::move(identity), constant->origin);
  return modified(*term.as<Op>(), [&](Op& op) { op.identity = std::move(identity); });
}

Ref<Operator> plain_operator(Context& context, const OperatorName& op) {
  return context.make<Operator>(Dialect::get(context, op.domain), op.name, op.overload);
}

Ref<Program> make_program(Context& context, const Source& source, const std::vector<Ref<Graph>>& graphs,
                          std::string (*type_of_port)(const Port&), Ref<Origin> origin) {
  const Scope& main = source.scopes[Source::main_scope];
  Array<String> inputs;
  Array<std::pair<String, String>> outputs;
  Map<Ref<Operator>, Ref<Function>> functions;
  for (const Port& input : main.inputs) inputs.push_back(source.declarations[input.index].name);
  for (const Port& output : main.outputs) outputs.push_back({source.uses[output.index].name, type_of_port(output)});
  for (const FunctionSite& function : source.functions) {
    Ref<Operator> op = plain_operator(context, source.operators[function.op]);
    if (functions.contains(op))
      op = context.make<Operator>(op->dialect, op->name, fmt::format("#{}", functions.size()));
    functions.set(std::move(op), make<Function>(function.opsets, graphs[function.scope]));
  }
  return make<Program>(std::move(inputs), std::move(outputs), source.opsets, graphs[Source::main_scope],
                       std::move(functions), std::move(origin));
}

Lifted lift(Context& context, Context& own, const Source& source, const Tensors& tensors, const LiftOptions& options) {
  return Lifter(context, own, source, tensors, options).lift();
}

}  // namespace congru::formats::onnx
