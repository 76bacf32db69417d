#pragma once

#include <congru/core/fields.hpp>
#include <congru/reflect/detail/memo.hpp>

namespace congru::detail {

/// Which node each result of a pass came from, so that what is made twice from one node is one object.
class Lineage {
 public:
  /// An earlier result for that original, if it has the same parts as this one; or else this one.
  Ref<> unique(const Node& original, Ref<> result);
  /// Most passes make nothing twice. Until this is called, `unique` only lists originals and their results.
  void start_comparing();

  /// As `rebuilt_with`, for a change of variables. It gives a relative of the node if one has those parts.
  Ref<> renamed(const Node& node, std::span<Ref<>> children);

 private:
  Ref<> first_like(const Node& original, const Ref<>& result);
  const Node& origin_of(const Node& node);

  struct Descent {
    Ref<> node;  // Keeps the key's address from being used again.
    const Node* origin;
  };

  bool is_comparing_ = false;
  std::vector<std::pair<const Node*, Ref<>>> listed_;
  Memo<std::pair<const Node*, std::uint64_t>, Ref<>> results_;  // By original, and shape or children.
  Memo<const Node*, Descent> descents_;
};

/// Whether two nodes of one type have the same fields, ignored ones too, and the same or such children.
bool has_same_parts(const Node& a, const Node& b);

}  // namespace congru::detail
