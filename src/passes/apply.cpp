// Applying rules. On leaving a node, the first rule that fires replaces it, and the replacement is visited in its turn.
// The parts that it took from the node are done already, and are passed over. So one pass reaches a fixed point, unless
// a rule asks about definitions, uses or its environment: the answers may then change, and passes repeat until none
// fires.
#include <congru/passes/rules.hpp>
#include <congru/structure/walk.hpp>

#include "passes/engine.hpp"
#include "passes/joint/round.hpp"
#include "passes/sweep.hpp"

namespace congru::detail {
namespace {

constexpr std::size_t most_passes = 1000;

/// Tells rules that loop from those that only have much to do. Every limit rises with the size of the term.
class LoopWatch {
 public:
  explicit LoopWatch(std::size_t first_width = 0) : first_width_(first_width) {}

  /// A rule has fired on a list of that `width`, after `earlier` replacements that each led to the next.
  void note_edit(std::size_t earlier, std::size_t width) {
    if (earlier == 0) *this = LoopWatch(width);
    earlier_ = earlier;
    growths_ += width > widest_;
    widest_ = std::max(widest_, width);
  }

  [[nodiscard]] bool is_looping(std::size_t nodes) const {
    return earlier_ > longest_chain + 10 * nodes || growths_ > most_growths + nodes ||
           widest_ > longest_list + 10 * std::max(nodes, first_width_);
  }

 private:
  static constexpr std::size_t longest_chain = 100'000;
  static constexpr std::size_t most_growths = 5000;  // How often a list may outgrow all before it in the chain.
  static constexpr std::size_t longest_list = 1'000'000;

  std::size_t first_width_, earlier_ = 0, widest_ = 0, growths_ = 0;
};

int depth_of(const Pattern& pattern) {
  int depth = 0;
  for (const Pattern& part : pattern->parts) depth = std::max(depth, depth_of(part));
  return depth + (pattern->is == Pattern::Is::node);
}

/// As `freshen`, and binders in different children, for that many levels down, have different variables.
Ref<> freshened_apart(const Ref<>& node, int levels) {
  Ref<> fresh = congru::freshen(node);
  if (levels == 0) return fresh;
  std::vector<Ref<>> parts;
  for (const Ref<>& child : children(*fresh))
    parts.push_back(is_variable(*child) || is_open(*child) ? child : freshened_apart(child, levels - 1));
  return with_children(*fresh, parts);
}

class Pass {
 public:
  Pass(std::span<const Rule> rules, const RuleIndex& index, Firings& firings, const OnReplace* on_replace)
      : rules_(rules), index_(index), firings_(firings), on_replace_(on_replace) {}

  /// Returns whether another pass could find more to do.
  bool run(const FieldType& type, void* value) {
    const auto leave = [this](const Node& node, Cursor& /*cursor*/) {
      return is_variable(node) ? nullptr : visit(node);
    };
    const auto use = [this](const Node& node, Cursor& /*cursor*/) { return visit(node); };
    const MutateCallback callbacks[] = {leave, use};
    const auto types = [this] { return index_.types(); };
    Engine engine(type, value,
                  {nullptr, &callbacks[0], index_.takes_variables() ? &callbacks[1] : nullptr, true, types});
    engine_ = &engine;
    engine.run();
    return has_fired_ && engine.has_asked();
  }

 private:
  [[gnu::always_inline]] Ref<> visit(const Node& node) {
    RuleIndex::Candidates candidates;
    index_.find(node, candidates);
    return candidates.empty() ? nullptr : try_each(node, candidates.from(0));
  }

  Ref<> try_each(const Node& node, std::span<std::uint32_t> candidates) {
    std::ranges::sort(candidates);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (i != 0 && candidates[i] == candidates[i - 1]) continue;
      edits_ = 0;
      std::optional<Ref<>> swept = sweep(candidates[i], node);
      if (Ref<> replacement = swept ? *std::move(swept) : try_rule(candidates[i], node, 0))
        return fire(rules_[candidates[i]], node, std::move(replacement));
    }
    return nullptr;
  }

  std::optional<Ref<>> sweep(std::uint32_t index, const Node& node) {
    const std::optional<std::size_t> field = Sweep::edited_field(rules_[index], node);
    if (!field) return std::nullopt;
    const auto on_edit = [&](std::size_t width) { count_edit(index, width); };
    std::optional<Ref<>> swept = Sweep(rules_[index], node, *field, *engine_, guard(), on_edit).run();
    if (edits_ != 0) settle_children(node);
    return swept;
  }

