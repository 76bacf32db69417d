#include <algorithm>
#include <congru/structure/match.hpp>
#include <deque>

#include "structure/links.hpp"

namespace congru {
namespace detail {
namespace {

/// A backtracking search. Unlike in equality, a pairing that works may have to be undone, since what it
/// captured can make a later part fail. Parts without wildcards go to a Comparer.
class Matcher {
 public:
  std::optional<Captures> run(const Ref<>& pattern, const Ref<>& term) && {
    push({Op::values, &field_type<Ref<>>(), &pattern, &term});
    for (schedule(); next_; schedule()) {
      const Goal& goal = *next_;
      next_ = goal.next;
      if (!attempt(goal) && !backtrack()) return std::nullopt;
    }
    Captures captures;
    for (const auto& [node, capture] : captured_) captures.nodes.set(ref_to(*node), ref_to(*capture.node));
    return captures;
  }

 private:
  using Side = Comparer::Side;
  using Elements = std::vector<const void*>;

  /// A pair of bound variables, inside others.
  struct Binding {
    const Binding* outer;
    const Node* pattern;
    const Node* term;
    std::size_t depth;
  };
  /// An open scope, inside others.
  struct Scope {
    const Scope* outer;
    const Binding* before;
  };
  /// Commutative operands that still need partners.
  struct Operands {
    Elements patterns;
    Elements terms;
    std::vector<bool> taken;
  };
  enum class Op : std::uint8_t { values, pair, multiset, member, matched, definition, bind, open_scope, close_scope };
  /// Goals form lists that share their tails, so a choice saves its future as one pointer.
  struct Goal {
    Op op;
    const FieldType* type = nullptr;
    const void* a = nullptr;
    const void* b = nullptr;
    const Field* field = nullptr;
    Operands* group = nullptr;
    std::size_t index = 0;
    const Goal* next = nullptr;
  };
  struct Choice {
    const Goal* goal;
    std::size_t candidate;
    std::size_t captured;
    std::size_t matched;
    std::size_t goals;
    const Binding* binding;
    const Scope* scope;
  };
  struct Capture {
    const Node* node;
    const Binding* binding;
  };

  /// Goals are pushed from left to right, and met in that order.
  void push(const Goal& goal) { pushed_.push_back(goal); }

  void schedule() {
    for (; !pushed_.empty(); pushed_.pop_back()) {
      pushed_.back().next = next_;
      next_ = &goals_.emplace_back(pushed_.back());
    }
  }

  /// Brings the Comparer's bindings to `binding_`.
  Comparer& comparer() {
    std::vector<const Binding*> missing;
    const Binding* common = binding_;
    for (; common && (common->depth > bound_.size() || bound_[common->depth - 1] != common); common = common->outer) {
      missing.push_back(common);
    }
    bound_.resize(common ? common->depth : 0);
    comparer_.restore(bound_.size());
    for (auto binding = missing.rbegin(); binding != missing.rend(); ++binding) {
      const Node& term = *(*binding)->term;
      (*binding)->pattern ? comparer_.bind(*(*binding)->pattern, term) : comparer_.bind_alone(Side::right, term);
      bound_.push_back(*binding);
    }
    return comparer_;
  }

  bool attempt(const Goal& goal) {
    const auto* a = static_cast<const Node*>(goal.a);
    const auto* b = static_cast<const Node*>(goal.b);
    switch (goal.op) {
      case Op::values:
        return match_values(*goal.type, goal.a, goal.b);
      case Op::pair:
        return match_group(*goal.type, {at(goal.a, goal.field[0]), at(goal.a, goal.field[1])},
                           {at(goal.b, goal.field[0]), at(goal.b, goal.field[1])});
      case Op::multiset:
        return match_group(element_type(*goal.type), elements_of(*goal.type, goal.a), elements_of(*goal.type, goal.b));
      case Op::member:
        return choose(goal, 0);
      case Op::matched:
        matched_.insert(comparer().key(*a, *b));
        break;
      case Op::definition:
        if (!scope_) return comparer().corresponds(*a, *b);
        if (&type_of(*a) != &type_of(*b)) return false;
        push({Op::values, &type_of(*a).fields, a, b});
        push({Op::bind, nullptr, a, b});
        break;
      case Op::bind:
        binding_ = &bindings_.emplace_back(Binding{binding_, a, b, binding_ ? binding_->depth + 1 : 1});
        captured_.get_or_set(a, {b, binding_});
        break;
      case Op::open_scope:
        scope_ = &scopes_.emplace_back(Scope{scope_, binding_});
        break;
      case Op::close_scope:
        binding_ = std::exchange(scope_, scope_->outer)->before;
    }
    return true;
  }

