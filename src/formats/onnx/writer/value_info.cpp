#include "formats/onnx/writer/value_info.hpp"

#include <algorithm>
#include <congru/structure/equal.hpp>

#include "formats/onnx/types.hpp"

namespace congru::formats::onnx {
namespace {

bool gives_type(std::string_view value_info, const Ref<graph::Type>& type) {
  return type && structural_equal(read_type(parts_of(value_info, value_info_field::type)), type);
}

}  // namespace

void ValueInfoWriter::write(Encoder& out, Key key, std::string_view name, const Ref<graph::Type>& type,
                            const graph::Label* label) {
  const std::string_view fields = label ? label->fields.view() : std::string_view();
  // The file's own message may say more, such as what each dimension denotes.
  const bool keeps_type = !fields.empty() && gives_type(fields, type);
  std::string message;
  add_field(message, value_info_field::name, name);
  if (type && !keeps_type) {
    if (!messages_.contains(type)) messages_.set(type, type_message(*type));
    add_field(message, value_info_field::type, messages_.at(type));
  }
  each_field(fields, [&](const WireField& field) {
    if (keeps_type || field.key != value_info_field::type) message += field.whole;
  });
  add_field(out.text, key, message);
}

std::string surviving_mentions(std::string_view fields, FunctionRef<Ref<graph::Term>(std::string_view)> find) {
  std::string kept;
  each_field(fields, [&](const WireField& field) {
    bool holds = false;
    if (field.key == graph_field::value_info) {
      const Ref<graph::Term> value = find(last_payload(field.payload, value_info_field::name));
      holds = value && gives_type(field.payload, value_type(*value));
    } else if (field.key == graph_field::quantization_annotation) {
      holds = find(last_payload(field.payload, annotation_field::tensor_name)) != nullptr;
    }
    if (holds) kept += field.whole;
  });
  return kept;
}

std::string surviving_configurations(std::string_view fields, std::span<const std::string_view> ports) {
  const auto names_a_port = [&](std::string_view spec) {
    return std::ranges::count(ports, last_payload(spec, device_field::spec_tensor_name)) != 0;
  };
  std::string kept;
  each_field(fields, [&](const WireField& field) {
    if (field.key == node_field::device_configuration &&
        std::ranges::all_of(parts_of(field.payload, device_field::sharding_spec), names_a_port))
      kept += field.whole;
  });
  return kept;
}

}  // namespace congru::formats::onnx
