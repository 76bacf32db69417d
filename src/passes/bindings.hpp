#pragma once

#include "passes/path.hpp"
#include "structure/scopes/fresh_variables.hpp"
#include "structure/scopes/scopes.hpp"

namespace congru::detail {

/// What the variables mean where a pass stands.
///
/// A term is *old* until the pass has been through it, and *new* after. An old use becomes its variable's *target*, if
/// that has one. For a pass that can move terms, this class also holds the engine's invariant: a binder whose variable
/// is in scope already gets a copy of it. So an old `x` means the innermost binder of `x`, and a new `x` the outermost.
class Bindings {
 public:
  using Index = std::uint32_t;  ///< Of a definition, from 1.

  struct Definition {
    const Node* variable;  ///< In old terms.
    const Node* now;       ///< In new ones.
    const Node* binder;
    const Node* value;       ///< New, or null.
    const Node* last_alias;  ///< If the value is a variable: the last of those that each is assigned in turn.
    Index namesake;          ///< The definition that `variable` means in a new term, if that is another.
    Depth owner;             ///< The frame whose scope it is bound in.
    std::uint32_t scopes;
  };
  struct Mark {
    std::size_t targets, meanings, late;
    Depth owner;
  };

  Mark open_scope(Depth owner);
  void close_scope(const Mark& mark);
  [[nodiscard]] Depth owner() const { return owner_; }

  // Targets.
  [[nodiscard]] bool may_have_target(const Node& variable) const { return targets_.may_reach(variable); }
  [[nodiscard]] const Node* target(const Node& variable) const {
    return may_have_target(variable) ? std::bit_cast<const Node*>(targets_.binding(variable)) : nullptr;
  }
  /// It lasts to the end of the present scope. The caller keeps the term, which may be null.
  void set_target(const Node& variable, const Node* term);
  /// The same, to the end of the scope of that definition, or of the pass.
  void set_lasting_target(const Node& variable, Index definition, const Node& term);
  /// Zero if no target reaches the node. Otherwise it is the same wherever the same targets do.
  std::uint64_t targets_in(const Node& node) { return targets_.exact_view(node); }
  /// The old term with its targets in place, but for that of `except`.
  Ref<> translated(const Node& term, const Node* except = nullptr);
  /// A new term must not be changed again as it is visited, so this lifts the targets that reach it, until `resume`.
  std::size_t suspend(const Node& term);
  void resume(std::size_t suspension);

  // Definitions, for a pass that can move terms.
  /// Notes a variable that is free in the root. No binder may keep it.
  void reserve(const Node& variable) { free_.insert(&variable); }
  [[nodiscard]] bool is_bound(const Node& variable) const { return meanings_.binding(variable) != 0; }
  /// A binder's old variable is bound too, but not in the pass's result if the binder now has another.
  [[nodiscard]] bool is_bound_in_result(const Node& variable) const {
    const Index index = find(variable, false);
    return index != 0 && (*this)[index].now == &variable;
  }
  /// `wanted`, or a copy if that is in scope. The binder's old variable is `variable`.
  const Node& name_for(const Node& variable, const Node& wanted);
  void define(const Node& variable, const Node& now, const Node* binder, const Node* value);
  /// Makes an old variable stand for a new one, and for its definition.
  const Node& stand_in_for(const Node& variable);
  /// A variable that a binder has renamed is also found by its old name, where no other has that.
  [[nodiscard]] Index find(const Node& variable, bool is_old) const;
  [[nodiscard]] const Definition& operator[](Index index) const { return definitions_[index - 1]; }
  [[nodiscard]] Index count() const { return static_cast<Index>(definitions_.size()); }
  [[nodiscard]] bool is_in_present_scope(Index index) const { return (*this)[index].scopes == scopes_; }
  /// The same wherever the node's free variables have the same definitions; the same wherever all variables have.
  std::uint64_t definitions_in(const Node& node) { return meanings_.exact_view(node); }
  [[nodiscard]] Index innermost() const { return meanings_.depth() == 0 ? 0 : in_scope_[meanings_.depth() - 1]; }
  /// Whether a new term would break the invariant here. The caller keeps the term.
  bool is_rebound_in(const Node& term) { return meanings_.is_rebound_in(term); }

  /// From each copy of a variable, to the variable that it stands in for.
  [[nodiscard]] const Map<const Node*, const Node*>& copies() const { return copies_; }
  [[nodiscard]] const Node& original_of(const Node& variable) const {
    return *copies_.get(&variable).value_or(&variable);
  }
  /// The caller keeps both.
  void note_copy(const Node& copy, const Node& variable) { copies_.set(&copy, &original_of(variable)); }

 private:
  struct Target {
    const Node* variable;
    const Node* term;
    Index definition = 0;
  };

  void mean(const Node& variable, Index index);
  void apply(const Target& late);

  Scopes targets_;            // To the address of a term.
  std::vector<Target> late_;  // Those that outlast the scope in which they were set.
  std::vector<Target> suspended_;
  Scopes meanings_;            // To a definition, by both of its names.
  Stack<Index, 16> in_scope_;  // The same, in the order of binding.
  Stack<Definition, 16> definitions_;
  Seen<const Node*> free_;
  FreshVariables fresh_;
  Map<const Node*, const Node*> copies_;
  std::vector<Ref<>> stand_ins_;
  Depth owner_ = 0;
  std::uint32_t scopes_ = 0;
};

}  // namespace congru::detail
