// Lining up two sequences of bindings, whether each is a list in a scope or a nest such as a chain of lets.
#pragma once

#include "structure/diff/align.hpp"
#include "structure/equality/comparer.hpp"

namespace congru::detail {

/// One element of such a list, or one level of a nest without the levels inside it.
struct Link {
  struct Item {
    const Node* node;
    bool is_definition;
  };

  std::uint64_t shape = 0;  ///< A hash that is blind to variables.
  std::uint64_t head = 0;   ///< For a level, the same without its items.
  std::vector<Item> items;  ///< What it reads and defines, in order.
};

/// It enters at most that many of the nodes that define something for a scope around them.
Link link_of_element(AnyView element, std::size_t most_entered = ~std::size_t{0});

/// A way down through a node's last handle, and on through those of the nodes below.
struct Tail {
  const void* handle;
  std::vector<std::string> path;  ///< From the node before.
};

/// Whether the node is a level of a nest: it has a scope, and ends in a child that is inside that.
bool is_level(const Node& node);

/// From a level to what is left without it: the next level, or else the first node on the way of `type`, or its child.
std::vector<Tail> tails_of(const Node& level, const NodeType* type = nullptr);

/// For a node that is no level, but ends in one.
std::optional<Tail> tail_to_level(const Node& node);

Link link_of_level(const Node& level, std::span<const Tail> tails);

struct Nest {
  /// The levels from this node down, if it is one.
  explicit Nest(const Node& top);

  std::vector<const Node*> levels;
  std::vector<Link> links;
};

/// The pairs of links that correspond, increasing on both sides. Linear in their number. The Comparer ends as it began.
std::vector<Anchor> align_links(std::span<const Link> left, std::span<const Link> right, Comparer& comparer);

/// Lines up the forward definitions of two recursive scopes.
std::vector<Row> align_definitions(std::span<const Step> left, std::span<const Step> right);

/// Makes the variables that the items define correspond by position. Those that one side lacks correspond to none.
void pair_definitions(std::span<const Link::Item> left, std::span<const Link::Item> right, Comparer& comparer);

}  // namespace congru::detail
