#include <fmt/format.h>

#include <congru/containers/set.hpp>
#include <congru/graph/diff.hpp>
#include <congru/structure/print.hpp>

namespace congru::graph {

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
