#include "inspect/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/loops/cse.hpp>
#include <congru/loops/text.hpp>
#include <congru/structure/diff.hpp>
#include <congru/structure/walk.hpp>

#include "formats/kernel_file.hpp"

namespace congru::formats {
namespace {

using loops::Kernel;

/// A side of a difference as it is written in the file, if it is a whole expression or statement.
std::string side_text(const std::string& generic, const Ref<>& node) {
  constexpr std::size_t limit = 80;
  std::string text;
  if (const auto* buffer = node.as<loops::Buffer>(); buffer && generic.starts_with("loops.")) text = buffer->name;
  if (const auto* expr = node.as<loops::Expr>();
      expr && (generic.starts_with("loops.") || loops::facts_of(*expr).size == 1))
    text = to_text(*expr);
  if (const auto* stmt = node.as<loops::Stmt>(); stmt && generic.starts_with("loops.")) text = to_text(*stmt);
  if (text.empty() || generic.empty()) return generic;
  const std::size_t end = std::min(text.find('\n'), limit);
  return end < text.size() ? text.substr(0, end) + " ..." : text;
}

/// Runs of `body` are long where loops and definitions nest, and are written as `body*5`.
/// Whole paths into a deep kernel would make the report quadratic, so only their ends are given.
std::string short_path(const Path& place) {
  if (place.depth() > 48) return fmt::format("...{} at depth {}", place.str(5), place.depth());
  const std::string path = place.str();
  std::vector<std::pair<std::string_view, std::size_t>> runs;
  for (const auto step : std::views::split(path, '.')) {
    const std::string_view text(step.begin(), step.end());
    runs.empty() || runs.back().first != text ? void(runs.emplace_back(text, 1)) : void(++runs.back().second);
  }
  std::string result;
  for (const auto& [text, count] : runs) {
    for (std::size_t i = 0; i < (count > 3 ? 1 : count); ++i)
      result += fmt::format("{}{}", result.empty() ? "" : ".", text);
    if (count > 3) result += fmt::format("*{}", count);
  }
  return result;
}

}  // namespace

graph::Stats stats_of_kernel(const InputFile& file) {
  const Ref<Kernel> kernel = read_kernel(file);
  graph::Model model;
  model.file_bytes = file.bytes().size();
  model.repeated_nodes = loops::eliminate_common_subexpressions(kernel).reuses;
  Map<const Node*, String> unused;
  for (const Ref<>& parameter : kernel->parameters) {
    unused.set(parameter.get(),
               parameter.as<loops::Param>() ? parameter.as<loops::Param>()->name : parameter.as<loops::Buffer>()->name);
  }
  Set<const Node*> used;
  walk(kernel->body, [&](const Node& node) {
    const auto* definition = as<loops::VarDef>(node);
    if (definition) unused.set(definition->buffer.get(), definition->buffer->name);
    for (const Ref<>& child : children(node)) {
      if (unused.contains(child.get()) && !(definition && child == definition->buffer)) used.insert(child.get());
    }
    if (as<loops::Buffer>(node)) return;
    const String kind = type_of(node).name.substr(std::string_view("loops.").size());
    model.operator_counts.set(kind, model.operator_counts.get(kind).value_or(0) + 1);
  });
  for (const auto& [node, name] : unused) {
    if (!used.contains(node)) model.unused.push_back(name.str());
  }
  return graph::stats(model);
}

Fingerprint hash_kernel(const InputFile& file) { return fingerprint(read_kernel(file)); }

graph::ModelDiff diff_kernels(const InputFile& a, const InputFile& b, graph::Tolerance tolerance) {
  using graph::Change;
  const Ref<Kernel> first = read_kernel(a);
  graph::ModelDiff result;
  for (const Difference& difference : diff(first, read_kernel(b))) {
    const auto* x = difference.left_node.as<loops::FloatConst>();
    const auto* y = difference.right_node.as<loops::FloatConst>();
    if (x && y && tolerance.hides(x->value, y->value)) {
      ++result.within_tolerance;
      continue;
    }
    const bool is_added = difference.kind == Difference::Kind::added;
    const Change::Kind kind = difference.kind == Difference::Kind::changed ? Change::Kind::changed
                              : is_added                                   ? Change::Kind::added
                                                                           : Change::Kind::removed;
    const std::string path = short_path(difference.path);
    Change change{.subject = path.starts_with("parameters") ? Change::Subject::interface : Change::Subject::code,
                  .kind = kind,
                  .name = path,
                  .before = side_text(difference.left, difference.left_node),
                  .after = side_text(difference.right, difference.right_node)};
    if (change.before == change.after) {
      change.before = difference.left;
      change.after = difference.left == difference.right ? "another " + change.after : difference.right;
    }
    result.changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(result.changes, {}, &Change::subject);
  return result;
}

}  // namespace congru::formats
