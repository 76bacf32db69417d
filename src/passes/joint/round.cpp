#include "passes/joint/round.hpp"

#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/walk.hpp>
#include <unordered_map>

#include "structure/matching/program.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru::detail {
namespace {

/// It is the same for all values that one hole may take in two places.
std::uint64_t key_of(const Captured& match, const Capture& capture, bool is_under_binders) {
  const auto of_node = [&](const Node* node) -> std::uint64_t {
    return !node ? 0 : is_under_binders ? summary_of(*node).blind_hash : congru::structural_hash(ref_to(*node));
  };
  if (!capture.type) return of_node(static_cast<const Node*>(capture.data));
  std::uint64_t sum = capture.count;
  for (std::size_t i = 0; i < capture.count; ++i) {
    const auto [type, value] = match.element(capture, i);
    if (type->kind == Kind::ref) sum += of_node(node_at(value));
    if (is_text(type->kind)) sum += std::hash<std::string_view>()(text_of(*type, value));
    if (type->kind == Kind::signed_integer) sum += static_cast<std::uint64_t>(signed_value(*type, value));
    if (type->kind == Kind::unsigned_integer) sum += scalar_bits(*type, value);
  }
  return sum;
}

}  // namespace

/// Finds the lists of distinct candidates that agree in the keys of a rule's links.
class Round::Join {
 public:
  /// It returns whether it has accepted those roots.
  using Consider = FunctionRef<bool(const Array<Ref<>>&)>;

  Join(Round& round, const JointRule& rule)
      : round_(round), rule_(rule), roots_(roots_of(round.rules_[rule.rule].pattern)), chosen_(roots_.size(), nullptr) {
    const Program& program = program_of(round.rules_[rule.rule].pattern);
    has_scopes_ = std::ranges::count(program.code, Instruction::Op::scope, &Instruction::op) != 0;
    buckets_.resize(roots_.size());
    for (const Link& link : rule.links) {
      for (const Node* node : round.candidates_[rule.first_root + link.root]) {
        for (const std::uint64_t key : keys_of(link.root, *node, link)) buckets_[link.root][key].nodes.push_back(node);
      }
    }
  }

  void run(Consider consider) {
    for (const Node* node : buckets_[0][0].nodes) (void)choose(0, *node, consider);
  }

 private:
  struct Bucket {
    std::vector<const Node*> nodes;
    std::size_t first = 0;  // Those before it have been replaced.
  };

  /// One for each way in which the node matches that root.
  Set<std::uint64_t> keys_of(std::size_t root, const Node& node, const Link& link) {
    Set<std::uint64_t> keys;
    const auto add_key = [&](const Match& match) {
      const Captured& captured = captured_by(match);
      std::uint64_t key = 0;
      for (const Pattern::Data* hole : link.holes) {
        const Capture& capture = *std::ranges::find(captured.captures, hole, &Capture::hole);
        key = hash_combine(key, key_of(captured, capture, has_scopes_));
      }
      keys.insert(key);
      return link.holes.empty();
    };
    const Accept accept(add_key);
    Match match;
    captured_by(match).surroundings = &round_;
    find_match(roots_[root], node, match, &accept);
    return keys;
  }

  /// Takes the node for that link, and goes on with the later ones. Returns whether a match was accepted.
  bool choose(std::size_t step, const Node& node, Consider consider) {
    pulse_.step();
    const auto is_chosen = [&](const Link& link) { return chosen_[link.root].get() == &node; };
    if (round_.redirects_.has(node) || std::ranges::any_of(std::span(rule_.links).first(step), is_chosen)) return false;
    chosen_.set(rule_.links[step].root, ref_to(node));
    if (step + 1 == rule_.links.size()) return consider(chosen_);
    const Link& link = rule_.links[step + 1];
    for (const std::uint64_t key : keys_of(link.from, *chosen_[link.from], link)) {
      Bucket& bucket = buckets_[link.root][key];
      while (bucket.first < bucket.nodes.size() && round_.redirects_.has(*bucket.nodes[bucket.first])) ++bucket.first;
      for (const Node* next : std::span(bucket.nodes).subspan(bucket.first)) {
        if (choose(step + 1, *next, consider)) return true;
      }
    }
    return false;
  }

  Round& round_;
  const JointRule& rule_;
  std::span<const Pattern> roots_;
  bool has_scopes_;
  std::vector<std::unordered_map<std::uint64_t, Bucket>> buckets_;  // For each root, by the key of its link.
  Array<Ref<>> chosen_;
  Pulse pulse_;
};

Round::Round(std::span<const Rule> rules, const RuleIndexes& indexes, AnyView root, const OnReplace* on_replace)
    : rules_(rules),
      indexes_(indexes),
      root_(root),
      on_replace_(on_replace),
      survey_(root),
      candidates_(indexes.root_count),
      uses_(root) {
  for (const Node* node : survey_.order()) {
    if (is_variable(*node) || type_of(*node).identity == Identity::box) continue;
    RuleIndex::Candidates found;
    indexes.joint_roots.find(*node, found);
    for (const std::uint32_t one : found) {
      if (candidates_[one].empty() || candidates_[one].back() != node) candidates_[one].push_back(node);
    }
  }
}

const void* Round::environment(const AnyEnvironment& /*environment*/) {
  fail("an environment belongs to one place, and a rule with several roots has none");
}

