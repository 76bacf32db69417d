#pragma once

#include <congru/containers/array.hpp>
#include <congru/core/node.hpp>

namespace congru {

/// Who uses each node of a term. A use is a handle in a field that counts, so a variable's definition is not one. Each
/// distinct user counts once, however often it is shared. Nodes are known by identity. O(n) to build. It holds the
/// term.
class Uses {
 public:
  explicit Uses(AnyView root);

  /// `x + x` uses `x` twice. The root has one use. It is an error if the node is neither in the term nor a
  /// variable: in a pass, ask `Cursor::uses` or `Match::uses`. O(1).
  [[nodiscard]] std::size_t count(const Node& node) const;
  /// Each once, in the order of `walk`. O(their number).
  [[nodiscard]] Array<Ref<>> users(const Node& node) const;

  template <class T>
  [[nodiscard]] std::size_t count(const Ref<T>& node) const {
    return count(*node);
  }
  template <class T>
  [[nodiscard]] Array<Ref<>> users(const Ref<T>& node) const {
    return users(*node);
  }

 private:
  struct Table;
  std::shared_ptr<const Table> table_;
};

}  // namespace congru
