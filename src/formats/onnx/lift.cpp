#include "formats/onnx/lift.hpp"

#include <fmt/format.h>

#include <congru/attr/dense.hpp>
#include <congru/structure/equal.hpp>
#include <deque>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/schema.hpp"
#include "formats/onnx/types.hpp"

namespace congru::formats::onnx {
namespace {

using namespace graph;

/// A Dropout is the identity only where the model says so. From opset 7 to 11 the runtime decides.
bool may_be_training(const Schema& schema, const Map<String, Value>& attributes, const Array<Ref<Term>>& inputs) {
  if (const Value* is_test = attributes.lookup("is_test")) return *is_test != Value(1);
  if (schema.max_inputs < 3) return true;
  if (inputs.size() < 3 || !inputs[2]) return false;
  const auto* constant = inputs[2].as<Constant>();
  const auto* mode = constant && !constant->identity ? constant->value.as<DenseAttr>() : nullptr;
  return !mode || mode->type.dtype != DType::boolean || mode->size() != 1 || mode->at<bool>(0);
}

const Term* operation_of(const Ref<Term>& term) {
  const auto* result = term.as<Result>();
  return result ? result->op.get() : term.get();
}

class Lifter {
 public:
  Lifter(Context& context, const Source& source, const Tensors& tensors, const LiftOptions& options)
      : context_(context),
        source_(source),
        options_(options),
        graphs_(source.scopes.size()),
        contained_(source.scopes.size(), Reason::none),
        function_of_(source.operators.size(), none),
        attributes_{context, source, tensors, graphs_, options.structure_only} {
    for (const OperatorName& op : source.operators) {
      operators_.push_back(context.make<Operator>(Dialect::get(context, op.domain), op.name, op.overload));
    }
    for (Index i = 0; i < source.functions.size(); ++i) {
      const Index op = source.functions[i].op;
      if (std::exchange(function_of_[op], i) != none) redefined_.insert(op);
    }
  }

  Lifted lift() && {
    result_.order = dependency_order(source_, function_of_);
    result_.definitions.resize(source_.definitions.size());
    result_.values.resize(source_.declarations.size());
    terms_.reserve(source_.definitions.size());
    for (const Scope& scope : source_.scopes) {
      for (const Port& input : scope.inputs) result_.values[input.index] = make<Input>(type_text(input.type));
    }
    for (const Step step : result_.order) step.is_scope ? finish_scope(step.index) : lift_definition(step.index);
    result_.program = program();
    return std::move(result_);
  }

 private:
  template <class T, class... Args>
  Ref<Term> merged(Args&&... fields) {
    return terms_.representative(make<T>(std::forward<Args>(fields)...));
  }

  Ref<Term> term_of(const Use& use) {
    if (use.value != none) return result_.values[use.value];
    return use.name.empty() ? nullptr : merged<Unbound>(use.name);
  }

  void lift_definition(Index index) {
    const Definition& definition = source_.definitions[index];
    Lifted::Entry& entry = result_.definitions[index];
    source_.file.glance_at(definition.message);
    entry.reason = definition.reason;
    for (const Declaration& output : definition.outputs.of(source_.declarations)) hold(entry.reason, output.reason);

    if (definition.kind == Definition::Kind::initializer) {
      entry.term = constant(attributes_.tensors.list[definition.subject].value, entry);
    } else if (definition.kind == Definition::Kind::sparse_initializer) {
      entry.term = constant(attributes_.sparse(definition.subject), entry);
    } else {
      entry.term = operation(definition, entry);
    }
    entry.likeness = entry.term;
    if (entry.reason >= options_.distinct_from) {
      hold(contained_[definition.scope], entry.reason);
      entry.term = with_identity(entry.term);
    }
    for (Index i = 0; i < definition.outputs.size(); ++i) {
      const Index value = definition.outputs.first + i;
      if (source_.declarations[value].name.empty()) continue;
      result_.values[value] = i == 0 ? entry.term : merged<Result>(cast<Op>(entry.term), i);
    }
  }

