#include "inspect/diff/node_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <congru/graph/words.hpp>
#include <congru/structure/print.hpp>
#include <map>
#include <ranges>

#include "graph/schema.hpp"
#include "inspect/diff/comparison.hpp"
#include "inspect/diff/elements.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t text_limit = 80;

bool is_listed(const Dataflow& flow, const std::vector<Index>& operations) {
  constexpr std::size_t most_listed = 5;
  constexpr std::size_t most_letters = 48;
  std::size_t letters = 0;
  for (const Index vertex : operations | std::views::take(most_listed))
    letters += to_string(*flow[vertex].op().op).size();
  return operations.size() == 1 || (operations.size() <= most_listed && letters <= most_letters);
}

std::string commonest_operators(const Dataflow& flow, const std::vector<Index>& operations) {
  std::map<std::string, std::size_t> counts;
  for (const Index vertex : operations) ++counts[to_string(*flow[vertex].op().op)];
  std::vector<std::pair<std::string, std::size_t>> common(counts.begin(), counts.end());
  std::ranges::stable_sort(common, std::greater{}, &decltype(common)::value_type::second);
  std::vector<std::string> parts;
  for (const auto& [name, count] : common | std::views::take(3)) parts.push_back(fmt::format("{} {}", count, name));
  return fmt::format("{}{}", fmt::join(parts, ", "), common.size() > parts.size() ? ", ..." : "");
}

}  // namespace

std::string attribute_text(const Value& value) {
  if (const auto tensor = value.get<Ref<DenseAttr>>(); tensor && *tensor) return type_text(*tensor);
  const auto real = value.get<float>();
  return real ? congru::to_string(*real, text_limit) : congru::to_string(value, text_limit);
}

std::string region_text(const Dataflow& flow, const std::vector<Index>& operations) {
  if (!is_listed(flow, operations)) return counted(operations.size(), "node");
  const auto name = [&](Index vertex) { return to_string(*flow[vertex].op().op); };
  return fmt::to_string(fmt::join(operations | std::views::transform(name), ", "));
}

std::string region_details(const Dataflow& flow, const std::vector<Index>& operations,
                           const Map<String, std::int64_t>& opsets) {
  if (!is_listed(flow, operations)) return commonest_operators(flow, operations);
  std::vector<std::string> parts;
  for (const Index vertex : operations) {
    const Op& op = flow[vertex].op();
    const Schema* schema = find_schema(op.op->dialect->name, op.op->name, opsets.get(op.op->dialect->name).value_or(0));
    for (const auto& [name, value] : plain_attributes(op)) {
      if (!schema || schema->defaults.get(name) != value) parts.push_back(name.str() + '=' + attribute_text(value));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace congru::graph
