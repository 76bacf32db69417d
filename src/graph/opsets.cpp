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

#include "graph/calls.hpp"
#include "graph/operation.hpp"

namespace congru::graph {
namespace {

using Opsets = Map<String, std::int64_t>;

bool normalises_last_axis(const Op& op) {
  const Value axis = op.attributes.get("axis").value_or(nullptr);
  const Ref<Type> type = value_type(*op.inputs[0]);
  return axis == Value(-1) || (type && type->shape && axis == Value(std::ssize(*type->shape) - 1));
}

/// Whether the operation avoids the part of its operator that was redefined.
bool escapes_redefinition(const Op& op) {
  const auto has = [&](std::string_view name, const Value& value) { return op.attributes.get(name) == value; };
  // Before opset 13 these flatten all axes from theirs on.
  if (op.is("Softmax") || op.is("LogSoftmax") || op.is("Hardmax")) return normalises_last_axis(op);
  // From opset 22 a window that starts in the padding is left out.
  if (op.is("MaxPool") || op.is("AveragePool")) return !op.attributes.contains("ceil_mode") || has("ceil_mode", 0);
  // From opset 11 an odd amount of computed padding has its larger half on the other side.
  if (op.is("ConvTranspose")) return has("auto_pad", "NOTSET") && !op.attributes.contains("output_shape");
  // From opset 10 the mask is boolean.
  if (op.is("Dropout")) return op.outputs.size() == 1;
  // From opset 24 an infinity saturates in these two types.
  const auto casts_to = [&](DType type) {
    return has("to", std::ranges::find(element_types, type) - element_types + 1);
  };
  if (op.is("Cast")) return !casts_to(DType::f8e4m3fnuz) && !casts_to(DType::f8e5m2fnuz);
  // From version 4 a key that is NaN matches.
  return op.is("ai.onnx.ml.LabelEncoder") && !op.attributes.contains("keys_floats");
}

bool keeps_meaning(const Op& op, const Schema& from, const Schema& to) {
  // From opset 14 a BatchNormalization trains only on request.
  const bool stops_training =
      op.outputs.size() > 1 && to.attributes.contains("training_mode") && !from.attributes.contains("training_mode");
  return !stops_training && (from.meaning == to.meaning || escapes_redefinition(op));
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
    if (to->revision < from->revision) throw Error("that has an older definition, which may allow less");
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
  if (functions != old.functions) follow_changed_functions(*this, old);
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
