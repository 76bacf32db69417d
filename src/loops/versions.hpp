#pragma once

#include <congru/loops/stmt.hpp>

namespace congru::loops {

/// Statements are known by their position in the order of the text, from one.
using Position = std::uint32_t;

/// How many of a statement's first children it evaluates before it does anything else.
std::size_t evaluated_children(const Stmt& stmt);

/// Tells when two reads of a variable or a buffer give the same value.
/// It follows one traversal of the body to learn its writes, and answers during a second.
class Versions {
 public:
  explicit Versions(const Stmt& body);

  /// One past the last statement inside the one at that position.
  [[nodiscard]] Position end_of(Position position) const { return ends_[position]; }
  /// Whether an expression of that statement has side effects.
  [[nodiscard]] bool has_effects(Position position) const { return has_effects_[position]; }

  /// Call these around the statements inside `stmt`, after its own expressions.
  void enter(const Stmt& stmt, Position position);
  void leave(const Stmt& stmt);

  /// Which binding of an iterator or a local buffer is in scope. Zero if there is none.
  [[nodiscard]] Position binding(const Node& variable) const {
    return bindings_.get(&variable).value_or(Binding()).position;
  }
  /// Changes whenever the buffer may have. Null asks about tapes.
  [[nodiscard]] Position version(const Buffer* buffer, Position position);

 private:
  /// Names memory: the definition of a local buffer, a parameter, or `everything`. A view is its target's.
  using Storage = std::uint64_t;
  static constexpr Storage everything = 0;

  struct Binding {
    Position position = 0;
    Storage storage = everything;
  };

  Storage storage_of(const Buffer& buffer);
  void record_writes(const Stmt& stmt, Position position);
  void add_write(Storage storage, Position position);
  [[nodiscard]] Position version_of(Storage storage, Position position) const;

  std::vector<Position> ends_{0};
  std::vector<bool> has_effects_{false};
  Map<String, Storage> parameters_;
  Map<Storage, std::size_t> write_lists_;
  std::vector<std::vector<Position>> writes_;

  Map<const Node*, Binding> bindings_;
  std::vector<std::pair<const Node*, Binding>> shadowed_;
  std::vector<Position> loops_;
};

}  // namespace congru::loops
