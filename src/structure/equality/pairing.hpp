#pragma once

#include "structure/equality/hash.hpp"

namespace congru::detail {

/// All that a walk over two terms does to their scopes. A recursive scope is `open`, a `define` for each pair of its
/// forward definitions, and `end_definitions`, after which a definition is only a use.
enum class ScopeChange : std::uint8_t { open, define, end_definitions, close };

/// Which variables of two terms stand for each other, at one point of a walk over both.
class Pairing {
 public:
  enum class Side : std::uint8_t { left, right };

  /// Makes two variables correspond.
  void bind(const Node& a, const Node& b);
  /// The same, but it costs nothing if they are one free variable. If one is null, the other corresponds to none.
  void define(const Node* a, const Node* b);
  /// Binds a variable of one side. It corresponds to those of the other that are bound to the same `token`.
  void bind_one(Side side, const Node& variable, const void* token);
  /// Whether a variable of the left side stands for that node of the right, whatever their own fields are.
  [[nodiscard]] bool corresponds(const Node& a, const Node& b) const {
    const std::uint64_t binding = left_.binding(a);
    return binding == right_.binding(b) && (binding != 0 || &a == &b);
  }
  void restore(std::size_t depth);
  [[nodiscard]] std::size_t depth() const { return left_.depth(); }

  /// Only `define` takes variables.
  void change_scope(ScopeChange change, const Node* a = nullptr, const Node* b = nullptr) {
    if (change == ScopeChange::open) return open_.push({mark().depth, true});
    if (change == ScopeChange::define) return define(a, b);
    open_.back().is_defining = false;
    if (change == ScopeChange::end_definitions) return;
    restore(open_.back().depth_before);
    open_.pop();
  }
  /// Whether a definition binds its variable here. If not, it is a use.
  [[nodiscard]] bool is_defining() const { return !open_.empty() && open_[open_.size() - 1].is_defining; }

  /// Names a pair of nodes in the current scopes.
  using Key = std::tuple<const Node*, const Node*, std::uint64_t, std::uint64_t>;
  Key key(const Node& a, const Node& b) { return {&a, &b, left_.view(a), right_.view(b)}; }

  /// Equal values have the same sort key in the current scopes. O(1) for a handle.
  [[nodiscard]] std::uint64_t sort_key(Side side, const FieldType& type, const void* value) const;

 protected:
  struct Mark {
    std::uint32_t depth;
    std::uint32_t open_scopes;
  };

  [[nodiscard]] Mark mark() const {
    return {static_cast<std::uint32_t>(depth()), static_cast<std::uint32_t>(open_.size())};
  }
  void return_to(Mark mark) {
    if (depth() > mark.depth) restore(mark.depth);
    open_.cut_to(mark.open_scopes);
  }
  /// As `sort_key`, but it sees every variable, and takes time in the value's size.
  std::uint64_t exact_key(Side side, const FieldType& type, const void* value);
  /// As in `Scopes`, for either side.
  [[nodiscard]] bool may_reach(const Node& a, const Node& b) const { return left_.may_reach(a) || right_.may_reach(b); }
  bool reaches(const Node& a, const Node& b) { return left_.reaches(a) || right_.reaches(b); }

 private:
  struct OpenScope {
    std::uint32_t depth_before;
    bool is_defining;
  };

  Scopes left_;
  Scopes right_;
  Stack<OpenScope> open_;
  std::unique_ptr<ScopedHasher> hashers_[2];
};

}  // namespace congru::detail
