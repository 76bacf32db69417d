// An operation's meaning depends on its program's opset, so a new opset must not silently give it another.
#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/structure/rewrite.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

/// Before opset 13 a Softmax and its kin flatten all axes from theirs on, which changes nothing for the last.
bool normalises_last_axis(const Op& op) {
  if (!op.op->name.view().ends_with("max") || op.inputs.empty() || !op.inputs[0]) return false;
  const Value axis = op.attributes.get("axis").value_or(nullptr);
  const Ref<Type> type = value_type(*op.inputs[0]);
  return axis == Value(-1) || (type && type->shape && axis == Value(std::ssize(*type->shape) - 1));
}

/// Null if it stays as it is.
Ref<Op> moved(const Op& op, std::int64_t from, std::int64_t to) {
  const String& domain = op.op->dialect->name;
  const Schema* schema = find_schema(domain, op.op->name, to);
  if (schema == find_schema(domain, op.op->name, from)) return nullptr;
  if (!schema) throw Error("that has no such operator");
  if (domain == default_domain && is_redefined(op.op->name, from, to) && !normalises_last_axis(op))
    throw Error("it may mean something else there");
  Operation operation{schema, op.op, checked_attributes(schema, op.attributes), op.operands(), op.outputs};
  operation.complete();
  operation.require_ports();
  if (operation.attributes.size() == op.attributes.size()) return nullptr;
  return modified(op, [&](Op& copy) { copy.attributes = operation.attributes; });
}

}  // namespace

void Program::rebuilt_from(const Program& old) {
  for (const auto& [domain, version] : opsets) {
    const std::int64_t from = old.opsets.get(domain).value_or(version);
    if (!graph || from == version || !is_known_opset(domain, from) || !is_known_opset(domain, version)) continue;
    graph = rewrite(graph, [&, &domain = domain, to = version](const Op& op) -> Ref<Op> {
      try {
        return op.op->dialect->name == domain ? moved(op, from, to) : nullptr;
      } catch (const Error& error) {
        throw Error(
            fmt::format("cannot move {} {} from opset {} to {}: {}; convert the model with onnx.version_converter",
                        printable(op.op->name), quote(name_of(op)), from, to, error.what()));
      }
    });
  }
}

}  // namespace congru::graph
