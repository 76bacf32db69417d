// Applying rules. On leaving a node, the first rule that fires replaces it, and the replacement is visited in its turn.
// The parts that it took from the node are done already, and are passed over. So one pass reaches a fixed point, unless
// a rule looks through variables: a part that has moved may then see more, and passes repeat until none fires.
#include <fmt/ranges.h>

#include <congru/containers/set.hpp>
#include <congru/core/text.hpp>
#include <congru/passes/rules.hpp>
#include <congru/structure/print.hpp>
#include <congru/structure/walk.hpp>

#include "passes/mutator.hpp"
#include "passes/rule_index.hpp"

namespace congru {
namespace detail {
namespace {

constexpr std::size_t most_passes = 1000;

/// Tells rules that loop from those that only have much to do. Every limit rises with the nodes seen.
class LoopWatch {
 public:
  void count_node() { ++nodes_; }

  /// A rule has fired on a list of that `width`, after `earlier` replacements that each led to the next.
  bool is_looping(std::size_t earlier, std::size_t width) {
    if (earlier == 0) first_width_ = width, widest_ = growths_ = 0;
    growths_ += width > widest_;
    widest_ = std::max(widest_, width);
    return earlier > longest_chain + 10 * nodes_ || growths_ > most_growths + nodes_ ||
           widest_ > longest_list + 10 * std::max(nodes_, first_width_);
  }

 private:
  static constexpr std::size_t longest_chain = 100'000;
  static constexpr std::size_t most_growths = 5000;  // How often a list may outgrow all before it in the chain.
  static constexpr std::size_t longest_list = 1'000'000;

  std::size_t nodes_ = 0, first_width_ = 0, widest_ = 0, growths_ = 0;
};

bool looks_through(const Pattern& pattern) {
  return pattern->is == Pattern::Is::through || std::ranges::any_of(pattern->parts, looks_through);
}

bool may_take_variable(const Pattern& pattern) {
  return pattern->is != Pattern::Is::node || !pattern->node_type->hooks.create ||
         pattern->node_type->identity == Identity::variable;
}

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

/// Keeps variables with their binders.
class ScopeGuard {
 public:
  /// Whether the replacement uses a variable that only the node bound.
  bool escapes(const Node& node, const Ref<>& replacement) {
    if (summary_of(node).height == 0 || !summary_of(*replacement).has_variable) return false;
    const VariableSets::Id freed = sets_.subtract(free_in(*replacement), free_in(node));
    return freed != VariableSets::empty && !walk(ref_to(node), [&](const Node& inner) {
             bool binds_one = false;
             each_step(inner, [&](const Step& step) {
               binds_one |= step.is == Step::Is::definition && sets_.contains(freed, step.node());
             });
             return binds_one ? Walk::stop : Walk::proceed;
           });
  }

  /// Whether the replacement is a part from under the one binder of the match, and uses its variable. That is an escape
  /// even where the variable hides another, and is known without the cost of renaming.
  bool leaves_its_binder(const Match& match, const Node& replacement) {
    if (match.captured.bound.size() != 1) return false;
    bool is_inner_part = false;
    for (const Capture& capture : match.captured.captures) {
      if (capture.type || capture.data != &replacement) continue;
      if (capture.binding == 0) return false;
      is_inner_part = true;
    }
    return is_inner_part && sets_.contains(free_in(replacement), *match.captured.bound[0]);
  }

  /// Whether a variable that the match went under also means something else in the node, so that a replacement could
  /// mistake one for the other.
  bool is_ambiguous(const Match& match, const Node& replacement) {
    Seen<const Node*> bound;
    const bool may_rebind = summary_of(replacement).height != 0;
    return std::ranges::any_of(match.captured.bound, [&](const Node* variable) {
      return (!bound.insert(variable) && may_rebind) || sets_.contains(free_in(match.root()), *variable);
    });
  }

 private:
  VariableSets::Id free_in(const Node& node) {
    if (held_.empty() || held_.back().get() != &node) held_.push_back(ref_to(node));
    return sets_.of(node);
  }

  VariableSets sets_{VariableSets::Reach::compared};
  std::vector<Ref<>> held_;
};

class Pass {
 public:
  Pass(std::span<const Rule> rules, const RuleIndex& index, Trace* trace, std::vector<std::uint32_t>& latest)
      : rules_(rules), index_(index), trace_(trace), latest_(latest) {}

  /// Returns whether a rule fired.
  bool run(const FieldType& type, void* value, bool needs_definitions) {
    const auto leave = [this](const Node& node, Cursor& /*cursor*/) {
      return is_variable(node) ? nullptr : visit(node);
    };
    const auto use = [this](const Node& node, Cursor& /*cursor*/) { return visit(node); };
    const MutateCallback callbacks[] = {leave, use};
    const bool takes_uses = std::ranges::any_of(rules_, may_take_variable, &Rule::pattern);
    Mutator mutator({nullptr, &callbacks[0], takes_uses ? &callbacks[1] : nullptr, needs_definitions});
    mutator_ = &mutator;
    mutator.run(type, value);
    return has_fired_;
  }

