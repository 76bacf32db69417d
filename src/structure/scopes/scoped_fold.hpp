#pragma once

#include <optional>

#include "structure/scopes/scope_driver.hpp"
#include "structure/scopes/scopes.hpp"

namespace congru::detail {

/// A variable at its definition.
struct Declaration {
  const Node& variable;
  const Node* owner;  ///< The node whose scope it is bound in. Null outside any node.
  std::size_t index;  ///< How many of the owner's variables are in scope already.
};

template <class Result>
struct Bound {
  Result result;
  std::uint64_t binding;
};

/// A node of a fold whose children are being visited.
struct OpenNode {
  enum class Then : std::uint8_t { combine, remember, bind };

  const Node* node;
  std::uint64_t view;
  std::uint32_t first_result;
  Then then;
};

/// The innermost scope of a fold. The outermost stands for no scope, and has the listed variables.
struct FoldScope {
  const Node* owner;
  std::size_t variables;
  std::size_t depth;
};

/// As `fold`, for results that depend on how variables are bound. A shared node is visited once for each
/// binding of its free variables, or at each place if it defines one for a scope around it. The policy has:
///
/// - `Result`;
/// - `visits_ignored`, which also says that results are terms, and so must stay shared;
/// - `skips_plain_data`, if `Result()` will do for a box of such data;
/// - `shortcut(node, scopes)` and `combine(node, results)`, as for `fold`;
/// - `declare(declaration, results, scopes)`, in place of both for a variable at its definition.
template <class Policy>
class ScopedFold : ScopeDriver<ScopedFold<Policy>, OpenNode, FoldScope,
                               Policy::visits_ignored ? Ignored::visited : Ignored::skipped> {
  friend typename ScopedFold::ScopeDriver;

 public:
  using Result = typename Policy::Result;

  /// If results need not be shared, the first few nodes may go `unremembered`, so that a small term needs no tables.
  ScopedFold(Policy& policy, Scopes& scopes, std::size_t unremembered = 0)
      : policy_(policy), scopes_(scopes), unremembered_(unremembered) {}

  /// The results for `variables`, which are bound around the value, and then for the nodes in the value.
  /// They last until the next run, which reuses what is known of shared nodes.
  std::span<Result> run(AnyView root, std::span<const Ref<>> variables = {}) {
    results_.cut_to(0);
    const std::size_t depth = scopes_.depth();
    scope_ = {nullptr, 0, depth};
    this->drive(root, variables);
    scopes_.restore(depth);
    return results_.from(0);
  }

 private:
  using Then = OpenNode::Then;
  static constexpr bool skips_plain_data = Policy::skips_plain_data;

  void pass_over() { results_.push(Result()); }

  [[gnu::always_inline]] void visit(const Node& node, bool may_recur) {
    if (this->defines_here(node)) return open(node, Then::combine);
    if (std::optional<Result> result = policy_.shortcut(node, scopes_)) return results_.push(*std::move(result));
    const bool remembers = may_recur && unremembered_ == 0;
    if (unremembered_ != 0) --unremembered_;
    remembers ? visit_shared(node) : open(node, Then::combine);
  }

  void visit_shared(const Node& node) {
    const std::uint64_t view = Policy::visits_ignored ? scopes_.exact_view(node) : scopes_.view(node);
    const Result* known = memo_.lookup({&node, view});
    known ? results_.push(*known) : open(node, Then::remember, view);
  }

  void open(const Node& node, Then then, std::uint64_t view = 0) {
    this->descend(node, {&node, view, static_cast<std::uint32_t>(results_.size()), then});
  }

  [[gnu::always_inline]] void resume(const OpenNode& open) {
    const std::span<Result> children = results_.from(open.first_result);
    Result result = open.then == Then::bind ? bind(*open.node, children) : policy_.combine(*open.node, children);
    if (open.then == Then::remember) memo_[{open.node, open.view}] = result;
    results_.cut_to(open.first_result);
    results_.push(std::move(result));
  }

  Result bind(const Node& variable, std::span<Result> children) {
    Bound<Result> bound = policy_.declare({variable, scope_.owner, scope_.variables++}, children, scopes_);
    if (bound.binding != scopes_.binding(variable)) scopes_.bind(variable, bound.binding);
    last_bound_ = &variable;
    return std::move(bound.result);
  }

  void define(const Node& variable, const Node* /*assigned*/) { open(variable, Then::bind); }
  /// The result for a forward declaration has the variable's own fields, so it stands at its first definition.
  void drop_result() {
    waiting_[{last_bound_, this->open_scopes()}] = std::move(results_.back());
    results_.pop();
  }
  static void foresee(const Node& /*variable*/, const Node* /*assigned*/) {}
  [[gnu::noinline]] void define_again(const Node& variable, const Node* /*assigned*/) {
    std::optional<Result> declared = std::exchange(waiting_[{&variable, this->open_scopes()}], std::nullopt);
    declared ? results_.push(*std::move(declared)) : visit(variable, true);
  }

  FoldScope open_scope(const Node* owner) {
    return std::exchange(scope_, {owner, scope_.owner == owner ? scope_.variables : 0, scopes_.depth()});
  }
  void close_scope(const FoldScope& outer) {
    scopes_.restore(scope_.depth);
    scope_ = outer;
  }

  Policy& policy_;
  Scopes& scopes_;
  std::size_t unremembered_;
  FoldScope scope_{};
  Stack<Result> results_;
  Memo<std::pair<const Node*, std::uint64_t>, Result> memo_;
  const Node* last_bound_ = nullptr;
  Memo<std::pair<const Node*, std::size_t>, std::optional<Result>> waiting_;  // By variable and scope.
};

/// One run, with nothing bound before it.
template <class Policy>
auto fold_in_scopes(Policy& policy, AnyView root, std::span<const Ref<>> variables = {}) {
  Scopes scopes;
  ScopedFold fold(policy, scopes);
  const auto results = fold.run(root, variables);
  return std::vector(std::make_move_iterator(results.begin()), std::make_move_iterator(results.end()));
}

}  // namespace congru::detail
