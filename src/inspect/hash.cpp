#include <congru/containers/set.hpp>
#include <congru/graph/hash.hpp>
#include <congru/structure/rewrite.hpp>

#include "graph/operation.hpp"
#include "inspect/type_texts.hpp"

namespace congru::graph {
namespace {

String stored_text(const Ref<Type>& type) { return "type " + type->congru_text(); }

Value type_as_text(const Value& value) {
  if (const auto* type = node_in<Type>(value)) return stored_text(ref_to(*type));
  const bool is_list = value.kind() == Value::Kind::container && !value.is<Array<Value>>();
  const auto types = is_list ? value.get<Array<Ref<Type>>>() : std::nullopt;
  return types ? transform(*types, stored_text) : value;
}

/// An attribute with stray fields is a list that starts with its value.
Value attribute_as_text(const Value& value) {
  Array<Value> list = value.get<Array<Value>>().value_or(Array<Value>());
  if (list.empty()) return type_as_text(value);
  list.set(0, type_as_text(list[0]));
  return list;
}

/// Only Optional has a type among the attributes of the standard operators. A text cannot stand there, so the two are
/// never confused, and its digest can stay the one that was stored.
Ref<Program> as_hashed(const Model& model) {
  if (!model.operator_counts.contains("Optional")) return model.program;
  return with_types_as_text(model.program, [](const Op& op) { return schema_of(*op.op) != nullptr; });
}

}  // namespace

Ref<Program> with_types_as_text(const Ref<Program>& program, FunctionRef<bool(const Op&)> chosen) {
  return rewrite(program, [&](const Op& op) -> Ref<Op> {
    if (!chosen(op)) return nullptr;
    Map<String, Value> attributes = op.attributes;
    for (const auto& [name, value] : op.attributes) {
      if (const Value text = attribute_as_text(value); text != value) attributes.set(name, text);
    }
    if (attributes.same_storage(op.attributes)) return nullptr;
    return modified(op, [&](Op& copy) {
      copy.op = make<Operator>(op.op->dialect, op.op->name, op.op->overload);
      copy.attributes = attributes;
    });
  });
}

// These values are part of the stored format: see docs/formats.md.
Fingerprint hash(const Model& given, HashForm form, Ties ties) {
  const Model model = described(given);
  if (form == HashForm::weights) {
    Set<Ref<Attr>> tensors;
    for (const Weight& weight : model.weights) tensors.insert(weight.value);
    return fingerprint(std::pair(String("weights"), tensors));
  }
  const String label = form == HashForm::full ? "model" : "structure";
  if (model.program) return fingerprint(std::pair(label, as_hashed(model)), {}, TensorContents::included, ties);
  Map<String, Ref<Attr>> tensors;
  for (const Weight& weight : model.weights) tensors.set(weight.name, weight.value);
  if (!model.settings) return fingerprint(std::pair(label, tensors));
  Map<String, Bytes> settings;
  for (const auto& [key, setting] : *model.settings) settings.set(key, setting.encoded);
  return fingerprint(std::tuple(label, tensors, settings));
}

}  // namespace congru::graph
