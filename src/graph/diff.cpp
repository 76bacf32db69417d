#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/builtin.hpp>
#include <congru/attr/dense.hpp>
#include <congru/structure/fingerprint.hpp>
#include <congru/structure/print.hpp>
#include <congru/structure/rewrite.hpp>

#include "graph/program_diff.hpp"
#include "graph/weights_diff.hpp"

namespace congru::graph {
namespace {

/// Whether the hashes would agree. Tensors are interned, so numbers can stand in for them, and none is read.
bool same_hash(const Model& a, const Model& b) {
  Map<const Node*, std::int64_t> numbers;
  const auto numbered = [&](const DenseAttr& tensor) -> Ref<Attr> {
    return make<IntegerAttr>(DType::i64, numbers.get_or_set(&tensor, std::ssize(numbers)));
  };
  return fingerprint(rewrite(a.program, numbered)) == fingerprint(rewrite(b.program, numbered));
}

ModelDiff diff_graphs(const Model& a, const Model& b, Tolerance tolerance) {
  // Lining graphs up is a heuristic. The fingerprint has the last word on whether they differ.
  ModelDiff result = diff_programs(a, b, tolerance);
  if (same_hash(a, b)) {
    result.changes.clear();
  } else if (result.changes.empty() && result.within_tolerance == 0) {
    result.changes.push_back(
        {.subject = Change::Subject::node,
         .name = "as a whole",
         .what = "graph",
         .part = "which values are unused, or which random or unknown operations are one and the same"});
  }
  return result;
}

}  // namespace

std::string_view to_string(Change::Subject subject) {
  constexpr std::string_view names[] = {"interface", "node", "attribute", "edge", "weight", "code"};
  return names[static_cast<std::size_t>(subject)];
}

std::string_view to_string(Change::Kind kind) {
  return kind == Change::Kind::added ? "added" : kind == Change::Kind::removed ? "removed" : "changed";
}

ModelDiff diff(const Model& a, const Model& b, Tolerance tolerance) {
  const auto compare = a.program && b.program ? diff_graphs : a.program || b.program ? diff_by_content : diff_by_name;
  ModelDiff result = compare(a, b, tolerance);
  std::ranges::stable_sort(result.changes, {},
                           [](const Change& change) { return std::pair(change.subject, ~change.bytes); });
  return result;
}

std::string to_dot(const ModelDiff& diff) {
  // A removed value's name may mean something else in the second model, so it gets a box of its own.
  using Key = std::pair<bool, std::string>;
  Map<Key, std::size_t> ids;
  std::vector<std::string> labels;
  std::vector<std::string_view> colours;
  const auto id_of = [&](const Key& key) {
    const std::size_t id = ids.get_or_set(key, ids.size());
    if (id == labels.size()) {
      labels.push_back(dot_string(key.second));
      colours.emplace_back("white");
    }
    return id;
  };
  for (const Change& change : diff.changes) {
    const std::size_t id = id_of({change.kind == Change::Kind::removed, change.name});
    std::string line = fmt::format("{} {}", to_string(change.kind), change.what);
    if (!change.part.empty()) line += " " + change.part;
    if (!change.before.empty() && !change.after.empty()) line += fmt::format(": {} -> {}", change.before, change.after);
    labels[id] += R"( + "\n" + )" + dot_string(line);
    colours[id] = change.kind == Change::Kind::added     ? "palegreen"
                  : change.kind == Change::Kind::removed ? "lightpink"
                                                         : "khaki";
  }
  Set<std::pair<std::size_t, std::size_t>> edges;
  for (const Change& change : diff.changes) {
    const bool is_removed = change.kind == Change::Kind::removed;
    const auto neighbour = [&](const std::string& name) {
      return id_of({is_removed && ids.contains({true, name}), name});
    };
    const std::size_t id = id_of({is_removed, change.name});
    for (const std::string& name : change.reads) edges.insert({neighbour(name), id});
    for (const std::string& name : change.read_by) edges.insert({id, neighbour(name)});
  }

  std::string dot = "digraph {\n  node [shape=box, style=filled];\n";
  for (std::size_t id = 0; id < labels.size(); ++id)
    dot += fmt::format("  n{} [label={}, fillcolor={}];\n", id, labels[id], colours[id]);
  for (const auto& [from, to] : edges) dot += fmt::format("  n{} -> n{};\n", from, to);
  return dot + "}\n";
}

}  // namespace congru::graph
