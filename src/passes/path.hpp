#pragma once

#include <congru/core/stack.hpp>
#include <congru/passes/environment.hpp>
#include <congru/reflect/steps.hpp>

namespace congru::detail {

/// Counts the frames of a path from 1, which is the root's. Zero is beyond the root.
using Depth = std::uint32_t;

/// A node that a pass has entered and not yet left.
struct Frame {
  enum class Role : std::uint8_t {
    node,
    definition,     ///< A variable, where it is bound.
    free_variable,  ///< At its first use.
    use,
    forward,  ///< Its one child is a term that has taken its place.
  };

  const Node* original;
  const Node* node;  ///< As it was entered.
  std::uint32_t first_result;
  std::uint32_t serial;       ///< No other frame of the pass has it.
  std::uint32_t definitions;  ///< How many the pass had made before it.
  Role role;
  bool is_remembered = false;  ///< Its result may serve other places.
  bool has_guest = false;      ///< On entering, it was replaced by a node that may stand at other places too.
  bool mutes = false;          ///< Callbacks pass over it and its parts.
};

/// The frames from the root down to where a pass stands, and the results for the children that they have finished. A
/// null result is an unchanged child. What follows from a frame's ancestors is worked out when it is first asked, and
/// kept for as long as the frame lasts, so asking at every node takes linear time in all.
class Path {
 public:
  /// How a parent holds a child.
  struct Holder {
    Depth parent = 0;
    const Field* field = nullptr;      ///< Null at the root.
    std::optional<std::size_t> index;  ///< If the field is a list.
    std::uint32_t earlier = 0;         ///< How many children the fields before it have.
  };

  Frame& push(const Node& node, Frame::Role role, std::uint32_t definitions) {
    frames_.push({&node, &node, static_cast<std::uint32_t>(results.size()), ++serial_, definitions, role});
    return frames_.back();
  }
  void pop() { frames_.pop(); }
  Frame& top() { return frames_.back(); }
  Frame& operator[](Depth depth) { return frames_[depth - 1]; }
  [[nodiscard]] Depth depth() const { return static_cast<Depth>(frames_.size()); }
  /// How many frames there have been.
  [[nodiscard]] std::uint32_t count() const { return serial_; }

  /// Null for a frame that no user sees: the box around a container, or one that only forwards.
  const Node* visible(Depth depth);
  Depth parent(Depth depth);
  /// The nearest frame above that one whose node is of that type.
  Depth enclosing(Depth depth, const NodeType& type);
  Holder holder(Depth depth);
  /// The number of the value around that frame's node.
  std::uint32_t environment(Depth depth, const AnyEnvironment& environment);
  const void* value(const AnyEnvironment& environment, std::uint32_t number);

  Stack<Ref<>> results;

 private:
  /// A number for each frame, which follows from that of the frame above.
  struct Inherited {
    struct Entry {
      std::uint32_t serial = 0;
      std::uint32_t number = 0;
      // For an environment: siblings in one field have one value.
      std::uint32_t parent_serial = 0;
      const Field* field = nullptr;
    };
    std::vector<Entry> by_depth;
    std::unique_ptr<AnyEnvironment::Values> values;
  };
  struct Holders {
    std::uint32_t serial = 0;
    std::vector<Holder> by_child;
  };

  Inherited& inherited(const void* key);
  /// `step(depth, entry, outer)` sets the number of a frame.
  std::uint32_t inherit(Inherited& table, Depth depth, FunctionRef<void(Depth, Inherited::Entry&, std::uint32_t)> step);
  std::uint32_t inside(AnyEnvironment::Values& values, const Holder& holder, std::uint32_t outer);

  Stack<Frame> frames_;
  std::uint32_t serial_ = 0;
  std::vector<std::pair<const void*, std::unique_ptr<Inherited>>> inherited_;  // By type or environment.
  std::vector<Holders> holders_;                                               // By depth.
};

}  // namespace congru::detail
