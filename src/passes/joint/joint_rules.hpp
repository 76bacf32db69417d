// Rules with several roots. Each root is looked for alone, and the candidates are then joined on the holes that the
// roots share, as tables are on a key.
#pragma once

#include <congru/passes/rules.hpp>

#include "passes/rule_index.hpp"

namespace congru::detail {

/// Empty unless the pattern is a `roots(...)`.
std::span<const Pattern> roots_of(const Pattern& pattern);

/// How one root is found from another that has been chosen already.
struct Link {
  std::size_t root, from;  ///< The first link of a rule has no `from`.
  std::vector<const Pattern::Data*> holes;
};

/// One for each root, in an order in which they can be followed. It is an error if there is none.
std::vector<Link> links_for(std::span<const Pattern> roots);

struct JointRule {
  std::uint32_t rule;
  std::uint32_t first_root;  ///< Its roots are numbered from here, in the index.
  std::vector<Link> links;
};

struct RuleIndexes {
  void add(const Pattern& pattern, std::uint32_t rule);

  RuleIndex single;
  std::vector<JointRule> joint;
  RuleIndex joint_roots;
  std::uint32_t root_count = 0;
};

}  // namespace congru::detail
