// What makes each node of the graph well formed.
#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/attr/dense_string.hpp>
#include <congru/containers/set.hpp>
#include <congru/graph/graph.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw Error(std::string(otherwise));
}

void require_output(const Op& op, std::size_t index) {
  if (index >= op.outputs.size() || !op.outputs[index])
    throw Error(fmt::format("this {} has no output {}", printable(to_string(*op.op)), index));
}

template <class T>
bool has_no_null(const Array<Ref<T>>& list) {
  return std::ranges::count(list, nullptr) == 0;
}

}  // namespace

void Unbound::check() const { require(!name.empty(), "a graph.Unbound needs a name"); }

void Constant::check() const { require(value != nullptr, "a graph.Constant needs a value"); }

void Operator::canonicalize() {
  const Schema* found = dialect && overload.empty() ? find_schema(dialect->name, name, version) : nullptr;
  schema = found ? found->number : 0;
  if (found) version = found->since;
}

void Operator::check() const {
  require(dialect != nullptr, "a graph.Operator needs a dialect");
  if (schema == 0 && is_known_opset(dialect->name, version))
    throw Error(fmt::format("opset {} has no operator {}", version, quote(to_string(*this))));
}

void Operator::rebuilt_from(const Operator& old) {
  if (dialect && version == old.version && !is_same_operator(*this, old)) version = 0;
}

bool Op::is(std::string_view name) const {
  const std::string_view domain = op->dialect->name;
  if (domain == default_domain) return op->name == name && op->overload.empty();
  return name.starts_with(domain) && name == to_string(*op);
}

void Result::check() const {
  require(op != nullptr, "a graph.Result needs an operation");
  if (op->outputs.size() == 1) {
    throw Error(
        fmt::format("a graph.Result needs an operation with several outputs, and this {} has one; to replace "
                    "such an operation by other values, replace its Results",
                    printable(to_string(*op->op))));
  }
  require_output(*op, index);
}

void Graph::canonicalize() { take_first_outputs(outputs); }

void Graph::check() const {
  require(has_no_null(inputs) && has_no_null(unused) && has_no_null(effects) && has_no_null(spare),
          "a graph.Graph lists a null term");
  require(Set<Ref<Input>>(inputs).size() == inputs.size(), "a graph.Graph lists an input twice");
  require(defaults.empty() || defaults.size() == inputs.size(),
          "a graph.Graph needs a default, or null, for each input");
  require(std::ranges::all_of(defaults, [](const Ref<Term>& term) { return !term || term.as<Constant>(); }),
          "the default of an input must be a graph.Constant");
}

void AttributeRef::check() const { require(!name.empty(), "a graph.AttributeRef needs a name"); }

void Function::check() const { require(body != nullptr, "a graph.Function needs a body"); }

void Program::check() const {
  require(graph != nullptr, "a graph.Program needs a graph");
  require(input_names.size() == graph->inputs.size(), "a graph.Program needs a name for each input of its graph");
  require(outputs.size() == graph->outputs.size(),
          "a graph.Program needs a name and a type for each output of its graph");
  for (const auto& [op, function] : functions) require(op && function, "a graph.Program lists a null function");
}

std::string to_string(const Operator& op) {
  const std::string name = op.dialect->name == default_domain
                               ? op.name.str()
                               : fmt::format("{}.{}", op.dialect->name.view(), op.name.view());
  return op.overload.empty() ? name : fmt::format("{}:{}", name, op.overload.view());
}

Ref<Term> output(const Ref<Op>& op, std::size_t index) {
  require_output(*op, index);
  if (op->outputs.size() == 1) return op;
  return make<Result>(op, static_cast<std::uint32_t>(index));
}

std::optional<TensorType> tensor_type(const Ref<Attr>& value) {
  if (const auto* dense = value.as<DenseAttr>()) return dense->type;
  if (const auto* strings = value.as<DenseStringAttr>()) return strings->type();
  if (const auto* elided = value.as<ElidedAttr>()) return elided->type;
  return std::nullopt;
}

}  // namespace congru::graph

CONGRU_DETAIL_GRAPH_NODES(CONGRU_COMPILE_NODE)
