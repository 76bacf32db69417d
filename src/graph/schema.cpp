#include "graph/schema.hpp"

#include <algorithm>
#include <charconv>
#include <congru/containers/array.hpp>
#include <congru/core/text.hpp>
#include <mutex>

namespace congru::graph {
namespace {

/// Holds from opset `since` until the operator's next row.
struct Row {
  std::string_view domain;
  std::string_view name;
  std::int64_t since;
  Trait trait;
  std::size_t min_inputs, max_inputs, min_outputs, max_outputs;
  std::uint32_t optional_inputs;
  /// `name:type` each, then `!` if it is required, or `=` and its default.
  std::string_view attributes;
};

using enum Trait;
constexpr std::size_t many = Schema::many;

#include "graph/operator_table.inc"

/// Removes and returns what comes before the separator.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

template <class T>
T parse(std::string_view text) {
  if constexpr (std::is_same_v<T, String>) {
    return text;
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(parse_double(text).value_or(0));
  } else {
    T number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
  }
}

template <class T>
Value parse_list(std::string_view text) {
  Array<T> list;
  while (!text.empty()) list.push_back(parse<T>(take_until(text, ',')));
  return list;
}

Value parse_default(AttributeType type, std::string_view text) {
  switch (type) {
    case AttributeType::f:
      return parse<float>(text);
    case AttributeType::i:
      return parse<std::int64_t>(text);
    case AttributeType::floats:
      return parse_list<float>(text);
    case AttributeType::ints:
      return parse_list<std::int64_t>(text);
    case AttributeType::strings:
      return parse_list<String>(text);
    default:
      return text;
  }
}

Schema schema_in(const Row& row) {
  Schema schema{row.trait, row.min_inputs, row.max_inputs, row.min_outputs, row.max_outputs, row.optional_inputs, {},
                {}};
  for (std::string_view rest = row.attributes; !rest.empty();) {
    std::string_view entry = take_until(rest, ' ');
    const String attribute = take_until(entry, ':');
    const auto type = static_cast<AttributeType>(parse<int>(entry));
    schema.attributes.set(attribute, {type, entry.ends_with('!')});
    if (entry.ends_with('!')) ++schema.required_attributes;
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos) {
      schema.defaults.set(attribute, parse_default(type, entry.substr(equals + 1)));
    }
  }
  return schema;
}

}  // namespace

bool is_known_opset(std::string_view domain, std::int64_t opset) {
  const auto* newest = std::ranges::find(newest_opsets, domain, [](const auto& entry) { return entry.first; });
  return newest != std::end(newest_opsets) && opset >= 1 && opset <= newest->second;
}

bool is_ever_defined(std::string_view domain, std::string_view name) {
  return std::ranges::binary_search(rows, std::pair(domain, name), {},
                                    [](const Row& r) { return std::pair(r.domain, r.name); });
}

bool is_redefined(std::string_view name, std::int64_t opset, std::int64_t other) {
  // The steps at which ONNX's version converter rewrites a node that would fit both schemas.
  static constexpr std::pair<std::string_view, std::int64_t> steps[] = {
      {"Scan", 9},      {"Resize", 11}, {"Resize", 13}, {"Softmax", 13},    {"LogSoftmax", 13},        {"Hardmax", 13},
      {"RoiAlign", 16}, {"Split", 18},  {"DFT", 20},    {"GridSample", 20}, {"GroupNormalization", 21}};
  return std::ranges::any_of(
      steps, [&](const auto& step) { return step.first == name && (opset < step.second) != (other < step.second); });
}

const Schema* find_schema(std::string_view domain, std::string_view name, std::int64_t opset) {
  const Row* row = std::ranges::upper_bound(rows, std::tuple(domain, name, opset), {},
                                            [](const Row& r) { return std::tuple(r.domain, r.name, r.since); });
  if (!is_known_opset(domain, opset) || row == std::begin(rows)) return nullptr;
  --row;
  if (row->domain != domain || row->name != name || row->trait == removed) return nullptr;
  static std::pair<std::once_flag, const Schema*> parsed[std::size(rows)];
  auto& [once, schema] = parsed[row - rows];
  std::call_once(once, [&, &schema = schema] { schema = new Schema(schema_in(*row)); });
  return schema;
}

}  // namespace congru::graph
