#pragma once

#include "passes/bindings.hpp"
#include "passes/lineage.hpp"
#include "passes/live_uses.hpp"

namespace congru::detail {

/// Renames the binders of a finished term that has come under one of its own variables.
///
/// Renamed terms become parts of others, which are renamed in their turn. If each renaming made its own copies, or
/// followed what happens to be in scope, a graph could double at every step. So all the binders are renamed, and a new
/// variable depends only on the old one and on how many scopes nest in its binder. A second renaming then changes
/// nothing.
class Renamer {
 public:
  Renamer(Bindings& bindings, Lineage& lineage, LiveUses& uses) : bindings_(bindings), lineage_(lineage), uses_(uses) {}

  /// An equal term that binds no variable that is in scope. The caller keeps the term.
  const Node& renamed(const Node& term);

 private:
  struct Policy;

  const Node* known_renaming(const Node& term);
  std::size_t height_of(const Node& term);

  Bindings& bindings_;
  Lineage& lineage_;
  LiveUses& uses_;
  Memo<const Node*, Ref<>> renamings_;
  Memo<const Node*, std::size_t> heights_;
  // By old variable, height and index. There are several if the first has another type, or is in scope.
  Memo<std::tuple<const Node*, std::size_t, std::size_t>, std::vector<Ref<>>> copies_;
  VariableSets free_;
  Scopes scopes_;  // What it learns of one term serves for the larger ones.
};

}  // namespace congru::detail