  static Ref<Term> with_identity(const Ref<Term>& term) {
    if (const auto* constant = term.as<Constant>()) return make<Constant>(constant->value, DistinctAttr::create());
    const Op& op = *term.as<Op>();
    return make<Op>(op.op, op.attributes, op.inputs, op.left, op.right, op.outputs, DistinctAttr::create());
  }

  Ref<Term> constant(Ref<Attr> value, Lifted::Entry& entry) {
    if (value.as<OpaqueAttr>()) hold(entry.reason, Reason::not_understood);
    return merged<Constant>(std::move(value));
  }

  const Schema* schema_of(const Definition& node) {
    const Index function = source_.scopes[node.scope].function;
    const std::pair key(function, node.subject);
    if (const Schema* const* known = schema_index_.lookup(key)) return *known;
    const OperatorName& op = source_.operators[node.subject];
    const Opsets& opsets = function == none ? source_.opsets : source_.functions[function].opsets;
    std::optional<Schema> schema = find_schema(op.domain, op.name, opsets.get(op.domain).value_or(0));
    return schema_index_.get_or_set(key, schema ? &schemas_.emplace_back(*std::move(schema)) : nullptr);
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

  Map<String, Value> read_attributes(const Definition& node, Lifted::Entry& entry) {
    Map<String, Value> values;
    for (const Attribute& attribute : node.attributes.of(source_.attributes)) {
      auto [value, understood] = attributes_.read(attribute);
      String name = attribute.name;
      if (values.contains(name)) {
        name = fmt::format("{}#{}", attribute.name, values.size());
        understood = false;
      }
      values.set(std::move(name), std::move(value));
      if (!understood && node.kind == Definition::Kind::node) hold(entry.reason, Reason::not_understood);
    }
    const Range subgraphs = source_.graphs(node);
    for (Index scope = subgraphs.first; scope < subgraphs.last; ++scope) hold(entry.reason, contained_[scope]);
    return values;
  }

  Array<bool> output_presence(const Definition& node) {
    const auto outputs = node.outputs.of(source_.declarations);
    if (outputs.size() == 1 && !outputs[0].name.empty()) return one_output_;
    Array<bool> presence;
    for (const Declaration& output : outputs) presence.push_back(!output.name.empty());
    return presence;
  }

  Ref<Term> operation(const Definition& node, Lifted::Entry& entry) {
    Map<String, Value> attributes = read_attributes(node, entry);
    const Schema* schema = schema_of(node);
    const Index function = function_of_[node.subject];
    entry.is_standard = schema && function == none && fits(node, *schema);
    if (function != none && !schema && !redefined_.contains(node.subject)) {
      hold(entry.reason, contained_[source_.functions[function].scope]);
    } else if (!entry.is_standard && node.kind == Definition::Kind::node) {
      hold(entry.reason, Reason::not_understood);
    }

    const Trait trait = entry.is_standard ? schema->trait : Trait::plain;
    if (trait == Trait::constant && attributes.size() == 1) {
      if (Ref<Attr> value = attributes_.as_tensor(attributes.begin()->second)) return constant(std::move(value), entry);
    }
    if (entry.is_standard) attributes = merge(schema->defaults, attributes);

    const auto uses = node.inputs.of(source_.uses);
    Array<Ref<Term>> inputs;
    Ref<Term> left;
    Ref<Term> right;
    if (trait == Trait::commutative) {
      left = term_of(uses[0]);
      right = term_of(uses[1]);
    } else {
      inputs.reserve(uses.size());
      for (const Use& use : uses) inputs.push_back(term_of(use));
    }
    if (trait == Trait::quantization) hold(entry.reason, Reason::quantization);
    if (trait == Trait::random || (trait == Trait::dropout && may_be_training(*schema, attributes, inputs))) {
      hold(entry.reason, Reason::random);
    }
    return merged<Op>(operators_[node.subject], std::move(attributes), std::move(inputs), std::move(left),
                      std::move(right), output_presence(node));
  }

  /// Goes by terms rather than names, so that merging never changes the answer.
  Array<Ref<Term>> unused_terms(Index index) {
    const Range definitions = source_.scopes[index].definitions;
    Map<const Term*, Ref<Term>> unused;
    for (Index i = definitions.first; i < definitions.last; ++i) {
      if (std::ranges::none_of(source_.definitions[i].outputs.of(source_.declarations), &Declaration::is_read)) {
        unused.set(result_.definitions[i].term.get(), result_.definitions[i].term);
      }
    }
    for (std::vector<Index> pending{index}; !pending.empty() && !unused.empty();) {
      const Scope& scope = source_.scopes[pending.back()];
      pending.pop_back();
      for (const Port& output : scope.outputs) unused.erase(operation_of(term_of(source_.uses[output.index])));
      for (const Mention& mention : scope.mentions) {
        if (mention.kind == Mention::Kind::parameter) unused.erase(operation_of(term_of(mention.use)));
      }
      for (const Definition& definition : scope.definitions.of(source_.definitions)) {
        for (const Use& use : definition.inputs.of(source_.uses)) unused.erase(operation_of(term_of(use)));
        const Range subgraphs = source_.graphs(definition);
        for (Index inner = subgraphs.first; inner < subgraphs.last; ++inner) pending.push_back(inner);
      }
    }
    if (unused.empty()) return {};
    for (Lifted::Entry& entry : definitions.of(result_.definitions))
      entry.is_unused = unused.contains(entry.term.get());
    return Array<Ref<Term>>(unused | std::views::values);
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
    Array<Ref<Term>> unused = unused_terms(index);
    if (!scope.unknown_fields.empty()) {
      hold(contained_[index], Reason::not_understood);
      unused.push_back(make<Constant>(make<OpaqueAttr>("fields", Bytes::copy(as_bytes(scope.unknown_fields)))));
    }
    Array<Ref<Term>> effects;
    for (const Lifted::Entry& entry : scope.definitions.of(result_.definitions)) {
      if (scope.owner != none && entry.term != entry.likeness) effects.push_back(entry.term);
    }
    graphs_[index] =
        make<Graph>(std::move(inputs), std::move(defaults), std::move(outputs), std::move(unused), std::move(effects));
  }

  Ref<Program> program() {
    const Scope& main = source_.scopes[Source::main_scope];
    Array<String> inputs;
    Array<std::pair<String, String>> outputs;
    Map<Ref<Operator>, Ref<Function>> functions;
    for (const Port& input : main.inputs) inputs.push_back(source_.declarations[input.index].name);
    for (const Port& output : main.outputs)
      outputs.push_back({source_.uses[output.index].name, type_text(output.type)});
    for (const FunctionSite& function : source_.functions) {
      Ref<Operator> op = operators_[function.op];
      if (functions.contains(op))
        op = context_.make<Operator>(op->dialect, op->name, fmt::format("#{}", functions.size()));
      functions.set(std::move(op), make<Function>(function.opsets, graphs_[function.scope]));
    }
    return make<Program>(std::move(inputs), std::move(outputs), source_.opsets, graphs_[Source::main_scope],
                         std::move(functions));
  }

  Context& context_;
  const Source& source_;
  const LiftOptions& options_;
  std::vector<Ref<Graph>> graphs_;
  std::vector<Reason> contained_;  // For each scope, the strongest reason that makes a term in it distinct.
  std::vector<Index> function_of_;
  Set<Index> redefined_;
  AttributeReader attributes_;
  std::vector<Ref<Operator>> operators_;
  std::deque<Schema> schemas_;
  Map<std::pair<Index, Index>, const Schema*> schema_index_;  // By function and operator.
  const Array<bool> one_output_{true};
  StructuralSet<Ref<Term>> terms_;
  Lifted result_;
};

}  // namespace

Lifted lift(Context& context, const Source& source, const Tensors& tensors, const LiftOptions& options) {
  return Lifter(context, source, tensors, options).lift();
}

}  // namespace congru::formats::onnx
