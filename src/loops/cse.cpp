#include <fmt/format.h>

#include <algorithm>
#include <congru/loops/build.hpp>
#include <congru/loops/cse.hpp>
#include <congru/structure/numbering.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

#include "loops/versions.hpp"

namespace congru::loops {

/// An operator over numbered values. Two places compute the same exactly when these are structurally equal.
struct Computation : Node {
  Ref<> head;  ///< The expression, with each operand replaced by a stand-in for its value.
  Position binding = 0;
  Position version = 0;
  CONGRU_NODE("loops.cse.Computation", head, binding, version);
};

/// Stands for a value as an operand. It has no type, so that nothing is checked twice.
struct Numbered : Expr {
  std::uint32_t value = 0;
  CONGRU_NODE("loops.cse.Numbered", value);
};

namespace {

using Index = std::uint32_t;
constexpr Index none = ~Index{0};
/// Larger expressions are remembered within a statement, in case they are shared.
constexpr std::uint32_t largest_revisited = 32;
/// A temporary for the condition of an `else if` nests all later arms one deeper, so longer chains get none.
constexpr std::size_t longest_nested_chain = 8;

/// One place in an expression. Operands come before their user.
struct Place {
  const Node* node;
  Index value = none;  // None for a buffer.
  Index first_operand = 0;
  Index operand_count = 0;
  Index source = none;     // The place that computes this value first, which may be itself.
  Index temporary = none;  // Set in a source whose value is reused.
  bool seen_guarded = false;
};

bool is_worth_keeping(const Node& node) {
  const auto* expr = as<Expr>(node);
  return expr && (facts_of(*expr).size > 1 || as<Intrinsic>(node));
}

const If* next_arm(const Stmt& stmt) { return as<If>(stmt) ? as<If>(stmt)->otherwise.as<If>() : nullptr; }

bool starts_long_chain(const Stmt& stmt) {
  const Stmt* arm = &stmt;
  for (std::size_t i = 0; arm && i < longest_nested_chain; ++i) arm = next_arm(*arm);
  return arm != nullptr;
}

/// Finds the places whose value an earlier place, that always runs first, has computed.
class Analysis {
 public:
  struct Statement {
    Index first_place;
    Index first_root;
  };

  explicit Analysis(const Stmt& body) : versions_(body) {
    struct Open {
      const Stmt* stmt;
      Position position;
      const If* flat_arm;  // Its next arm, if that must stay an `else if`.
    };
    std::vector<Open> open;
    Position opaque_until = 0;
    const auto enter = [&](const Node& node) -> std::optional<int> {
      const auto* stmt = as<Stmt>(node);
      if (!stmt) return 0;
      position_ = static_cast<Position>(statements.size());
      statements.push_back({static_cast<Index>(places.size()), static_cast<Index>(roots.size())});
      if (as<MatMul>(node)) opaque_until = std::max(opaque_until, versions_.end_of(position_));
      // A temporary lasts to the end of the sequence that the statement stands in.
      scope_end_ = versions_.end_of(!open.empty() && as<StmtSeq>(*open.back().stmt) ? open.back().position : position_);
      const bool stays_flat = !open.empty() && open.back().flat_arm == stmt;
      if (position_ >= opaque_until && !versions_.has_effects(position_)) analyse(*stmt, stays_flat);
      versions_.enter(*stmt, position_);
      open.push_back({stmt, position_, stays_flat || starts_long_chain(*stmt) ? next_arm(*stmt) : nullptr});
      return std::nullopt;
    };
    fold_tree<int>(body, enter, [&](const Node& /*node*/, std::span<int> /*children*/) {
      versions_.leave(*open.back().stmt);
      open.pop_back();
      return 0;
    });
    statements.push_back({static_cast<Index>(places.size()), static_cast<Index>(roots.size())});
  }

  std::vector<Statement> statements{{0, 0}};  // By position, with one more at the end.
  std::vector<Place> places;
  std::vector<Index> operands;
  std::vector<Index> roots;  // For each statement, the places of its first children.
  std::vector<Ref<LocalBuffer>> temporaries;
  std::size_t reuses = 0;

 private:
  struct Known {
    Ref<Numbered> stand_in;
    Index source = none;
    Position until = 0;
  };

