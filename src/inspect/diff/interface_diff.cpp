#include "inspect/diff/interface_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace congru::graph {
namespace {

using Ports = Array<std::pair<String, String>>;

Change& add(std::vector<Change>& changes, Change::Kind kind, std::string_view what, std::string_view name) {
  return changes.emplace_back(Change{
      .subject = Change::Subject::interface, .kind = kind, .name = std::string(name), .what = std::string(what)});
}

void add_changed(std::vector<Change>& changes, std::string_view what, std::string_view name, std::string_view part,
                 std::string_view before, std::string_view after) {
  if (before == after) return;
  Change& change = add(changes, Change::Kind::changed, what, name);
  change.part = part;
  change.before = before;
  change.after = after;
}

Ports inputs_of(const Program& program) {
  Ports ports;
  for (std::size_t i = 0; i < program.input_names.size(); ++i)
    ports.push_back({program.input_names[i], program.graph->inputs[i]->type});
  return ports;
}

/// Ports correspond by name. Two that are left over at one position are a renaming.
PortPairs diff_ports(std::vector<Change>& changes, std::string_view what, const Ports& a, const Ports& b) {
  constexpr std::size_t absent = ~std::size_t{0};
  std::multimap<String, std::size_t> unpaired;
  for (std::size_t i = 0; i < a.size(); ++i) unpaired.emplace(a[i].first, i);
  std::vector<std::size_t> partners(b.size(), absent);
  std::vector<bool> is_taken(a.size());
  for (std::size_t j = 0; j < b.size(); ++j) {
    const auto same = unpaired.lower_bound(b[j].first);
    if (same != unpaired.end() && same->first == b[j].first)
      is_taken[partners[j] = unpaired.extract(same).mapped()] = true;
  }
  PortPairs pairs;
  for (std::size_t j = 0; j < b.size(); ++j) {
    if (partners[j] == absent && j < a.size() && !is_taken[j]) is_taken[partners[j] = j] = true;
    if (partners[j] == absent) {
      add(changes, Change::Kind::added, what, b[j].first).after = b[j].second;
      continue;
    }
    pairs.emplace_back(partners[j], j);
    add_changed(changes, what, b[j].first, "name", a[partners[j]].first, b[j].first);
    add_changed(changes, what, b[j].first, "type", a[partners[j]].second, b[j].second);
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!is_taken[i]) add(changes, Change::Kind::removed, what, a[i].first).before = a[i].second;
  }
  if (const auto moved = std::ranges::is_sorted_until(pairs); moved != pairs.end()) {
    add_changed(changes, what, b[moved->second].first, "position", std::to_string(moved->first),
                fmt::format("{}, after {}", moved->second, b[moved[-1].second].first.view()));
  }
  return pairs;
}

void diff_opsets(std::vector<Change>& changes, const std::string& owner, const Map<String, std::int64_t>& a,
                 const Map<String, std::int64_t>& b) {
  for (const auto& [domain, version] : merge(a, b)) {
    const std::string name = domain.str() + owner;
    if (!a.contains(domain)) {
      add(changes, Change::Kind::added, "opset", name).after = std::to_string(version);
    } else if (!b.contains(domain)) {
      add(changes, Change::Kind::removed, "opset", name).before = std::to_string(version);
    } else {
      add_changed(changes, "opset", name, "version", std::to_string(a.at(domain)), std::to_string(version));
    }
  }
}

/// Two Contexts have an Operator each for one name.
using Functions = Map<String, Ref<Function>>;

Functions functions_by_name(const Program& program) {
  Functions functions;
  for (const auto& [op, function] : program.functions) functions.set(to_string(*op), function);
  return functions;
}

}  // namespace

InterfaceDiff diff_interfaces(const Program& a, const Program& b) {
  InterfaceDiff result;
  result.inputs = diff_ports(result.changes, "input", inputs_of(a), inputs_of(b));
  result.outputs = diff_ports(result.changes, "output", a.outputs, b.outputs);
  diff_opsets(result.changes, "", a.opsets, b.opsets);
  const Functions first = functions_by_name(a);
  const Functions second = functions_by_name(b);
  for (const auto& [name, function] : merge(first, second)) {
    if (first.contains(name) && second.contains(name)) {
      diff_opsets(result.changes, " in " + name.str(), first.at(name)->opsets, function->opsets);
      result.bodies.push_back({name, first.at(name)->body, function->body});
    } else {
      add(result.changes, second.contains(name) ? Change::Kind::added : Change::Kind::removed, "function", name);
    }
  }
  return result;
}

}  // namespace congru::graph
