#pragma once

#include <congru/containers/map.hpp>
#include <congru/core/fields.hpp>
#include <congru/reflect/detail/memo.hpp>

namespace congru::detail {

/// Makes the variables that a rewrite puts in the place of bound ones. Binders that share a variable get the same new
/// one, so that their shared bodies stay shared. It holds all that it makes.
class FreshVariables {
 public:
  /// The variable with those children, which are moved from. Null stands for an unchanged one.
  const Node& rebuilt(const Node& variable, std::span<Ref<>> children) {
    if (std::ranges::none_of(children, &Ref<>::operator bool)) return variable;
    std::vector<Ref<>> key(children.begin(), children.end());
    key.push_back(ref_to(variable));
    Ref<> made = rebuilt_with(variable, children);
    return made ? *rebuilt_.get_or_set(std::move(key), std::move(made)) : variable;
  }

  /// A copy of the variable, for a binder that stands inside the scope of `outer`, which may be null.
  const Node& copy(const Node& variable, const Node* outer) {
    Ref<>& known = copies_[{&variable, outer}];
    if (!known) known = modified(variable, [](Node& /*copy*/) {});
    return *known;
  }

 private:
  Map<std::vector<Ref<>>, Ref<>> rebuilt_;
  Memo<std::pair<const Node*, const Node*>, Ref<>> copies_;
};

}  // namespace congru::detail
