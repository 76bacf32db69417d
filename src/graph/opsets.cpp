// A file gives each operation the meaning that its opset has for it, so a program keeps all of its operations in its
// own opsets. `Op::fitting_opsets` says at once that they are there already, as they are after most edits.
//
// An operator without a version was made by hand, was saved by an earlier release, or is not understood. It gets its
// program's version where that changes nothing else, since a stored fingerprint must stay.
#include "graph/opsets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

#include "graph/operation.hpp"

namespace congru::graph {
namespace {

using Opsets = Map<String, std::int64_t>;

/// Before opset 13 a Softmax and its kin flatten all axes from theirs on, which changes nothing for the last.
bool normalises_last_axis(const Op& op) {
  if (!op.op->name.view().ends_with("max") || op.inputs.empty() || !op.inputs[0]) return false;
  const Value axis = op.attributes.get("axis").value_or(nullptr);
  const Ref<Type> type = value_type(*op.inputs[0]);
  return axis == Value(-1) || (type && type->shape && axis == Value(std::ssize(*type->shape) - 1));
}

bool keeps_meaning(const Op& op, const Schema& from, const Schema& to) {
  // Until opset 7 an operand is broadcast only on request, and from opset 14 a BatchNormalization trains only so.
  const auto gains = [&](std::string_view attribute) {
    return to.attributes.contains(attribute) && !from.attributes.contains(attribute);
  };
  if (gains("broadcast") || (gains("training_mode") && op.outputs.size() > 1)) return false;
  return from.meaning == to.meaning || normalises_last_axis(op);
}

bool is_in(const Opsets& opsets, const Operator& op) {
  return !opsets.contains(op.dialect->name) || op.version == version_in(opsets, op);
}

Ref<Op> with_version(const Op& op, std::int64_t version) {
  Ref<Operator> versioned = modified(*op.op, [&](Operator& copy) { copy.version = version; });
  return modified(op, [&](Op& copy) { copy.op = std::move(versioned); });
}

/// `old` are the opsets that it has stood under, if those are known. Null if it stays as it is.
Ref<Op> moved(const Op& op, const Opsets& old, const Opsets& opsets) {
  if (is_in(opsets, *op.op)) return nullptr;
  if (op.op->version == 0) return with_version(op, version_in(opsets, *op.op));
  const String& domain = op.op->dialect->name;
  const std::int64_t opset = opsets.at(domain);
  try {
    const Schema* from = schema_of(*op.op);
    const Schema* to = find_schema(domain, op.op->name, opset);
    if (!from || !is_known_opset(domain, opset)) throw Error("congru does not know both");
    if (!to) throw Error("that has no such operator");
    if (!keeps_meaning(op, *from, *to)) throw Error("it may mean something else there");
    return with_version(op, to->since);
  } catch (const Error& error) {
    const std::int64_t from = version_in(old, *op.op) == op.op->version ? old.at(domain) : op.op->version;
    throw Error(fmt::format("cannot move {} {} from opset {} to {}: {}; convert the model with onnx.version_converter",
                            printable(op.op->name), quote(name_of(op)), from, opset, error.what()));
  }
}

/// Null unless the operation stands under those opsets just as it is.
Ref<Op> adopted(const Op& op, const Opsets& opsets) try {
  Ref<Op> known = in_opsets(op, opsets);
  const bool is_unchanged =
      known && known->inputs == op.inputs && known->identity == op.identity &&
      known->attributes.size() == op.attributes.size() &&
      (known->attributes.same_storage(op.attributes) || structural_equal(known->attributes, op.attributes));
  return is_unchanged ? known : nullptr;
} catch (const Error&) {
  return nullptr;
}

bool plainly_fits(const Graph& graph, const Opsets& opsets) {
  const std::int64_t opset = opsets.get(default_domain).value_or(0);
  return opset >= 0 && opset < 64 && (fitting_opsets(graph) >> opset & 1U) != 0;
}

/// A function of the program takes the place of a standard operator that has its name.
Set<String> function_names(const Program& program) {
  Set<String> names;
  for (const auto& [op, function] : program.functions) names.insert(to_string(*op));
  return names;
}

Ref<Graph> fitted(const Ref<Graph>& graph, const Opsets& opsets, const Set<String>& functions) {
  if (plainly_fits(*graph, opsets)) return graph;
  return rewrite(graph, [&](const Op& op) -> Ref<Op> {
    if (op.op->version != 0) return in_opsets(op, opsets);
    return functions.contains(to_string(*op.op)) ? nullptr : adopted(op, opsets);
  });
}

/// A function's imports, with the program's version of each domain for which `follows` holds.
Opsets following(Opsets own, const Opsets& opsets, FunctionRef<bool(const String&)> follows) {
  for (const auto& [domain, version] : opsets) {
    if (own.contains(domain) && follows(domain)) own.set(domain, version);
  }
  return own;
}

/// A function may import older opsets than its program. It gives one up when an edit brings in an operation of another.
Ref<Function> fitted(const Ref<Function>& function, const Opsets& opsets, const Set<String>& functions) {
  if (plainly_fits(*function->body, function->opsets)) return function;
  Set<String> outgrown;
  walk(function->body, [&](const Operator& op) {
    if (op.version != 0 && !is_in(function->opsets, op)) outgrown.insert(op.dialect->name);
  });
  Opsets own = following(function->opsets, opsets, [&](const String& domain) { return outgrown.contains(domain); });
  Ref<Graph> body = fitted(function->body, merge(opsets, own), functions);
  return body == function->body && own == function->opsets ? function : make<Function>(std::move(own), std::move(body));
}

/// An operation that was made by hand first gets the version that it has meant so far.
Ref<Graph> moved(const Ref<Graph>& graph, const Opsets& old, const Opsets& opsets) {
  if (plainly_fits(*graph, opsets)) return graph;
  return rewrite(graph, [&](const Op& op) -> Ref<Op> {
    if (op.op->version != 0) return moved(op, old, opsets);
    const Ref<Op> pinned = op.identity ? nullptr : in_opsets(op, old);
    const Ref<Op> result = pinned ? moved(*pinned, old, opsets) : nullptr;
    return result ? result : pinned;
  });
}

bool is_whole(const Program& program) {
  return program.graph &&
         std::ranges::all_of(program.functions, [](const auto& one) { return one.first && one.second; });
}

}  // namespace

Ref<Op> in_opsets(const Op& op, const Opsets& opsets) { return moved(op, {}, opsets); }

void Program::canonicalize() {
  if (!is_whole(*this)) return;
  const Set<String> names = function_names(*this);
  graph = fitted(graph, opsets, names);
  for (const auto& [op, function] : functions) {
    if (Ref<Function> now = fitted(function, opsets, names); now != function) functions.set(op, std::move(now));
  }
}

void Program::rebuilt_from(const Program& old) {
  if (!is_whole(*this)) return;
  const auto has_changed = [&](const String& domain) { return opsets.get(domain) != old.opsets.get(domain); };
  if (opsets != old.opsets) graph = moved(graph, old.opsets, opsets);
  if (opsets == old.opsets && functions == old.functions) return;
  const Set<String> old_names = function_names(old);
  for (const auto& [op, function] : functions) {
    const bool is_new = !old_names.contains(to_string(*op));
    const Opsets own =
        following(function->opsets, opsets, [&](const String& domain) { return is_new || has_changed(domain); });
    if (own != function->opsets) functions.set(op, make<Function>(own, moved(function->body, function->opsets, own)));
  }
}

}  // namespace congru::graph
