#pragma once

#include <congru/structure/pattern.hpp>

#include "errors.hpp"

namespace congru::python {

/// A match for Python. It reads the real one for as long as that lasts, and keeps what the holes took after that.
class KeptMatch {
 public:
  static void bind(nb::module_& module);

  /// What the function returns for the match.
  static nb::object ask(nb::handle function, const Pattern& shape, const Match& match);
  /// `cursor` answers for its place, and may be null.
  static nb::object kept(const Pattern& shape, const Match& match, nb::handle cursor = {});

 private:
  KeptMatch(const Pattern& shape, const Match& match) : lent_shape_(&shape), lent_(&match) {}

  static nb::object at(nb::handle self, nb::handle hole);
  static nb::object root(nb::handle self);
  static nb::object roots(nb::handle self);
  static nb::object uses(nb::handle self, nb::handle hole);
  static nb::object environment(nb::handle self);

  void keep();
  [[nodiscard]] nb::handle cursor() const;

  const Pattern* lent_shape_;
  const Match* lent_;  ///< Null once it has been kept.
  Pattern shape_;      ///< While it is held, no other hole takes the address of one in `taken_`.
  nb::object roots_, cursor_;
  std::vector<std::pair<const Pattern::Data*, nb::object>> taken_;
};

}  // namespace congru::python