  bool match_values(const FieldType& type, const void* a, const void* b) {
    const Summary summary = type.holds_nodes ? summarize(type, a) : Summary();
    if (!summary.has_wildcard && !(summary.is_open && scope_)) return comparer().equal(type, a, b);
    if (type.kind == Kind::ref) return node_at(b) && match_nodes(type, a, b);
    if (type.kind == Kind::record) return push_groups(type, a, b);
    if (type.count(a) != type.count(b)) return false;
    if (type.kind == Kind::choice) {
      push({Op::values, held_by(type, a).type, type.data(a), type.data(b)});
    } else if (type.kind == Kind::unordered) {
      push({Op::multiset, &type, a, b});
    } else {
      for (std::size_t i = 0; i < type.count(a); ++i) {
        push({Op::values, &element_type(type), element_at(type, type.data(a), i), element_at(type, type.data(b), i)});
      }
    }
    return true;
  }

  bool match_nodes(const FieldType& ref, const void* a, const void* b) {
    const Node& pattern = *node_at(a);
    const Node& term = *node_at(b);
    const NodeType& type = type_of(pattern);
    if (type.identity == Identity::wildcard) {
      if ((type.hooks.matches && !type.hooks.matches(pattern, term)) || !capture(pattern, term)) return false;
      hide_definitions(term);
      return true;
    }
    if (is_variable(pattern)) return comparer().corresponds(pattern, term);  // Its fields were matched at its binder.
    const bool defines = is_open(pattern) && scope_;
    if (has_identity(type) && !defines) return comparer().equal(ref, a, b);
    const auto [x, y] = comparer_.of_one_type(pattern, term);
    if (!x || (has_identity(type) && x != y)) return false;
    // Its wildcards are all bound by now, so matching the pair again could only agree.
    if (!defines && matched_.contains(comparer().key(*x, *y))) return true;
    if (!push_groups(type_of(*x).fields, x, y)) return false;
    if (!defines) push({Op::matched, nullptr, x, y});
    return true;
  }

  bool capture(const Node& wildcard, const Node& term) {
    const Capture first = captured_.get_or_set(&wildcard, {&term, binding_});
    if (first.node == &term && first.binding == binding_) return true;
    // A bound variable of the term is known by the pattern's variable that it stands for.
    Comparer repeats;
    for (const auto& [side, innermost] : {std::pair(Side::left, first.binding), {Side::right, binding_}}) {
      std::vector<const Binding*> bindings;
      const bool matters = first.binding != binding_ && summary_of(term).newest_variable != 0;
      for (const Binding* binding = innermost; binding && matters; binding = binding->outer)
        bindings.push_back(binding);
      for (auto binding = bindings.rbegin(); binding != bindings.rend(); ++binding)
        repeats.bind_one(side, *(*binding)->term,
                         (*binding)->pattern ? static_cast<const void*>((*binding)->pattern) : *binding);
    }
    return repeats.equal(*first.node, term);
  }

  /// What a wildcard has matched may define variables. They hide those of the same name, and no pattern can name them.
  void hide_definitions(const Node& term) {
    if (!scope_ || !is_open(term)) return;
    for (const Node* variable : definitions_of(fields_of(term)))
      binding_ = &bindings_.emplace_back(Binding{binding_, nullptr, variable, binding_ ? binding_->depth + 1 : 1});
  }

