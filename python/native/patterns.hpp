#pragma once

#include <congru/structure/pattern.hpp>

#include "classes.hpp"

namespace congru::python {

/// A match for Python. It reads the real one for as long as that lasts, and keeps what the holes took after that.
class KeptMatch {
 public:
  /// What the function returns for the match.
  static nb::object ask(nb::handle function, const Pattern& shape, const Match& match);
  /// `cursor` answers for its place, and may be null.
  static nb::object kept(const Pattern& shape, const Match& match, nb::handle cursor = {});

  KeptMatch(Pattern shape, const Match& match) : shape_(std::move(shape)), lent_(&match) {}

  [[nodiscard]] nb::object at(const Pattern& hole) const;
  [[nodiscard]] nb::object root() const { return lent_ ? wrap(lent_->root()) : nb::object(roots_[0]); }
  [[nodiscard]] nb::object roots() const { return lent_ ? read_any(lent_->roots()) : roots_; }
  [[nodiscard]] nb::object uses(const Pattern& hole) const;
  [[nodiscard]] nb::object environment() const;

 private:
  void keep();
  [[nodiscard]] nb::handle cursor() const;

  Pattern shape_;
  const Match* lent_;
  nb::object roots_, cursor_;
  std::vector<std::pair<const Pattern::Data*, nb::object>> taken_;
};

void bind_patterns(nb::module_& module);

}  // namespace congru::python
