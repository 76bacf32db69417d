#include <algorithm>
#include <congru/structure/match.hpp>
#include <deque>

#include "structure/comparer.hpp"

namespace congru {
namespace detail {
namespace {

/// A backtracking search. Unlike in equality, a pairing that works may have to be undone, since what it
/// captured can make a later part fail. Parts without wildcards go to a Comparer.
class Matcher {
 public:
  std::optional<Captures> run(const Ref<>& pattern, const Ref<>& term) && {
    push({Op::values, &field_type<Ref<>>(), &pattern, &term});
    while (next_) {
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
  struct Scope {
    const Scope* outer;
    const Node* pattern;
    const Node* term;
    std::size_t depth;
  };
  /// Commutative operands that still need partners.
  struct Group {
    Elements patterns;
    Elements terms;
    std::vector<bool> taken;
  };
  enum class Op : std::uint8_t { values, pair, multiset, member, matched };
  /// Goals form lists that share their tails, so a choice saves its future as one pointer.
  struct Goal {
    Op op;
    const FieldType* type;
    const void* a;
    const void* b;
    const Field* field = nullptr;
    Group* group = nullptr;
    std::size_t index = 0;
    const Scope* scope = nullptr;
    const Goal* next = nullptr;
  };
  struct Choice {
    const Goal* goal;
    std::size_t candidate;
    std::size_t captured;
    std::size_t matched;
    std::size_t goals;
  };
  struct Capture {
    const Node* node;
    const Scope* scope;
  };

  void push(Goal goal) {
    goal.scope = scope_;
    goal.next = next_;
    next_ = &goals_.emplace_back(goal);
  }

  /// Brings the Comparer's bindings to `scope_`.
  Comparer& comparer() {
    std::vector<const Scope*> missing;
    const Scope* common = scope_;
    for (; common && (common->depth > bound_.size() || bound_[common->depth - 1] != common); common = common->outer) {
      missing.push_back(common);
    }
    bound_.resize(common ? common->depth : 0);
    comparer_.restore(bound_.size());
    for (auto scope = missing.rbegin(); scope != missing.rend(); ++scope) {
      comparer_.bind(*(*scope)->pattern, *(*scope)->term);
      bound_.push_back(*scope);
    }
    return comparer_;
  }

  bool attempt(const Goal& goal) {
    scope_ = goal.scope;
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
        matched_.insert(comparer().key(*node_at(goal.a), *node_at(goal.b)));
    }
    return true;
  }

  bool match_values(const FieldType& type, const void* a, const void* b) {
    if (!type.holds_nodes || !summarize(type, a).has_wildcard) return comparer().equal(type, a, b);
    if (type.kind == Kind::ref) return node_at(b) && match_nodes(type, a, b);
    if (type.kind == Kind::record) return push_fields(type.parts, a, b);
    if (type.count(a) != type.count(b)) return false;
    if (type.kind == Kind::choice) {
      push({Op::values, held_by(type, a).type, type.data(a), type.data(b)});
    } else if (type.kind == Kind::unordered) {
      push({Op::multiset, &type, a, b});
    } else {
      for (std::size_t i = type.count(a); i-- > 0;) {
        push({Op::values, &element_type(type), element_at(type, type.data(a), i), element_at(type, type.data(b), i)});
      }
    }
    return true;
  }

  bool match_nodes(const FieldType& ref, const void* a, const void* b) {
    const Node& pattern = *node_at(a);
    const Node& term = *node_at(b);
    const NodeType& type = type_of(pattern);
    if (type.identity == Identity::wildcard)
      return (!type.hooks.matches || type.hooks.matches(pattern, term)) && capture(pattern, term);
    if (is_variable(pattern)) return comparer().corresponds(pattern, term);  // Its fields were matched at its binder.
    if (has_identity(type)) return comparer().equal(ref, a, b);
    if (&type != &type_of(term)) return false;
    // Its wildcards are all bound by now, so matching the pair again could only agree.
    if (matched_.contains(comparer().key(pattern, term))) return true;
    push({Op::matched, nullptr, a, b});
    return push_fields(type.fields.parts, &pattern, &term);
  }

  bool capture(const Node& wildcard, const Node& term) {
    const Capture first = captured_.get_or_set(&wildcard, {&term, scope_});
    if (first.node == &term && first.scope == scope_) return true;
    // A bound variable of the term is known by the pattern's variable that it stands for.
    Comparer repeats;
    for (const auto& [side, innermost] : {std::pair(Side::left, first.scope), {Side::right, scope_}}) {
      std::vector<const Scope*> scopes;
      const bool matters = first.scope != scope_ && summary_of(term).newest_variable != 0;
      for (const Scope* scope = innermost; scope && matters; scope = scope->outer) scopes.push_back(scope);
      for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope)
        repeats.bind_one(side, *(*scope)->term, (*scope)->pattern);
    }
    const Node* again = &term;
    return repeats.equal(field_type<Ref<>>(), static_cast<const void*>(&first.node), static_cast<const void*>(&again));
  }

