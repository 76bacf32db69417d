// The engine of `mutate` and `Rules`: one walk from left to right, which rebuilds what changes and calls back.
//
// **The invariant.** If callbacks can move terms, no binder in a result binds a variable that is in scope around that
// result. So a term may be moved under any binder below it, and a binder lifted over any term beside it, without
// capture. A binder that would break this gets a copy of its variable. A finished term that comes to another place is
// checked there, and `Renamer` renames it if it must. When the pass is over, `restore_names` takes back the copies that
// were not needed.
//
// A shared node that a callback returns on entering is a *guest*: its parts are visited in the frame of the node that
// it replaces.
//
// Each concern has a type of its own. `Path` has the open nodes, `Bindings` the variables, `Memory` the results for
// shared nodes, `Lineage` where results came from, and `LiveUses` the counts of readers.
#pragma once

#include <congru/core/interrupt.hpp>
#include <congru/passes/mutate.hpp>

#include "passes/bound_check.hpp"
#include "passes/census.hpp"
#include "passes/live_uses.hpp"
#include "passes/mappings.hpp"
#include "passes/memory.hpp"
#include "passes/renamer.hpp"

namespace congru::detail {

class Engine final : public Surroundings, ScopeDriver<Engine, Nothing, Bindings::Mark, Ignored::visited> {
 public:
  /// It edits the value, which must be the caller's own.
  Engine(const FieldType& type, void* value, const MutateCallbacks& callbacks)
      : root_(type, value), callbacks_(callbacks), wanted_(callbacks.types()), uses_(root_) {}

  /// No binder will keep a variable that is free in the root, even before the pass has come to a use of it.
  void reserve_free_variables();
  void run();

  // For Rules.
  /// What the running callback returns will be visited in its turn.
  void visit_again() { sequel_ = Sequel::visit; }
  /// How many replacements are being visited, one inside another.
  [[nodiscard]] std::size_t revisits() const { return revisits_.size(); }
  /// How many handles the distinct nodes of the term had when the pass began. O(that), the first time.
  std::size_t term_size() { return census().handles(); }
  /// Callbacks will pass over that node in a replacement. The caller must `keep` it.
  void settle(const Node& node) { settled_.insert(&node); }
  const Node& keep(Ref<> node) {
    kept_.push(std::move(node));
    return *kept_.back();
  }
  /// The node that is being left has gained or dropped a child, ahead of its replacement.
  void note_read(LiveUses::Change change, const Node& child) { uses_.note_read(change, child, path_.depth()); }
  /// As `find_match`, with the definitions that are in scope here.
  bool match(const Pattern& pattern, const Node& node, Match& found, Accept accept) {
    captured_by(found).surroundings = this;
    return find_match(pattern, node, found, &accept);
  }
  /// Whether a callback has asked something that a change elsewhere could alter.
  [[nodiscard]] bool has_asked() const { return has_asked_; }

  const Node* definition(const Node& variable) override { return assigned(variable, Aliases::skipped); }
  std::size_t uses(const Node& node) override;
  const void* environment(const AnyEnvironment& environment) override;

 private:
  friend ScopeDriver;
  friend class congru::Cursor;
  using Role = Frame::Role;
  using Index = Bindings::Index;
  static constexpr int most_scanned = 16;

  /// What follows for the replacement that a callback has just returned.
  enum class Sequel : std::uint8_t {
    none,
    visit,
    note_definitions,  ///< It defines variables for the scope around it, so a muted visit learns what they now are.
  };

  enum class Made : std::uint8_t { by_rebuilding, on_entering, on_leaving };

  /// A new term that is being visited, in the place of the node that it replaces.
  struct Revisit {
    Depth depth;
    std::size_t suspension;
    Index first_definition, last_definition;  ///< That the node made. The term may make them again.
  };

  // For the driver.
  static constexpr bool skips_plain_data = true;
  void pass_over() { push(nullptr, nullptr); }
  void visit(const Node& node, bool may_recur);
  void define(const Node& variable, const Node* assigned);
  void define_again(const Node& variable, const Node* assigned);
  void foresee(const Node& variable, const Node* assigned);
  void drop_result();
  Bindings::Mark open_scope(const Node* /*owner*/) { return bindings_.open_scope(path_.depth()); }
  void close_scope(const Bindings::Mark& mark) { bindings_.close_scope(mark); }
  void resume(Nothing /*work*/);