  void analyse(const Stmt& stmt, bool only_reuses) {
    const std::size_t count = evaluated_children(stmt);
    if (count == 0) return;
    visited_.clear();
    const std::size_t first = roots.size();
    for (const Ref<>& child : children(stmt)) {
      if (roots.size() - first == count || child.as<Stmt>()) break;
      roots.push_back(number(*child));
    }
    pending_.assign(roots.rbegin(), roots.rend() - static_cast<std::ptrdiff_t>(first));
    find_sources(only_reuses);
    std::swap(pending_, guarded_);
    find_sources(true);
  }

  Index number(const Node& root) {
    const auto is_large = [](const Expr& expr) { return facts_of(expr).size > largest_revisited; };
    const auto enter = [&](const Node& node) -> std::optional<Index> {
      const auto* expr = as<Expr>(node);
      if (!expr) return add_place({&node});
      return is_large(*expr) ? visited_.get(&node) : std::nullopt;
    };
    return fold_tree<Index>(root, enter, [&](const Node& node, std::span<Index> inner) {
      const Index place = add_place(
          {&node, value_of(node, inner), static_cast<Index>(operands.size()), static_cast<Index>(inner.size())});
      operands.insert(operands.end(), inner.begin(), inner.end());
      if (is_large(static_cast<const Expr&>(node))) visited_.set(&node, place);
      return place;
    });
  }

  Index add_place(const Place& place) {
    places.push_back(place);
    return static_cast<Index>(places.size() - 1);
  }

  Index value_of(const Node& node, std::span<const Index> inner) {
    stand_ins_.clear();
    for (const Index operand : inner) {
      const Place& place = places[operand];
      stand_ins_.push_back(place.value == none ? ref_to(*place.node) : known_[place.value].stand_in);
    }
    Ref<> key = inner.empty() ? ref_to(node) : with_children(node, stand_ins_);
    if (const auto* load = as<Load>(node)) {
      key = make<Computation>(std::move(key), versions_.binding(*load->buffer),
                              versions_.version(load->buffer.get(), position_));
    } else if (as<LoadAtVersion>(node)) {
      key = make<Computation>(std::move(key), Position{0}, versions_.version(nullptr, position_));
    } else if (as<Var>(node)) {
      key = make<Computation>(std::move(key), versions_.binding(node));
    }
    const auto value = static_cast<Index>(values_.number_alone(*key));
    if (value == known_.size()) known_.push_back({make<Numbered>(value)});
    return value;
  }

  /// A side of a select may use a value that is there anyway, but must not compute one for others.
  void find_sources(bool guarded) {
    while (!pending_.empty()) {
      const Index index = pending_.back();
      pending_.pop_back();
      Place& place = places[index];
      if (!is_worth_keeping(*place.node) || (guarded && std::exchange(place.seen_guarded, true))) continue;
      Known& known = known_[place.value];
      if (position_ < known.until) {
        reuse(place, known.source);
        continue;
      }
      if (!guarded) {
        known.source = place.source = index;
        known.until = scope_end_;
      }
      for (Index i = place.operand_count; i-- > 0;) {
        const bool is_side = !guarded && i != 0 && as<IfExpr>(*place.node);
        (is_side ? guarded_ : pending_).push_back(operands[place.first_operand + i]);
      }
    }
  }

  void reuse(Place& place, Index source) {
    place.source = source;
    ++reuses;
    if (places[source].temporary != none) return;
    places[source].temporary = static_cast<Index>(temporaries.size());
    const DType type = facts_of(static_cast<const Expr&>(*place.node)).type.value_or(DType{});
    temporaries.push_back(
        make<LocalBuffer>(fmt::format("t{}", temporaries.size()), Tensor{{}, type}, Access::cache, Memory::by_value));
  }

  Versions versions_;
  Position position_ = 0;
  Position scope_end_ = 0;
  TermNumbering values_;
  std::vector<Known> known_;
  Map<const Node*, Index> visited_;
  std::vector<Ref<>> stand_ins_;
  std::vector<Index> pending_;
  std::vector<Index> guarded_;
};

class Rebuilder {
 public:
  explicit Rebuilder(const Analysis& analysis) : analysis_(analysis) {
    for (const Ref<LocalBuffer>& temporary : analysis.temporaries) loads_.emplace_back(make<Load>(temporary));
  }

