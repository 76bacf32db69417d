// One walk that tells rules with several roots where each node stands: how high, above what, and in which scopes.
#pragma once

#include <congru/reflect/detail/memo.hpp>

#include "structure/scopes/scope_driver.hpp"

namespace congru::detail {

class Survey : ScopeDriver<Survey, std::size_t, std::size_t, Ignored::visited> {
 public:
  explicit Survey(AnyView root);

  struct Entry {
    /// Whether the walk first came to the other node under this one. If so, this one reaches it.
    [[nodiscard]] bool has_found(const Entry& other) const { return first_below <= other.rank && other.rank < rank; }

    const Node* node;
    std::size_t height = 0;       ///< The longest way down to a leaf.
    std::size_t first_below = 0;  ///< The nodes from there to this one in `order` were first found under it.
    std::size_t rank = 0;         ///< In `order`.
    std::size_t entered = 0;      ///< The time of the walk's first visit.
    std::size_t met_again = 0;    ///< And of its last, to this node or to one above it. Zero if it made only one.
  };

  /// Each node once, after its children.
  [[nodiscard]] std::span<const Node* const> order() const { return order_; }
  /// Null for a node that is not in the term.
  [[nodiscard]] const Entry* find(const Node& node) const {
    const std::size_t* index = indices_.lookup(&node);
    return index ? &entries_[*index] : nullptr;
  }
  [[nodiscard]] bool is_bound(const Node& variable) const { return latest_binding_.contains(&variable); }
  /// Whether one binding of the variable is in scope at every place of all those nodes.
  [[nodiscard]] bool is_in_scope(const Node& variable, std::span<const Ref<>> nodes) const;

 private:
  friend ScopeDriver;

  struct Binding {
    std::size_t defined, closed;  // Times.
    std::size_t earlier;          // Of the same variable, counted from 1.
  };

  static constexpr bool skips_plain_data = false;
  void pass_over() {}
  void visit(const Node& node, bool may_recur);
  void resume(std::size_t index);
  void define(const Node& variable, const Node* assigned);
  void define_again(const Node& /*variable*/, const Node* /*assigned*/) {}
  void foresee(const Node& /*variable*/, const Node* /*assigned*/) {}
  void drop_result() {}
  std::size_t open_scope(const Node* /*owner*/) { return open_.size(); }
  void close_scope(std::size_t mark);

  std::size_t time_ = 0;
  std::vector<Entry> entries_;
  Memo<const Node*, std::size_t> indices_;
  std::vector<const Node*> order_;
  std::vector<Binding> bindings_;
  std::vector<std::size_t> open_;
  Memo<const Node*, std::size_t> latest_binding_;
};

}  // namespace congru::detail
