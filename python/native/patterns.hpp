#pragma once

#include <congru/structure/pattern.hpp>

#include "errors.hpp"

namespace congru::python {

/// What a match's holes took, as Python objects. So it outlasts the match.
class KeptMatch {
 public:
  KeptMatch(const Pattern& shape, const Match& match);

  [[nodiscard]] nb::object at(const Pattern& hole) const;

  nb::object root;

 private:
  void keep(const Pattern& part, const Match& match);

  Pattern shape_;
  std::vector<std::pair<const Pattern::Data*, nb::object>> taken_;
};

/// What stands for a node in a pattern: a pattern, a node, or None.
Pattern node_pattern(nb::handle given);

void bind_patterns(nb::module_& module);

}  // namespace congru::python
