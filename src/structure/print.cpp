#include <fmt/format.h>

#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/reflect/fold.hpp>
#include <congru/structure/print.hpp>
#include <ranges>

namespace congru {
namespace detail {
namespace {

constexpr std::size_t shown_bytes = 32;

std::string leaf_text(const FieldType& type, const void* value) {
  if (type.label) return printable(type.label(value));
  switch (type.kind) {
    case Kind::boolean:
      return scalar_bits(type, value) != 0 ? "true" : "false";
    case Kind::signed_integer:
      return std::to_string(signed_value(type, value));
    case Kind::unsigned_integer:
      return std::to_string(scalar_bits(type, value));
    case Kind::floating:
      return type.size == sizeof(float) ? float_text(view_as<float>(value)) : float_text(view_as<double>(value));
    case Kind::bytes: {
      const Bytes::Span bytes = view_as<Bytes>(value).span();
      if (bytes.size() <= shown_bytes) return fmt::format("<{:02x}>", fmt::join(bytes, ""));
      return fmt::format("<{:02x}... {} bytes>", fmt::join(bytes.first(shown_bytes), ""), bytes.size());
    }
    default:
      return quote(text_of(type, value));
  }
}

/// The text of one node or value, cut wherever another node stands in it.
class Layout {
 public:
  struct Piece {
    std::string text;
    const Node* node = nullptr;  // Follows the text.
  };

  explicit Layout(AnyView value) { add(*value.type, value.data); }
  explicit Layout(const Node& node) {
    const NodeType& type = type_of(node);
    if (type.identity == Identity::box) {
      add(type.fields.parts[0].type, at(&node, type.fields.parts[0]));
    } else if (type.hooks.text) {
      write(printable(type.hooks.text(node)));
    } else {
      write(printable(type.name));
      add(type.fields, &node);
    }
  }

  std::vector<Piece> pieces{1};

 private:
  void write(std::string_view text) { pieces.back().text += text; }

  void add(const FieldType& type, const void* value) {
    if (is_leaf(type.kind)) return write(leaf_text(type, value));
    if (type.kind == Kind::ref) {
      pieces.back().node = node_at(value);
      return node_at(value) ? void(pieces.emplace_back()) : write("null");
    }
    if (type.kind == Kind::choice) {
      const AnyView held = held_by(type, value);
      return held.type->kind == Kind::record && held.type->parts.empty() ? write("none") : add(*held.type, held.data);
    }
    const std::string_view brackets = type.kind == Kind::record ? "()" : type.kind == Kind::list ? "[]" : "{}";
    write(brackets.substr(0, 1));
    std::size_t index = 0;
    each_part(type, value, [&](const FieldType& part, const void* address) {
      if (index != 0) write(", ");
      if (type.kind == Kind::record && !type.parts[index].name.empty()) write(type.parts[index].name + '=');
      ++index;
      if (!type.is_map) return add(part, address);
      add(part.parts[0].type, at(address, part.parts[0]));
      write(": ");
      add(part.parts[1].type, at(address, part.parts[1]));
    });
    write(brackets.substr(1));
  }
};

/// The nodes that more than one field of the term holds.
Set<const Node*> shared_nodes(AnyView root) {
  Set<const Node*> seen;
  Set<const Node*> shared;
  std::vector<const Node*> pending;
  const auto reach = [&](Child child) {
    !child.may_recur() || seen.insert(child.node) ? pending.push_back(child.node) : void(shared.insert(child.node));
  };
  each_child(*root.type, root.data, reach);
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    each_child(*node, reach);
  }
  return shared;
}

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

std::string to_string(AnyView root, std::size_t limit) {
  using detail::Layout;
  const Set<const Node*> shared = limit == std::string::npos ? detail::shared_nodes(root) : Set<const Node*>();
  Map<const Node*, std::size_t> numbers;
  std::string text;
  std::vector<Layout::Piece> pending;
  const auto push = [&](Layout layout) {
    std::ranges::move(layout.pieces | std::views::reverse, std::back_inserter(pending));
  };
  push(Layout(root));
  while (!pending.empty() && text.size() <= limit) {
    const Layout::Piece piece = std::move(pending.back());
    pending.pop_back();
    text += piece.text;
    if (!piece.node) continue;
    if (shared.contains(piece.node) || type_of(*piece.node).identity == Identity::distinct) {
      const std::size_t known = numbers.size();
      text += fmt::format("%{}", numbers.get_or_set(piece.node, known));
      if (numbers.size() == known) continue;
      text += '=';
    }
    push(Layout(*piece.node));
  }
  if (text.size() <= limit) return text;
  while (limit != 0 && (text[limit] & 0xC0) == 0x80) --limit;  // Not in the middle of a character.
  return text.substr(0, limit) + "...";
}

std::string dot_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') result += '\\';
    result += c == '&' ? "&amp;" : std::string(1, c);  // Graphviz expands entities in every label.
  }
  return result + '"';
}

std::string to_dot(AnyView root) {
  std::string dot = "digraph {\n  node [shape=box];\n";
  std::size_t count = 0;
  const auto descend = [](const Node& /*node*/) { return std::optional<std::size_t>(); };
  const auto draw = [&](const Node& node, std::span<std::size_t> children) {
    std::string label;
    for (const auto& piece : detail::Layout(node).pieces) label += piece.text + (piece.node ? "*" : "");
    dot += fmt::format("  n{} [label={}];\n", count, dot_string(label));
    auto child = children.begin();
    detail::each_edge(type_of(node).fields, &node, "", [&](const std::string& path, const Node& /*child*/) {
      dot += fmt::format("  n{} -> n{} [label={}];\n", count, *child++, dot_string(path));
    });
    return count++;
  };
  Map<const Node*, std::size_t> memo;
  detail::each_child(*root.type, root.data, [&](detail::Child child) { fold(child, memo, descend, draw); });
  return dot + "}\n";
}

}  // namespace congru
