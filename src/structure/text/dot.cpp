#include <congru/reflect/fold.hpp>
#include <congru/structure/print.hpp>

#include "structure/text/layout.hpp"

namespace congru {
namespace detail {
namespace {

struct Label : Layout<Label> {
  void write(std::string_view piece) { text += piece; }
  void write(char piece) { text += piece; }
  void write(const Node& /*child*/) { text += '*'; }

  std::string text;
};

/// Calls `f(path, node)` for each node that a value holds directly.
void each_edge(const FieldType& type, const void* value, const std::string& path,
               FunctionRef<void(const std::string&, const Node&)> f) {
  if (type.kind == Kind::ref && node_at(value)) f(path, *node_at(value));
  if (type.kind == Kind::ref || !type.holds_nodes) return;
  std::size_t index = 0;
  each_part(type, value, [&](const FieldType& part, const void* address) {
    const std::string name = type.kind == Kind::record ? type.parts[index].name : "";
    const std::string step = name.empty() ? fmt::format("[{}]", index) : (path.empty() ? "" : ".") + name;
    each_edge(part, address, type.kind == Kind::choice ? path : path + step, f);
    ++index;
  });
}

}  // namespace
}  // namespace detail

std::string dot_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
    if (c == '&') result += "amp;";  // Graphviz expands entities in every label.
  }
  return result + '"';
}

std::string to_dot(AnyView root) {
  std::string dot = "digraph {\n  node [shape=box];\n";
  std::size_t count = 0;
  const auto draw = [&](const Node& node, std::span<std::size_t> children) {
    detail::Label label;
    label.lay_out(node);
    dot += fmt::format("  n{} [label={}];\n", count, dot_string(label.text));
    auto child = children.begin();
    detail::each_edge(type_of(node).fields, &node, "", [&](const std::string& path, const Node& /*child*/) {
      dot += fmt::format("  n{} -> n{} [label={}];\n", count, *child++, dot_string(path));
    });
    return count++;
  };
  detail::folder<std::size_t>(detail::no_shortcut, draw).run(root);
  return dot + "}\n";
}

}  // namespace congru
