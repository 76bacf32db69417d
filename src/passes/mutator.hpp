// A walk from left to right, with a frame for each node that is open, and null for a result that is unchanged.
//
// Two sets of scopes run beside it. `targets_` has the variables whose uses become something else. `definitions_` has
// every bound variable, if a callback could ask. A shared node's result is kept under its view of the first. Each frame
// notes how far out its callbacks looked: past a definition outside the node, the result is kept under its view of the
// second too, and past the node's own place it is not kept.
//
// A term that moves could be captured where a variable is bound again in its own scope. So if callbacks take a Cursor,
// such a binder gets a fresh variable.
#pragma once

#include <congru/core/interrupt.hpp>
#include <congru/passes/mutate.hpp>
#include <congru/reflect/detail/agenda.hpp>
#include <congru/reflect/steps.hpp>

#include "structure/scopes/scopes.hpp"

namespace congru::detail {

class Mutator {
 public:
  explicit Mutator(const MutateCallbacks& callbacks) : callbacks_(callbacks) {}

  void run(const FieldType& type, void* value);

  // For a Cursor.
  [[nodiscard]] const Node& original() { return *frames_.back().original; }
  const Node* ancestor(FunctionRef<bool(const Node&)> is_wanted);
  const Node* binder(const Node& variable);
  const Node* assigned(const Node& variable);
  void map(const Ref<>& variable, const Ref<>& term);
  void skip();

  // For Rules.
  /// The replacement that the callback returns will be visited in its turn.
  void visit_again() { visits_again_ = true; }
  /// How many replacements are being visited, one inside another.
  [[nodiscard]] std::size_t revisits() const { return revisits_; }
  /// Callbacks will pass over that node in a replacement. The caller must `keep` it.
  void settle(const Node& node) { settled_.insert(&node); }
  const Node& keep(Ref<> node) { return *kept_.emplace_back(std::move(node)); }

 private:
  using Index = std::uint32_t;
  static constexpr Index nowhere = ~Index{0};

  enum class Op : std::uint8_t { visit, define, open_scope, close_scope, finish, finish_plain, finish_again, use_free };
  struct Task {
    Op op;
    bool may_recur = false;
    const Node* node = nullptr;
    const Node* assigned = nullptr;
    std::size_t first_result = 0;
  };
  /// The least frame, counted from 1, and the least definition that callbacks have asked about. Zero is all.
  struct Reach {
    Index frame = nowhere;
    Index definition = nowhere;
  };
  enum class Role : std::uint8_t { node, definition, use };
  struct Frame {
    const Node* original;
    const Node* node;  // As it was entered.
    const Node* assigned;
    std::uint64_t view;
    std::size_t first_result;
    Index first_definition;
    Index bound_before;
    Reach outer_reach;
    Role role;
    bool remember;
    bool mutes;
  };
  struct Known {
    Ref<> result;
    Index definition = nowhere;  // If it is less, the result is in `known_under_definitions_`.
  };
  struct Definition {
    const Node* variable;
    const Node* now;  // What it has become.
    const Node* binder;
    const Node* value;
    Index hidden;  // The definition that `variable` had before.
    Index scopes;  // How many are open around it.
  };
  struct Scope {
    std::size_t targets, definitions, late;
    Index last_definition;
    Index frame;
  };
  struct Target {
    const Node* variable;
    const Node* term;
    Index scopes;
    bool is_its_value = false;  // The term is what the variable is assigned.
  };
  using Key = std::pair<const Node*, std::uint64_t>;