  Ref<Stmt> rebuild(const Stmt& body) {
    std::vector<Position> open;
    Position next = 1;
    const auto enter = [&](const Node& node) -> std::optional<Rebuilt> {
      if (!as<Stmt>(node)) return Rebuilt{ref_to(node), {}};
      open.push_back(next++);
      return std::nullopt;
    };
    Rebuilt root = fold_tree<Rebuilt>(body, enter, [&](const Node& node, std::span<Rebuilt> parts) {
      const Position position = open.back();
      open.pop_back();
      const auto* sequence = as<StmtSeq>(node);
      const bool defines = std::ranges::any_of(parts, [](const Rebuilt& part) { return !part.definitions.empty(); });
      if (sequence && defines)
        return Rebuilt{modified(*sequence, [&](StmtSeq& copy) { copy.stmts = scoped(parts); }), {}}.simplified();
      return rebuild_statement(node, position, parts);
    });
    return block(scoped({&root, 1}));
  }

 private:
  struct Definition {
    Index value;
    Ref<LocalBuffer> temporary;
    Ref<Expr> expr;
  };
  /// A statement, and the temporaries that must be defined just before it.
  struct Rebuilt {
    /// An untagged sequence that is now one definition needs no braces.
    Rebuilt simplified() && {
      const auto& sequence = *node.as<StmtSeq>();
      if (sequence.tag.id.empty() && sequence.tag.labels.empty()) node = block(sequence.stmts);
      return std::move(*this);
    }

    Ref<> node;
    std::vector<Definition> definitions;
  };

  /// The statements, with all that follows a temporary's definition inside its scope.
  static Array<Ref<Stmt>> scoped(std::span<Rebuilt> stmts) {
    std::vector<Ref<Stmt>> reversed;
    for (Rebuilt& stmt : stmts | std::views::reverse) {
      reversed.push_back(cast<Stmt>(std::move(stmt.node)));
      for (Definition& definition : stmt.definitions | std::views::reverse) {
        reversed.emplace_back(make<Store>(definition.temporary, Array<Ref<Expr>>(), std::move(definition.expr)));
        reversed = {make<VarDef>(std::move(definition.temporary), block({reversed.rbegin(), reversed.rend()}))};
      }
    }
    return {reversed.rbegin(), reversed.rend()};
  }

  Rebuilt rebuild_statement(const Node& stmt, Position position, std::span<Rebuilt> parts) {
    const auto [first_place, first_root] = analysis_.statements[position];
    const auto [last_place, last_root] = analysis_.statements[position + 1];
    Rebuilt result;
    results_.clear();
    for (Index index = first_place; index < last_place; ++index) {
      const Place& place = analysis_.places[index];
      const Index temporary = place.source == none ? none : analysis_.places[place.source].temporary;
      const bool is_computed_here = temporary == none || place.source == index;
      children_.clear();
      for (Index i = 0; i < place.operand_count; ++i)
        children_.push_back(results_[analysis_.operands[place.first_operand + i] - first_place]);
      Ref<> computed =
          is_computed_here && !children_.empty() ? with_children(*place.node, children_) : ref_to(*place.node);
      if (temporary != none && is_computed_here)
        result.definitions.push_back({place.value, analysis_.temporaries[temporary], cast<Expr>(computed)});
      results_.push_back(temporary == none ? std::move(computed) : loads_[temporary]);
    }
    // A value is numbered after those that it is made of.
    std::ranges::sort(result.definitions, {}, &Definition::value);

    children_.clear();
    for (Rebuilt& part : parts)
      children_.push_back(part.definitions.empty() ? std::move(part.node) : block(scoped({&part, 1})));
    for (Index root = first_root; root < last_root; ++root)
      children_[root - first_root] = results_[analysis_.roots[root] - first_place];
    result.node = with_children(stmt, children_);
    return result;
  }

  const Analysis& analysis_;
  std::vector<Ref<>> loads_;
  std::vector<Ref<>> results_;
  std::vector<Ref<>> children_;
};

}  // namespace

CseResult eliminate_common_subexpressions(const Ref<Kernel>& kernel) {
  const Analysis analysis(*kernel->body);
  if (analysis.temporaries.empty()) return {kernel};
  Ref<Stmt> body = Rebuilder(analysis).rebuild(*kernel->body);
  return {make<Kernel>(kernel->name, kernel->parameters, std::move(body)), analysis.temporaries.size(),
          analysis.reuses};
}

}  // namespace congru::loops
