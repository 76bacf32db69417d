#pragma once

#include <congru/containers/array.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <congru/reflect/steps.hpp>

#include "passes/bindings.hpp"

namespace congru::detail {

/// Makes sure that a pass leaves no variable in use whose binder is gone.
///
/// Most replacements plainly cannot: they are made of their node's own parts, under the same binders, and of
/// variables that are in scope there. That takes a look
/// at a few nodes. Only after another kind of replacement is the result walked.
class BoundCheck {
 public:
  /// The variable must outlive this.
  void note_bound(const Node& variable) { bound_.push(&variable); }
  void note_replaced(const Node& old, const Node& now, const Bindings& bindings) {
    is_needed_ = is_needed_ || !keeps_scopes(old, now, bindings);
  }
  /// A term has been put in the place of a variable.
  void note_inserted(const Node& term) { is_needed_ |= summary_of(term).newest_variable != 0; }

  /// `became(variable)` is what a free variable of the old root has become.
  void require_bound(std::span<const Ref<>> before, AnyView after, FunctionRef<const Node*(const Node&)> became) const;

 private:
  static bool keeps_scopes(const Node& old, const Node& now, const Bindings& bindings);

  Stack<const Node*> bound_;
  bool is_needed_ = false;
};

}  // namespace congru::detail
