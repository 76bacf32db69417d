#include "graph/schema.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <congru/containers/array.hpp>
#include <congru/core/text.hpp>

namespace congru::graph {
namespace {

/// Holds from opset `since` until the operator's next row.
struct Row {
  std::string_view domain;
  std::string_view name;
  std::int64_t since;
  int meaning, revision;
  Trait trait;
  std::size_t min_inputs, max_inputs, min_outputs, max_outputs;
  std::uint32_t optional_inputs;
  int typed_like;
  /// `name:type` each, then `!` if it is required, or `=` and its default.
  std::string_view attributes;
};

/// The same for the types of its first output and its inputs. Each word is an element type's number, a letter for the
/// first input that has the same type, or `?`. The last holds for any further inputs.
struct TypeRow {
  std::string_view domain;
  std::string_view name;
  std::int64_t since;
  std::string_view types;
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

/// Zero for a domain that the table lacks.
std::int64_t newest_opset(std::string_view domain) {
  const auto* newest = std::ranges::find(newest_opsets, domain, [](const auto& entry) { return entry.first; });
  return newest == std::end(newest_opsets) ? 0 : newest->second;
}

std::uint64_t opsets_of(const Row& row) {
  static_assert(std::ranges::all_of(newest_opsets, [](const auto& entry) { return entry.second < 63; }));
  const Row* next = &row + 1;
  const bool is_last = next == std::end(rows) || next->domain != row.domain || next->name != row.name;
  const std::int64_t end = is_last ? newest_opset(row.domain) + 1 : next->since;
  return (std::uint64_t{1} << end) - (std::uint64_t{1} << row.since);
}

Schema schema_in(const Row& row) {
  Schema schema{.since = row.since,
                .opsets = opsets_of(row),
                .meaning = row.meaning,
                .revision = row.revision,
                .number = static_cast<std::uint32_t>(&row - rows + 1),
                .trait = row.trait,
                .min_inputs = row.min_inputs,
                .max_inputs = row.max_inputs,
                .min_outputs = row.min_outputs,
                .max_outputs = row.max_outputs,
                .optional_inputs = row.optional_inputs,
                .typed_like = row.typed_like < 0 ? Schema::many : static_cast<std::size_t>(row.typed_like)};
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

PortType type_of_port(std::string_view domain, std::string_view name, std::int64_t opset, std::size_t port) {
  const TypeRow* after = std::ranges::upper_bound(type_rows, std::tuple(domain, name, opset), {}, [](const TypeRow& r) {
    return std::tuple(r.domain, r.name, r.since);
  });
  const bool is_known = after != std::begin(type_rows) && after[-1].domain == domain && after[-1].name == name;
  std::string_view rest = is_known ? after[-1].types : "? a";
  std::string_view word;
  for (std::size_t i = 0; i <= port && !rest.empty(); ++i) word = take_until(rest, ' ');
  if (word == "?") return {};
  if (word[0] >= 'a') return static_cast<std::size_t>(word[0] - 'a');
  return element_types[parse<std::size_t>(word) - 1];
}

}  // namespace

bool is_known_opset(std::string_view domain, std::int64_t opset) { return opset >= 1 && opset <= newest_opset(domain); }

bool is_ever_defined(std::string_view domain, std::string_view name) {
  return std::ranges::binary_search(rows, std::pair(domain, name), {},
                                    [](const Row& r) { return std::pair(r.domain, r.name); });
}

const Schema* newest_schema(std::string_view domain, std::string_view name) {
  return find_schema(domain, name, newest_opset(domain));
}

const Schema* find_schema(std::string_view domain, std::string_view name, std::int64_t opset) {
  const Row* row = std::ranges::upper_bound(rows, std::tuple(domain, name, opset), {},
                                            [](const Row& r) { return std::tuple(r.domain, r.name, r.since); });
  if (!is_known_opset(domain, opset) || row == std::begin(rows)) return nullptr;
  --row;
  if (row->domain != domain || row->name != name || row->trait == removed) return nullptr;
  return schema_by_number(static_cast<std::uint32_t>(row - rows + 1));
}

PortType input_type(std::string_view domain, std::string_view name, std::int64_t opset, std::size_t position) {
  return type_of_port(domain, name, opset, position + 1);
}

PortType first_output_type(std::string_view domain, std::string_view name, std::int64_t opset) {
  return type_of_port(domain, name, opset, 0);
}

const Schema* schema_by_number(std::uint32_t number) {
  if (number == 0) return nullptr;
  static constinit std::atomic<const Schema*> parsed[std::size(rows)];
  const Schema* known = parsed[number - 1].load(std::memory_order_acquire);
  if (known) return known;
  auto made = std::make_unique<const Schema>(schema_in(rows[number - 1]));
  return parsed[number - 1].compare_exchange_strong(known, made.get()) ? made.release() : known;
}

}  // namespace congru::graph