  [[noreturn]] void fail_to_end() const {
    Set<std::string> names;
    for (const std::uint32_t rule : latest_) names.insert(quote(rules_[rule].name));
    throw Error(fmt::format("these rules keep firing: {}", fmt::join(names, ", ")));
  }

 private:
  [[gnu::always_inline]] Ref<> visit(const Node& node) {
    if (mutator_->revisits() == 0) watch_.count_node();
    RuleIndex::Candidates candidates;
    index_.find(node, candidates);
    return candidates.empty() ? nullptr : try_each(node, candidates.from(0));
  }

  Ref<> try_each(const Node& node, std::span<std::uint32_t> candidates) {
    std::ranges::sort(candidates);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (i != 0 && candidates[i] == candidates[i - 1]) continue;
      if (Ref<> replacement = try_rule(rules_[candidates[i]], node, 0))
        return fire(candidates[i], node, std::move(replacement));
    }
    return nullptr;
  }

  Ref<> try_rule(const Rule& rule, const Node& node, int renamings) {
    const bool is_checked = summary_of(node).is_sealed;
    Ref<> replacement;
    bool needs_fresh_variables = false;
    const auto fires = [&](const Match& match) {
      if (rule.guard && !rule.guard(match)) return false;
      Ref<> built = build(rule, match);
      if (!built || built.get() == &node) return false;
      if (is_checked && !rule.build && guard_.leaves_its_binder(match, *built)) return false;
      if (is_checked && guard_.is_ambiguous(match, *built))
        return needs_fresh_variables = renamings < depth_of(rule.pattern);
      if (is_checked && guard_.escapes(node, built)) return false;
      width_ = is_checked ? settle(match) : 0;
      replacement = std::move(built);
      return true;
    };
    const auto look_up = [&](const Node& variable) { return mutator_->assigned(variable); };
    const FunctionRef<bool(const Match&)> accept(fires);
    const Definitions definitions(look_up);
    Match match;
    find_match(rule.pattern, node, match, &accept, &definitions);
    if (!needs_fresh_variables) return replacement;
    return try_rule(rule, mutator_->keep(freshened_apart(ref_to(node), renamings)), renamings + 1);
  }

  static Ref<> build(const Rule& rule, const Match& match) {
    try {
      return rule.build ? rule.build(match) : match.fill(rule.replacement);
    } catch (const Error& error) {
      throw Error(fmt::format("rule {}: {}", quote(rule.name), error.what()));
    }
  }

  /// Returns the length of its longest list.
  std::size_t settle(const Match& match) {
    const Node& node = mutator_->keep(ref_to(match.root()));
    const auto settle_child = [&](Child child) { mutator_->settle(*child.node); };
    std::size_t width = 0;
    each_child(node, [&](Child child) { settle_child(child), ++width; });
    for (const Capture& capture : match.captured.captures) {
      width = std::max<std::size_t>(width, capture.count);
      if (!capture.type && capture.data != &node) mutator_->settle(view_as<Node>(capture.data));
      for (std::size_t i = 0; capture.type && capture.type->holds_nodes && i < capture.count; ++i)
        each_child(*capture.type, match.captured.element(capture, i).data, settle_child);
    }
    return width;
  }

  Ref<> fire(std::uint32_t rule, const Node& node, Ref<> replacement) {
    constexpr std::size_t remembered = 64;
    if (latest_.size() == 2 * remembered) latest_.erase(latest_.begin(), latest_.begin() + remembered);
    latest_.push_back(rule);
    if (watch_.is_looping(mutator_->revisits(), width_)) fail_to_end();
    if (trace_) {
      const String& name = rules_[rule].name;
      trace_->steps.push_back({name, summary_of(node).is_sealed ? ref_to(node) : nullptr, replacement});
      trace_->counts.set(name, trace_->counts.get(name).value_or(0) + 1);
    }
    has_fired_ = true;
    mutator_->visit_again();
    return replacement;
  }

  std::span<const Rule> rules_;
  const RuleIndex& index_;
  Trace* trace_;
  std::vector<std::uint32_t>& latest_;
  Mutator* mutator_ = nullptr;
  ScopeGuard guard_;
  LoopWatch watch_;
  std::size_t width_ = 0;  // Of the latest match.
  bool has_fired_ = false;
};

}  // namespace
}  // namespace detail

void Rules::apply(const FieldType& type, void* value, Trace* trace) const {
  if (!index_) return;
  const bool needs_definitions = std::ranges::any_of(rules_, detail::looks_through, &Rule::pattern);
  std::vector<std::uint32_t> latest;
  for (std::size_t count = 1;; ++count) {
    detail::Pass pass(rules_, *index_, trace, latest);
    if (!pass.run(type, value, needs_definitions) || !needs_definitions) return;
    if (count == detail::most_passes) pass.fail_to_end();
  }
}

}  // namespace congru
