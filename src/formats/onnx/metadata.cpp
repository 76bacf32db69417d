#include "formats/onnx/metadata.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <congru/core/text.hpp>

namespace congru::formats::onnx {
namespace {

struct NamedField {
  Key key;
  std::string_view name;
};

constexpr NamedField named_fields[] = {{model_field::ir_version, "ir_version"},
                                       {model_field::producer_name, "producer_name"},
                                       {model_field::producer_version, "producer_version"},
                                       {model_field::domain, "domain"},
                                       {model_field::model_version, "model_version"},
                                       {model_field::doc_string, "doc_string"}};
constexpr std::string_view property_prefix = "metadata_props.";

bool is_field(std::string_view name) { return std::ranges::count(named_fields, name, &NamedField::name) != 0; }

}  // namespace

Map<String, String> read_metadata(std::string_view model) {
  Map<String, String> metadata;
  each_field(model, [&](const WireField& field) {
    if (field.key == model_field::metadata) {
      const std::string_view name = last_payload(field.payload, entry_field::key);
      const bool needs_prefix = is_field(name) || name.starts_with(property_prefix);
      metadata.set(fmt::format("{}{}", needs_prefix ? property_prefix : "", name),
                   last_payload(field.payload, entry_field::value));
    }
    const NamedField* named = std::ranges::find(named_fields, field.key, &NamedField::key);
    if (named == std::end(named_fields)) return;
    if (field.value != 0) metadata.set(named->name, std::to_string(field.integer()));
    if (!field.payload.empty()) metadata.set(named->name, field.payload);
  });
  return metadata;
}

std::string metadata_fields(const Map<String, String>& metadata) {
  std::string fields;
  for (const auto& [key, name] : named_fields) {
    const String* text = metadata.lookup(name);
    if (!text) continue;
    if (key == packed(key)) {
      add_field(fields, key, *text);
      continue;
    }
    std::int64_t number = 0;
    const auto [end, failure] = std::from_chars(text->begin(), text->end(), number);
    if (failure != std::errc() || end != text->end())
      throw Error(fmt::format("its {}, {}, is not an integer", name, quote(*text)));
    add_integer(fields, key, number);
  }
  for (const auto& [name, value] : metadata) {
    const std::size_t start = name.view().starts_with(property_prefix) ? property_prefix.size() : 0;
    if (!is_field(name)) add_entry(fields, model_field::metadata, name.view().substr(start), value);
  }
  return fields;
}

}  // namespace congru::formats::onnx