  Ref<> try_rule(std::uint32_t index, const Node& node, int renamings) {
    const Rule& rule = rules_[index];
    Ref<> replacement;
    bool needs_fresh_variables = false;
    const auto fires = [&](const Match& match) {
      Attempt tried = attempt(rule, match, guard(), on_replace_);
      needs_fresh_variables = tried.refusal == Refusal::ambiguous && renamings < depth_of(rule.pattern);
      if (!tried.replacement) return needs_fresh_variables;
      count_edit(index, summary_of(node).is_sealed ? settle(match) : 0);
      replacement = std::move(tried.replacement);
      return true;
    };
    Match match;
    engine_->match(rule.pattern, node, match, fires);
    if (!needs_fresh_variables) return replacement;
    return try_rule(index, engine_->keep(freshened_apart(ref_to(node), renamings)), renamings + 1);
  }

  ScopeGuard& guard() {
    // So many that to look at the whole term again costs little beside them.
    constexpr std::size_t few = 50'000;
    if (!guard_ || (guard_->children_held() > few && guard_->children_held() > few + 8 * engine_->term_size()))
      guard_.emplace();
    return *guard_;
  }

  /// Returns how many there are.
  std::size_t settle_children(const Node& node) {
    std::size_t count = 0;
    each_child(engine_->keep(ref_to(node)), [&](Child child) {
      engine_->settle(*child.node);
      ++count;
    });
    return count;
  }

  /// Returns the length of its longest list.
  std::size_t settle(const Match& match) {
    const Node& node = match.root();
    const auto settle_child = [&](Child child) { engine_->settle(*child.node); };
    std::size_t width = settle_children(node);
    for (const Capture& capture : captured_by(match).captures) {
      if (capture.is == Capture::Is::nothing) continue;
      width = std::max<std::size_t>(width, capture.count);
      if (!capture.type && capture.data != &node) engine_->settle(view_as<Node>(capture.data));
      for (std::size_t i = 0; capture.type && capture.type->holds_nodes && i < capture.count; ++i)
        each_child(*capture.type, captured_by(match).element(capture, i).data, settle_child);
    }
    return width;
  }

  void count_edit(std::uint32_t rule, std::size_t width) {
    firings_.count(rules_[rule]);
    watch_.note_edit(engine_->revisits() + edits_++, width);
    // Most passes stay below the limits for the smallest term, and need not count theirs.
    if (watch_.is_looping(0) && watch_.is_looping(engine_->term_size())) firings_.fail_to_end();
  }

  Ref<> fire(const Rule& rule, const Node& node, Ref<> replacement) {
    firings_.trace(rule, node, replacement, edits_);
    has_fired_ = true;
    engine_->visit_again();
    return replacement;
  }

  std::span<const Rule> rules_;
  const RuleIndex& index_;
  Firings& firings_;
  const OnReplace* on_replace_;
  Engine* engine_ = nullptr;
  std::optional<ScopeGuard> guard_;
  LoopWatch watch_;
  std::size_t edits_ = 0;  // By the latest rule that was tried. A sweep makes many.
  bool has_fired_ = false;
};

}  // namespace

void apply(const Rules& rules, const FieldType& type, void* value, Trace* trace, const OnReplace* on_replace) {
  const RuleIndexes* indexes = rules.indexes_.get();
  if (!indexes) return;
  Firings firings(trace);
  std::optional<std::size_t> most_firings;  // By rules with several roots, which could double the term in each round.
  std::size_t joint_firings = 0;
  const auto run_round = [&] {
    Round round(rules.all(), *indexes, {type, value}, on_replace);
    if (!most_firings) most_firings = 100'000 + 10 * round.nodes();
    const std::size_t fired = round.run(firings);
    joint_firings += fired;
    if (joint_firings > *most_firings) firings.fail_to_end();
    return fired != 0;
  };
  for (std::size_t count = 1;; ++count) {
    const bool may_find_more = Pass(rules.all(), indexes->single, firings, on_replace).run(type, value);
    if (!may_find_more && (indexes->joint.empty() || !run_round())) return;
    if (count == most_passes) firings.fail_to_end();
  }
}

}  // namespace congru::detail