/// A replacement may use a variable from another root, if that is in scope at both.
bool Round::keeps_scopes(const Captured& match, const Node& replacements) {
  if (scopes_.is_ambiguous(match, *match.root, replacements) || scopes_.escapes(*match.root, replacements))
    return false;
  const std::span<const Ref<>> roots = roots_in(*match.root);
  bool holds = true;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    scopes_.each_gained(*roots[i], *roots_in(replacements)[i], [&](const Node& variable) {
      if (!survey_.is_bound(variable)) return;
      moves_variables_ = true;
      holds = holds && survey_.is_in_scope(variable, roots);
    });
  }
  return holds;
}

Attempt Round::attempt_at(const Rule& rule, const Match& match) {
  if (!passes_guards(rule, match)) return {nullptr, Refusal::guard};
  const Captured& captured = captured_by(match);
  Ref<> built = replacement_for(rule, match);
  if (!built || std::ranges::count(roots_in(*built), nullptr) != 0) return {nullptr, Refusal::no_replacement};
  const std::span<const Ref<>> roots = roots_in(*captured.root);
  const std::span<const Ref<>> replacements = roots_in(*built);
  if (std::ranges::equal(roots, replacements)) return {nullptr, Refusal::unchanged};
  if (captured.veto && captured.veto(match, captured.matched(), *built)) return {nullptr, Refusal::veto};
  if (redirects_.would_make_cycle(roots, replacements)) return {nullptr, Refusal::cycle};
  if (on_replace_) (*on_replace_)(*captured.root, built);
  for (std::size_t i = 0; i < roots.size(); ++i) carry(*roots[i], replacements[i]);
  carry(*roots[0], built);  // For what the replacements share.
  return keeps_scopes(captured, *built) ? Attempt{std::move(built)} : Attempt{nullptr, Refusal::scope};
}

std::optional<Attempt> Round::try_roots(const Rule& rule, const Ref<>& roots) {
  std::optional<Attempt> last;
  const auto fires = [&](const Match& match) {
    last = attempt_at(rule, match);
    return last->refusal == Refusal::none;
  };
  const Accept accept(fires);
  Match match;
  captured_by(match).surroundings = this;
  find_match(rule.pattern, *roots, match, &accept);
  return last;
}

void Round::accept(const Rule& rule, Ref<> roots, Ref<> replacements) {
  redirects_.add(roots_in(*roots), roots_in(*replacements));
  for (std::size_t i = 0; i < roots_in(*roots).size(); ++i) {
    const Ref<>& root = roots_in(*roots)[i];
    const Ref<>& replacement = roots_in(*replacements)[i];
    if (root == replacement) continue;
    uses_.note(LiveUses::Change::entered, *root, replacement);
    uses_.note(LiveUses::Change::serves_all, *root, replacement);
  }
  accepted_.push_back({&rule, std::move(roots), std::move(replacements)});
}

/// Each match keeps its variables in scope. But one may move an operand in which another has put a variable, and then
/// only the first is made.
void Round::replace_all() {
  void* value = const_cast<void*>(root_.data);
  std::vector<Ref<>> old;
  each_child(*root_.type, value, [&](Child child) { old.push_back(ref_to(*child.node)); });
  const Array<Ref<>> free = moves_variables_ && accepted_.size() > 1 ? free_variables(root_) : Array<Ref<>>();
  redirects_.apply(*root_.type, value);
  if (!moves_variables_ || accepted_.size() == 1) return;
  const Set<Ref<>> known(free.begin(), free.end());
  if (std::ranges::all_of(free_variables(root_), [&](const Ref<>& one) { return known.contains(one); })) return;
  accepted_.resize(1);
  std::vector<Ref<>> again = old;
  replace_children(*root_.type, value, again);
  Redirects first(survey_);
  first.add(roots_in(*accepted_[0].roots), roots_in(*accepted_[0].replacements));
  first.apply(*root_.type, value);
}

std::size_t Round::run(Firings& firings) {
  for (const JointRule& joint : indexes_.joint) {
    const Rule& rule = rules_[joint.rule];
    Join(*this, joint).run([&](const Array<Ref<>>& chosen) {
      Ref<> roots = box_of_roots(chosen);
      std::optional<Attempt> tried = try_roots(rule, roots);
      if (!tried || !tried->replacement) return false;
      accept(rule, std::move(roots), std::move(tried->replacement));
      return true;
    });
  }
  if (accepted_.empty()) return 0;
  replace_all();
  for (const auto& [rule, roots, replacements] : accepted_) {
    firings.count(*rule);
    firings.trace(*rule, *roots_in(*roots)[0], roots_in(*replacements)[0], 1);
  }
  return accepted_.size();
}

std::optional<Refusal> Round::try_at(const JointRule& rule, const Node& node) {
  std::optional<Refusal> best;
  Join(*this, rule).run([&](const Array<Ref<>>& chosen) {
    if (best == Refusal::none || std::ranges::count(chosen, &node, &Ref<>::get) == 0) return false;
    if (const std::optional<Attempt> tried = try_roots(rules_[rule.rule], box_of_roots(chosen))) best = tried->refusal;
    return best == Refusal::none;
  });
  return best;
}

}  // namespace congru::detail