  void start(const Task& task);
  void perform(const Task& task);
  void take(const Step& step);
  void visit(const Node& node, bool may_recur);
  void take_steps(const Node& node);
  /// It has no children, and no callback takes it. So it stays, and nothing need be remembered of it.
  [[nodiscard]] bool is_inert(const Node& node) {
    const NodeType& type = type_of(node);
    if (&type == inert_type_) return true;
    if (type.fields.holds_nodes || !callbacks_.take || callbacks_.take(type)) return false;
    return inert_type_ = &type, true;
  }
  void define(const Node& variable, const Node* assigned);
  void take_ignored(Child child);
  // For a node that is not shared. Unless a callback could tell, it gets no frame.
  void descend_plain(const Node& node);
  void finish_plain(const Node& node, std::size_t first_result);
  void visit_use(const Node& variable);
  void finish_free(const Node& variable);
  void finish_use(const Node& variable, Ref<> result);
  void enter(const Node& node, bool remember, Role role, const Node* assigned = nullptr);
  bool recall(const Node& node, std::uint64_t view, Ref<>& result);
  [[gnu::always_inline]] Ref<> call(const MutateCallback& callback, const Node& node) {
    Ref<> replacement = callback(node, cursor_);
    if (replacement && replacement.get() != &node) has_changed_ = true;
    return replacement;
  }
  void call_on_entering(Frame& frame);
  void finish();
  Ref<> leave(const Node& node, std::span<Ref<>> children);
  Ref<> leave_changed(const Node& node, std::span<Ref<>> children);
  Frame& open_frame(const Node& node, Role role);
  void revisit(Ref<> replacement);
  void finish_again();
  void complete(Ref<> result);
  void remember(const Frame& frame, const Ref<>& result);
  [[gnu::always_inline]] void push(const Node& original, Ref<>&& result) {
    results_.push(std::move(result));
    if (callbacks_.take_cursor) originals_.push(&original);
  }

  // Variables: variables.cpp.
  void bind(const Node& variable, Ref<> result, const Node* assigned);
  const Node& fresh_variable(const Node& hider);
  void note_free_variables();
  void add_definition(const Node& variable, const Node& now, const Node* value);
  void define_again(const Node& replacement, Index first_definition);
  void set_target(const Node& variable, const Node* term) {
    targets_.bind(variable, std::bit_cast<std::uint64_t>(term));
  }
  [[nodiscard]] const Node* target(const Node& variable) const {
    return std::bit_cast<const Node*>(targets_.binding(variable));
  }
  [[nodiscard]] Index definition_of(const Node& variable, bool is_old) const;
  void reach_scope_of(const Definition* definition);
  const Definition* look_up(const Node& variable);
  bool is_mentioned_here(const Node& variable);
  const Node& as_old_term(const Node& term);
  void close_scope();
  void require_bound(const Array<Ref<>>& free_before, AnyView after);

  MutateCallbacks callbacks_;
  bool needs_no_frames_ = !callbacks_.take_cursor && !callbacks_.enter;
  Cursor cursor_{*this};
  const NodeType* inert_type_ = nullptr;  // The latest that was found to be.
  std::optional<AnyView> root_;
  Agenda<Task> agenda_;
  Stack<Frame> frames_;
  Stack<Ref<>> results_;
  Stack<const Node*> originals_;  // Of the results, if callbacks take a Cursor.
  Reach reach_;
  bool is_entering_ = false;
  bool is_muted_ = false;
  bool was_replaced_ = false;
  bool has_changed_ = false;       // By a callback. Fresh variables alone are no change.
  std::size_t shared_frames_ = 0;  // Those whose results will be remembered.
  Memo<Key, Known> known_[2];      // By `is_muted_`.
  SeenNodes unchanged_[2];         // In place of those, for the commonest case: it stays, and has no view.
  Memo<std::pair<Key, std::uint64_t>, Known> known_under_definitions_;
  std::vector<Ref<>> kept_;  // What is known of a node is kept by its address.

  Stack<Scope> scopes_;
  Scopes targets_;
  Scopes definitions_;             // To an index of the next, from 1.
  Stack<Definition, 16> defined_;  // All so far.
  Stack<const Node*> ever_bound_;
  std::vector<Target> late_;       // Targets that outlast the scope in which they were set.
  std::vector<Target> pending_;    // For variables of a binder that has just been entered. `scopes` is its frame.
  std::vector<Target> renamed_;    // The hiders in scope that were given fresh variables.
  Memo<const Node*, Ref<>> free_;  // What each free variable became. Without a Cursor, some bound ones too.
  bool knows_free_variables_ = false;
  Index latest_hider_ = 0;  // No later definition in scope binds its variable again and keeps it.
  Seen<const Node*> free_in_root_;
  Memo<std::pair<const Node*, const Node*>, const Node*>
      fresh_;  // By binder and variable, so that results stay shared.
  std::optional<VariableSets> mentions_;

  bool visits_again_ = false;
  std::size_t revisits_ = 0;
  Seen<const Node*> settled_;
  Pulse pulse_;
};

}  // namespace congru::detail