  bool push_groups(const FieldType& record, const void* a, const void* b) {
    for (const FieldGroup group : record.groups) {
      const Field& field = record.parts[group.part];
      switch (group.is) {
        case FieldGroup::Is::field:
        case FieldGroup::Is::multiset:
          push(
              {group.is == FieldGroup::Is::field ? Op::values : Op::multiset, &field.type, at(a, field), at(b, field)});
          break;
        case FieldGroup::Is::ignored:
          break;
        case FieldGroup::Is::pair:
          push({Op::pair, &field.type, a, b, &field});
          break;
        case FieldGroup::Is::definition:
          if (!push_definitions(handles_of(field.type, at(a, field)), handles_of(field.type, at(b, field))))
            return false;
          break;
        case FieldGroup::Is::open_scope:
        case FieldGroup::Is::close_scope:
          push({group.is == FieldGroup::Is::open_scope ? Op::open_scope : Op::close_scope});
      }
    }
    return true;
  }

  bool push_definitions(const Elements& patterns, const Elements& terms) {
    if (patterns.size() != terms.size()) return false;
    for (std::size_t i = 0; i < patterns.size(); ++i)
      push({Op::definition, nullptr, node_at(patterns[i]), node_at(terms[i])});
    return true;
  }

  bool match_group(const FieldType& type, Elements patterns, Elements terms) {
    if (patterns.size() != terms.size()) return false;
    // An operand without wildcards may take any equal partner, and never needs another.
    const auto open =
        std::ranges::stable_partition(patterns, [&](const void* p) { return !summarize(type, p).has_wildcard; });
    Elements ground(patterns.begin(), open.begin());
    comparer().cancel_equal(type, ground, terms);
    if (!ground.empty()) return false;
    Operands& group =
        groups_.emplace_back(Operands{{open.begin(), open.end()}, std::move(terms), std::vector<bool>(open.size())});
    for (std::size_t i = 0; i < open.size(); ++i) push({Op::member, &type, nullptr, nullptr, nullptr, &group, i});
    return true;
  }

  /// Pairs a group's member with the first useful candidate from `first` on.
  bool choose(const Goal& goal, std::size_t first) {
    Operands& group = *goal.group;
    for (std::size_t i = first; i < group.terms.size(); ++i) {
      // A candidate that equals the one which just failed would fail too.
      if (group.taken[i] || (first != 0 && plain_.equal(*goal.type, group.terms[first - 1], group.terms[i]))) continue;
      group.taken[i] = true;
      choices_.push_back({&goal, i, captured_.size(), matched_.size(), goals_.size(), binding_, scope_});
      push({Op::values, goal.type, group.patterns[goal.index], group.terms[i]});
      return true;
    }
    return false;
  }

  bool backtrack() {
    pushed_.clear();
    while (!choices_.empty()) {
      const Choice choice = choices_.back();
      choices_.pop_back();
      while (captured_.size() > choice.captured) captured_.erase(last_of(captured_).first);
      while (matched_.size() > choice.matched) matched_.erase(last_of(matched_));
      goals_.resize(choice.goals);
      choice.goal->group->taken[choice.candidate] = false;
      next_ = choice.goal->next;
      binding_ = choice.binding;
      scope_ = choice.scope;
      if (choose(*choice.goal, choice.candidate + 1)) return true;
    }
    return false;
  }

  /// The iterator's share of the storage ends here, before the caller erases.
  template <class Table>
  static const typename Table::value_type& last_of(const Table& table) {
    return *std::prev(table.end());
  }

  std::deque<Goal> goals_;
  std::vector<Goal> pushed_;
  std::deque<Binding> bindings_;
  std::deque<Scope> scopes_;
  std::deque<Operands> groups_;
  const Goal* next_ = nullptr;
  const Binding* binding_ = nullptr;
  const Scope* scope_ = nullptr;
  std::vector<Choice> choices_;
  Map<const Node*, Capture> captured_;
  Set<Comparer::Key> matched_;
  Comparer comparer_;
  std::vector<const Binding*> bound_;  // What `comparer_` has bound.
  Comparer plain_;                     // Between parts of the term, with nothing bound.
};

}  // namespace
}  // namespace detail

std::optional<Captures> match(const Ref<>& pattern, const Ref<>& term) { return detail::Matcher().run(pattern, term); }

}  // namespace congru
