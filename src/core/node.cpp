// The birth and death of nodes.
#include "core/summary.hpp"
#include "core/unsealed.hpp"

namespace congru {
namespace detail {
namespace {

/// Nested destruction is cut off at this depth, and the rest waits in a list.
constexpr int destruction_depth_limit = 16;

struct Destruction {
  int depth;
  const Node* waiting;  // Linked through the dead nodes' hashes, so freeing never allocates.
};
constinit thread_local Destruction destruction{};

Header& mutable_header(const Node& node) { return const_cast<Header&>(header(node)); }

}  // namespace

void release(const Node* node) noexcept {
  if (!header(*node).count.release()) return;
  if (has_attachment(*node)) [[unlikely]]
    take_attachment(*node);
  Destruction& state = destruction;
  if (state.depth == destruction_depth_limit) {
    mutable_header(*node).summary.hash = std::bit_cast<std::uint64_t>(std::exchange(state.waiting, node));
    return;
  }
  ++state.depth;
  type_of(*node).hooks.destroy(node);
  while (state.depth == 1 && state.waiting) {
    node = std::exchange(state.waiting, std::bit_cast<const Node*>(summary_of(*state.waiting).hash));
    type_of(*node).hooks.destroy(node);
  }
  --state.depth;
}

Unsealed start_draft(const NodeType& type, const Node* original) {
  if (!type.hooks.create || type.lineage.empty())
    throw Error("no " + type.name + " can be made: it is abstract, or not registered");
  Unsealed node(type.hooks.create(type, original), type.hooks.destroy);
  mutable_header(*node).type = &type;  // So that the hooks can reach its data.
  return node;
}

}  // namespace detail

Ref<> make_node(const NodeType& type, const Node* original, FunctionRef<void(Node&)> write) {
  detail::Unsealed node = detail::start_draft(type, original);
  write(*node);
  return detail::finish_draft(std::move(node), original);
}

}  // namespace congru