  // The walk: engine.cpp.
  /// No callback takes it or any part of it, and it defines nothing. A target may still change it.
  [[nodiscard]] bool is_inert(const Node& node) const {
    return !may_hold(node, wanted_) && summary_of(node).height == 0 && !is_open(node);
  }
  /// Whether its fields stay as they are, and need no visit.
  bool passes_over(const Node& node) {
    if (!is_inert(node)) return false;
    if (!callbacks_.take_cursor || summary_of(node).newest_variable == 0) return true;
    int budget = most_scanned;
    return summary_of(node).tree_size <= most_scanned && scan_uses(node, budget);
  }
  const Census& census() { return census_ ? *census_ : census_.emplace(root_); }
  /// A count above one often means only that an earlier version of the term is alive. To remember answers is costly, so
  /// once there are any, it pays to know better. A replacement may hold any node again.
  bool stands_once(const Node& node) {
    return has_asked_ && !callbacks_.enter && revisits_.empty() && !census().is_shared(node);
  }
  [[nodiscard]] bool calls_on_leaving(const Node& node) const {
    return callbacks_.leave && !is_muted_ && (type_of(node).bit & wanted_) != 0;
  }
  /// Whether `LiveUses` follows the frame's result to its parent.
  [[nodiscard]] bool is_counted(const Frame& frame) const {
    return callbacks_.take_cursor && frame.role != Role::definition && !is_variable(*frame.original);
  }
  void enter(const Node& node, Role role, bool remembers);
  bool recall();
  void call_on_entering(Frame& frame);
  [[gnu::noinline]] void visit_children(const Node& node);
  Ref<> call(const MutateCallback& callback, const Node& node);
  Ref<> leave(const Node& node);
  Ref<> rebuild_and_leave(const Node& node, std::span<Ref<>> children);
  Ref<> mend(const Node& node, std::span<Ref<>> children);
  Ref<> replace(const Node& node, Ref<> replacement);
  Ref<> unique(const Node& old, Ref<> now, Made made);
  void note_uses(const Node& old, const Ref<>& now, Made made);
  Ref<> note_change(const Node& old, Ref<> now, Made made);
  void open_guest(const Node& node);
  void close_guest();
  void note_served(const Node& result);
  void close_shared(const Ref<>& result);
  void revisit(Ref<> term);
  Ref<> stop_forwarding();
  void finish_use(const Node& variable, Ref<> result);
  void complete(Ref<>&& result);
  void deliver(const Node& original, Role role, Ref<>&& result);
  [[gnu::always_inline]] void push(const Node* original, Ref<>&& result) {
    path_.results.push(std::move(result));
    if (callbacks_.take_cursor) originals_.push(original);
  }

  // Variables: engine_variables.cpp.
  bool scan_uses(const Node& node, int& budget);
  void visit_use(const Node& variable);
  void keep_free_variable(const Node& variable);
  void finish_free_variable(const Node& variable, Ref<> result);
  void note_use_replaced(const Node& variable, const Node& term);
  void bind(const Node& variable, Ref<> result);
  bool is_made_again(const Node& variable);
  const Node* value_for(const Node* assigned);
  const Node* mapped(const Node& variable, const Node& now, const Node* assigned, const Node* value);
  const Node& for_this_place(const Node& term);
  const Node& as_old_term(const Node& term);
  Index look_up(const Node& variable);
  enum class Aliases : bool { kept, skipped };
  const Node* assigned(const Node& variable, Aliases aliases = Aliases::kept);
  void map(const Ref<>& variable, const Ref<>& term);

  AnyView root_;
  MutateCallbacks callbacks_;
  TypeMask wanted_;
  Cursor cursor_{*this};
  Path path_;
  Stack<const Node*> originals_;    // Of the results, if callbacks take a Cursor. Null for a definition, or plain data.
  std::size_t latest_value_ = 0;    // Where among them the latest definition found its value.
  Stack<const Node*, 4> assigned_;  // To the variables whose definitions are being visited.
  Stack<const Node*, 4> guests_;    // Of the frames that have one.
  Bindings bindings_;
  Mappings mappings_;
  Memo<const Node*, Ref<>> variables_;  // What each free variable has become. Without a Cursor, bound ones too.
  Lineage lineage_;
  Memory memory_{path_, bindings_, lineage_};
  LiveUses uses_;
  std::unique_ptr<Renamer> renamer_;  // Few passes need one.
  BoundCheck bound_check_;
  Stack<Revisit, 8> revisits_;
  Seen<const Node*> settled_;
  std::optional<VariableSets> mentions_;
  Stack<Ref<>, 8> kept_;  // What is known of a node is kept by its address.

  std::optional<Census> census_;
  bool is_entering_ = false;
  bool is_muted_ = false;
  Sequel sequel_ = Sequel::none;
  bool has_changed_ = false;  // By a callback. Copies of variables alone are no change.
  bool has_asked_ = false;
  Pulse pulse_;
};

}  // namespace congru::detail
