#include "formats/onnx/source.hpp"

#include <fmt/ranges.h>

#include "formats/onnx/patch.hpp"

namespace congru::formats::onnx {
namespace {

Bytes with_parts_joined(const InputFile& file, const std::vector<Parts>& messages) {
  std::deque<std::string> joined;
  std::vector<Edit> edits;
  for (const Parts& parts : messages) {
    edits.push_back({parts.front(), joined.emplace_back(fmt::to_string(fmt::join(parts, "")))});
    for (const std::string_view part : std::span(parts).subspan(1)) edits.push_back({part, std::nullopt});
  }
  return patch(file, std::move(edits)).bytes();
}

}  // namespace

void index_joined_model(Source& source) {
  // A sparse tensor may be in parts, and so may the tensors in it.
  for (auto split = index_model(source); !split.empty(); split = index_model(source))
    source.file = InputFile(source.stored, with_parts_joined(source.file, split));
}

void learn_runtime_facts(Source& source) {
  for (const OperatorName& op : source.operators) source.runtime_facts.push_back(runtime_facts(op.domain, op.name));
  if (source.functions.empty()) return;
  std::vector<RuntimeFacts> bodies(source.functions.size());
  for (const Step step : source.order) {
    const Index function = source.scopes[step.is_scope ? step.index : source.definitions[step.index].scope].function;
    if (function == none) continue;
    if (!step.is_scope) bodies[function].absorb(source.facts_of(source.definitions[step.index]));
    if (step.is_scope) source.runtime_facts[source.functions[function].op] = bodies[function];
  }
}

void mark_foreign_subgraphs(Source& source) {
  for (Scope& scope : source.scopes) {
    const Definition* owner = scope.owner == none ? nullptr : &source.definitions[scope.owner];
    if (!owner || owner->kind != Definition::Kind::node || source.callee(*owner) != none) continue;
    const OperatorName& op = source.operators[owner->subject];
    scope.is_foreign = !graph::is_ever_defined(op.domain, op.name);
  }
}

void mark_references_outside_functions(Source& source) {
  for (const Definition& definition : source.definitions) {
    if (source.scopes[definition.scope].function != none) continue;
    for (Attribute& attribute : definition.attributes.of(source.attributes))
      attribute.ignores_reference = attribute.has_reference;
  }
}

void reading_protobuf(const InputFile& file, FunctionRef<void()> work) {
  explaining_errors(file, [&] {
    try {
      work();
    } catch (const protozero::end_of_buffer_exception&) {
      throw Error("a field runs past its end, so the file is cut off, damaged or not ONNX");
    } catch (const protozero::exception&) {
      throw Error("not an ONNX model, or a damaged one: it is not valid protobuf");
    }
  });
}

Source::Source(const InputFile& given)
    : Source(given, [](Source& source) {
        index_joined_model(source);
        resolve_names(source);
        settle_repeated_constants(source);
        find_contested_names(source);
        mark_references_outside_functions(source);
        order_by_dependency(source);
        learn_runtime_facts(source);
        mark_foreign_subgraphs(source);
        hold_written_values(source);
      }) {}

Source::Source(const InputFile& given, FunctionRef<void(Source&)> stages) : stored(given), file(given) {
  reading_protobuf(stored, [&] {
    if (file.text().size() > protobuf_size_limit) throw Error("the file passes protobuf's limit of 2 GiB");
    stages(*this);
  });
}

std::optional<std::int64_t> Source::integer_attribute(const Definition& node, std::string_view name) const {
  std::optional<std::int64_t> value;
  for (const Attribute& attribute : node.attributes.of(attributes)) {
    if (attribute.name != name) continue;
    value = 0;
    each_field(attribute.message, [&](const WireField& field) {
      if (field.key == attribute_field::i) value = field.integer();
      if (field.key == attribute_field::ref_attr_name && !field.payload.empty()) value = -1;
    });
  }
  return value;
}

std::string_view Source::name_of(const Definition& definition) const {
  for (const Declaration& output : definition.outputs.of(declarations)) {
    if (!output.name.empty()) return output.name;
  }
  return {};
}

std::string Source::operator_text(Index op) const {
  const OperatorName& name = operators[op];
  return name.domain == default_domain ? std::string(name.name) : fmt::format("{}.{}", name.domain, name.name);
}

}  // namespace congru::formats::onnx