  bool push_fields(Fields fields, const void* a, const void* b) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      if (field.role <= Role::contents || field.role == Role::multiset) {
        push({field.role == Role::multiset ? Op::multiset : Op::values, &field.type, at(a, field), at(b, field)});
      } else if (field.role == Role::pair) {
        push({Op::pair, &field.type, a, b, &field});
      } else if (field.role == Role::binder) {
        const Scope* outside = scope_;
        if (!enter_binder(field, a, b) || !push_fields(fields.subspan(i + 1, field.scope), a, b)) return false;
        scope_ = outside;
        i += field.scope;
      }
    }
    return true;
  }

  bool enter_binder(const Field& binder, const void* a, const void* b) {
    const std::vector<const Node*> patterns = variables_of(binder, a);
    const std::vector<const Node*> terms = variables_of(binder, b);
    if (patterns.size() != terms.size()) return false;
    for (std::size_t i = 0; i < patterns.size(); ++i) {
      if (&type_of(*patterns[i]) != &type_of(*terms[i])) return false;
      push({Op::values, &type_of(*patterns[i]).fields, patterns[i], terms[i]});
      scope_ = &scopes_.emplace_back(Scope{scope_, patterns[i], terms[i], scope_ ? scope_->depth + 1 : 1});
      captured_.get_or_set(patterns[i], {terms[i], scope_});
    }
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
    Group& group =
        groups_.emplace_back(Group{{open.begin(), open.end()}, std::move(terms), std::vector<bool>(open.size())});
    for (std::size_t i = open.size(); i-- > 0;) push({Op::member, &type, nullptr, nullptr, nullptr, &group, i});
    return true;
  }

  /// Pairs a group's member with the first useful candidate from `first` on.
  bool choose(const Goal& goal, std::size_t first) {
    Group& group = *goal.group;
    for (std::size_t i = first; i < group.terms.size(); ++i) {
      // A candidate that equals the one which just failed would fail too.
      if (group.taken[i] || (first != 0 && plain_.equal(*goal.type, group.terms[first - 1], group.terms[i]))) continue;
      group.taken[i] = true;
      choices_.push_back({&goal, i, captured_.size(), matched_.size(), goals_.size()});
      push({Op::values, goal.type, group.patterns[goal.index], group.terms[i]});
      return true;
    }
    return false;
  }

  bool backtrack() {
    while (!choices_.empty()) {
      const Choice choice = choices_.back();
      choices_.pop_back();
      while (captured_.size() > choice.captured) captured_.erase(last_of(captured_).first);
      while (matched_.size() > choice.matched) matched_.erase(last_of(matched_));
      goals_.resize(choice.goals);
      choice.goal->group->taken[choice.candidate] = false;
      next_ = choice.goal->next;
      scope_ = choice.goal->scope;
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
  std::deque<Scope> scopes_;
  std::deque<Group> groups_;
  const Goal* next_ = nullptr;
  const Scope* scope_ = nullptr;
  std::vector<Choice> choices_;
  Map<const Node*, Capture> captured_;
  Set<Comparer::Key> matched_;
  Comparer comparer_;
  std::vector<const Scope*> bound_;  // What `comparer_` has bound.
  Comparer plain_;                   // Between parts of the term, with nothing bound.
};

}  // namespace
}  // namespace detail

std::optional<Captures> match(const Ref<>& pattern, const Ref<>& term) { return detail::Matcher().run(pattern, term); }

}  // namespace congru
