#include "passes/joint/joint_rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/value.hpp>

#include "passes/joint/redirects.hpp"
#include "structure/matching/fitting.hpp"

namespace congru::detail {
namespace {

bool has_through(const Pattern& pattern) {
  return pattern->is == Pattern::Is::through || std::ranges::any_of(pattern->parts, has_through);
}

}  // namespace

std::span<const Pattern> roots_of(const Pattern& pattern) {
  const bool is_box = pattern->is == Pattern::Is::node && pattern->node_type == &node_type<Box<Array<Ref<>>>>();
  return is_box ? pattern->parts[0]->parts : std::span<const Pattern>();
}

std::vector<Link> links_for(std::span<const Pattern> roots) {
  if (roots.size() > Redirects::most_roots)
    throw Error(fmt::format("a rule has at most {} roots", Redirects::most_roots));
  std::vector<Set<const Pattern::Data*>> holes;
  for (const Pattern& root : roots) {
    if (root->is == Pattern::Is::rest || root->is == Pattern::Is::maybe) fail("each of its roots must be one node");
    if (has_through(root)) fail("through needs one place, and a rule with several roots has none");
    holes.push_back(holes_of(root, Holes::always_taken));
  }
  std::vector<Link> links{{0, 0, {}}};
  while (links.size() < roots.size()) {
    Link best{};  // The more holes a key has, the fewer candidates share it.
    for (std::size_t root = 0; root < roots.size(); ++root) {
      if (std::ranges::count(links, root, &Link::root) != 0) continue;
      for (const Link& earlier : links) {
        Link link{root, earlier.root, {}};
        std::ranges::copy_if(holes[root], std::back_inserter(link.holes),
                             [&](const Pattern::Data* hole) { return holes[earlier.root].contains(hole); });
        if (link.holes.size() > best.holes.size()) best = std::move(link);
      }
    }
    if (best.holes.empty()) fail("its roots must be joined by holes that they share");
    links.push_back(std::move(best));
  }
  return links;
}

void RuleIndexes::add(const Pattern& pattern, std::uint32_t rule) {
  const std::span<const Pattern> roots = roots_of(pattern);
  if (roots.empty()) return single.add(pattern, rule);
  joint.push_back({rule, root_count, links_for(roots)});
  for (const Pattern& root : roots) joint_roots.add(root, root_count++);
}

}  // namespace congru::detail
