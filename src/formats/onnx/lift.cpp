// Definitions become terms in the order of their dependencies, so each finds its operands made. A TermNumbering gives
// equal terms one object, and a definition that must not merge gets an identity of its own.
#include "formats/onnx/lift.hpp"

#include <fmt/format.h>

#include <congru/structure/numbering.hpp>
#include <congru/structure/walk.hpp>

#include "formats/onnx/attributes.hpp"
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
    for (const OperatorName& op : source.operators) {
      operators_.push_back(context.make<Operator>(Dialect::get(context, op.domain), op.name, op.overload));
    }
    for (Index i = 0; i < source.functions.size(); ++i) {
      const Index op = source.functions[i].op;
      if (source.function_of[op] != i) redefined_.insert(op);
    }
  }

  /// `merged` says which roots count. It may be null if the file has none.
  Lifted lift_with_origins(const Lifted* merged) && {
    origins_.emplace(source_);
    apart_.emplace(source_, merged);
    return std::move(*this).lift();
  }

  Lifted lift() && {
    result_.definitions.resize(source_.definitions.size());
    result_.graphs.resize(source_.scopes.size());
    result_.values.resize(source_.declarations.size());
    if (!origins_) terms_.reserve(source_.definitions.size());
    for (Index scope = 0; scope < source_.scopes.size(); ++scope) {
      for (const Port& input : source_.scopes[scope].inputs)
        result_.values[input.index] =
            make<Input>(type_of_port(input), origins_ ? origins_->of_input(input, scope) : nullptr);
    }
    for (const Step step : source_.order) step.is_scope ? finish_scope(step.index) : lift_definition(step.index);
    result_.program = program();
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

  [[nodiscard]] bool is_current() const { return source_.edition == Edition::current; }

  [[nodiscard]] std::string type_of_port(const Port& port) const {
    return type_text(parts_of(port.value_info, value_info_field::type), source_.edition);
  }

  /// Training feeds and binds the values of its graphs by name.
  [[nodiscard]] bool has_public_names(Index scope) const {
    const Index owner = source_.scopes[scope].owner;
    return is_current() && owner != none && source_.definitions[owner].kind == Definition::Kind::holder &&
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
    if (definition.kind != Definition::Kind::node && has_public_names(definition.scope)) {
      hold(entry.reason, Reason::trained);
      entry.term = with_identity(entry.term, make<StringAttr>(source_.name_of(definition)));
    } else if (entry.reason >= options_.distinct_from) {
      hold(contained_[definition.scope], entry.reason);
      entry.term = with_identity(entry.term);
    } else if ((options_.structure_only || options_.without_external_data) && is_current() &&
               has_placeholder(*entry.term)) {
      entry.likeness = entry.term = with_identity(entry.term);
    }
    const bool has_several_outputs = entry.term.as<Op>() && entry.term.as<Op>()->outputs.size() > 1;
    for (Index i = 0; i < definition.outputs.size(); ++i) {
      const Index value = definition.outputs.first + i;
      if (source_.declarations[value].name.empty()) continue;
      result_.values[value] = has_several_outputs ? merged<Result>(cast<Op>(entry.term), i) : entry.term;
    }
  }

  static Ref<Term> with_identity(const Ref<Term>& term, Ref<Attr> label = {}) {
    Ref<DistinctAttr> identity = DistinctAttr::create(std::move(label));
    if (const auto* constant = term.as<Constant>())
      return make<Constant>(constant->value, std::move(identity), constant->origin);
    return modified(*term.as<Op>(), [&](Op& op) { op.identity = std::move(identity); });
  }

  Ref<Term> constant(const Ref<Attr>& value, Index index) {
    if (value.as<OpaqueAttr>()) hold(result_.definitions[index].reason, Reason::not_understood);
    return merged<Constant>(value, nullptr, origins_ ? origins_->of_constant(index, value) : nullptr);
  }

  const Schema* schema_of(const Definition& node) {
    const Index function = source_.scopes[node.scope].function;
    const std::pair key(function, node.subject);
    if (const Schema* const* known = schema_index_.lookup(key)) return *known;
    const OperatorName& op = source_.operators[node.subject];
    const Opsets& opsets = function == none ? source_.opsets : source_.functions[function].opsets;
    return schema_index_.get_or_set(key, find_schema(op.domain, op.name, opsets.get(op.domain).value_or(0)));
  }

  [[nodiscard]] bool fits(const Definition& node, const Schema& schema) const {
    const std::size_t inputs = node.inputs.size();
    const std::size_t outputs = node.outputs.size();
    bool fit = inputs >= schema.min_inputs && inputs <= schema.max_inputs && outputs >= schema.min_outputs &&
               outputs <= schema.max_outputs && source_.operators[node.subject].overload.empty();
    for (Index i = 0; i < inputs; ++i)
      fit &= !source_.uses[node.inputs.first + i].name.empty() || schema.may_omit_input(i);
    std::size_t required = 0;
    for (const Attribute& attribute : node.attributes.of(source_.attributes)) {
      const Schema::Attribute* expected = schema.attributes.lookup(attribute.name);
      fit &= expected && expected->type == attribute.type;
      if (expected && expected->required) ++required;
    }
    return fit && required == schema.required_attributes;
  }

  Map<String, Value> read_attributes(const Definition& node, Lifted::Entry& entry, Map<String, Spelling>& spellings) {
    Map<String, Value> values =
        attributes_.read_all(node, [&](const String& key, const Attribute& attribute, const AttributeValue& read) {
          if (!read.understood && node.kind == Definition::Kind::node) hold(entry.reason, Reason::not_understood);
          if (origins_ && !read.is_plain && !attribute.is_raw) spellings.set(key, spelling_of(attribute, read.value));
        });
    const Range subgraphs = source_.graphs(node);
    for (Index scope = subgraphs.first; scope < subgraphs.last; ++scope) hold(entry.reason, contained_[scope]);
    return values;
  }

  Array<bool> output_presence(std::span<const Declaration> outputs) {
    if (outputs.size() == 1 && !outputs[0].name.empty()) return one_output_;
    Array<bool> presence;
    for (const Declaration& output : outputs) presence.push_back(!output.name.empty());
    return presence;
  }

  Ref<Term> operation(Index index, Lifted::Entry& entry) {
    const Definition& node = source_.definitions[index];
    Map<String, Spelling> spellings;
    Map<String, Value> attributes = read_attributes(node, entry, spellings);
    const Schema* schema = schema_of(node);
    const Index function = source_.function_of[node.subject];
    entry.is_standard = schema && function == none && fits(node, *schema);
    if (function != none && !schema && !redefined_.contains(node.subject)) {
      hold(entry.reason, contained_[source_.functions[function].scope]);
    } else if (!entry.is_standard && node.kind == Definition::Kind::node) {
      hold(entry.reason, Reason::not_understood);
    }

    const Trait trait = entry.is_standard ? schema->trait : Trait::plain;
    if (trait == Trait::constant && attributes.size() == 1) {
      if (const Ref<Attr> value = attributes_.as_tensor(attributes.begin()->second, index))
        return constant(value, index);
    }
    const std::uint32_t given =
        origins_ && entry.is_standard && !attributes.empty() ? given_defaults(*schema, attributes) : 0;

    const bool drops_omitted = is_current() && (entry.is_standard || (function != none && !schema));
    // The number of outputs sizes the parts of a Split, and makes a BatchNormalization train.
    const bool counts_outputs =
        schema && (schema->max_outputs == Schema::many || source_.facts_of(node).written.bits != 0);
    auto outputs = node.outputs.of(source_.declarations);
    while (drops_omitted && !counts_outputs && outputs.size() > 1 && outputs.back().name.empty())
      outputs = outputs.first(outputs.size() - 1);

    Operation operation{entry.is_standard ? schema : nullptr,
                        operators_[node.subject],
                        std::move(attributes),
                        {},
                        output_presence(outputs)};
    operation.inputs.reserve(node.inputs.size());
    for (const Use& use : node.inputs.of(source_.uses)) operation.inputs.push_back(term_of(use));
    operation.complete(!drops_omitted);
    if (options_.structure_only && is_current() && source_.operators[node.subject].domain == "ai.onnx.ml" &&
        !attributes_.tensors.decides_shape[index])
      elide_lists_of_floats(operation.attributes);
    if (trait == Trait::quantization) hold(entry.reason, Reason::quantization);
    if (operation.may_be_random()) hold(entry.reason, Reason::random);
    return first_equal(
        std::move(operation).make({}, origins_ ? origins_->of_operation(index, given, std::move(spellings)) : nullptr));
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
    auto [unused, effects, spare] = apart_ ? apart_->find(index, result_) : roots_.find(index);
    if (has_public_names(index)) {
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

  Ref<Program> program() {
    const Scope& main = source_.scopes[Source::main_scope];
    Array<String> inputs;
    Array<std::pair<String, String>> outputs;
    Map<Ref<Operator>, Ref<Function>> functions;
    for (const Port& input : main.inputs) inputs.push_back(source_.declarations[input.index].name);
    for (const Port& output : main.outputs) outputs.push_back({source_.uses[output.index].name, type_of_port(output)});
    for (const FunctionSite& function : source_.functions) {
      Ref<Operator> op = operators_[function.op];
      if (functions.contains(op))
        op = context_.make<Operator>(op->dialect, op->name, fmt::format("#{}", functions.size()));
      functions.set(std::move(op), make<Function>(function.opsets, result_.graphs[function.scope]));
    }
    return make<Program>(std::move(inputs), std::move(outputs), source_.opsets, result_.graphs[Source::main_scope],
                         std::move(functions), origins_ ? origins_->of_program() : nullptr);
  }

  Context& context_;
  const Source& source_;
  const LiftOptions& options_;
  std::vector<Reason> contained_;  // For each scope, the strongest reason that makes a term in it distinct.
  Set<Index> redefined_;
  Lifted result_;
  AttributeReader attributes_;
  std::vector<Ref<Operator>> operators_;
  Map<std::pair<Index, Index>, const Schema*> schema_index_;  // By function and operator.
  const Array<bool> one_output_{true};
  TermNumbering terms_;
  RootFinder roots_{source_, result_};
  std::optional<OriginReader> origins_;
  std::optional<RootsApart> apart_;
};

}  // namespace

Lifted lift(Context& context, Context& own, const Source& source, const Tensors& tensors, const LiftOptions& options) {
  return Lifter(context, own, source, tensors, options).lift();
}

Lifted lift_with_origins(Context& context, Context& own, const Source& source, const Tensors& tensors,
                         const LiftOptions& options) {
  const std::optional<Lifted> merged =
      may_have_roots(source) ? std::optional(lift(context, own, source, tensors, options)) : std::nullopt;
  return Lifter(context, own, source, tensors, options).lift_with_origins(merged ? &*merged : nullptr);
}

}  // namespace congru::formats::onnx
