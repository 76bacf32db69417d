// Two places compute the same if their expressions are equal, and nothing that those read has been written or rebound
// in between. Versions and bindings are positions, which only grow while a value is in scope. So the latest of those
// that an expression reads, its stamp, is enough to tell.
#include <fmt/format.h>

#include <algorithm>
#include <congru/loops/build.hpp>
#include <congru/loops/cse.hpp>
#include <congru/reflect/steps.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/numbering.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

#include "loops/versions.hpp"

namespace congru::loops {

namespace {

using Index = std::uint32_t;
constexpr Index none = ~Index{0};
/// Larger expressions are remembered within a statement, in case they are shared.
constexpr std::uint32_t largest_revisited = 32;
/// A temporary for the condition of an `else if` nests all later arms one deeper, so longer chains get none.
constexpr std::size_t longest_nested_chain = 8;

/// One place in an expression, of a node that is worth keeping. Operands come before their user.
struct Place {
  const Expr* expr;
  Position stamp = 0;
  Index height = 0;
  Index first_operand = 0;
  Index source = none;     // The place that computes this value first, which may be itself.
  Index temporary = none;  // Set in a source whose value is reused.
  Index operand_count : 31 = 0;
  bool seen_guarded : 1 = false;
};

/// A child of a place or of a statement.
struct Operand {
  Index place = none;  // None for a leaf or a buffer.
  Position stamp = 0;
};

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
  std::vector<Index> operands;  // Places, or none.
  std::vector<Index> roots;     // For each statement, the places of its first children, or none.
  std::vector<Ref<LocalBuffer>> temporaries;
  std::size_t reuses = 0;

 private:
  struct Known {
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
      roots.push_back(add_places(*child).place);
    }
    pending_.assign(roots.rbegin(), roots.rend() - static_cast<std::ptrdiff_t>(first));
    find_sources(only_reuses);
    std::swap(pending_, guarded_);
    find_sources(true);
  }

  Operand add_places(const Node& root) {
    const auto enter = [&](const Node& node) -> std::optional<Operand> {
      const auto* expr = as<Expr>(node);
      const std::uint32_t size = expr ? facts_of(*expr).size : 1;
      if (size == 1 && !as<Intrinsic>(node)) return Operand{none, own_stamp(node)};
      return size > largest_revisited ? visited_.get(&node) : std::nullopt;
    };
    return fold_tree<Operand>(root, enter, [&](const Node& node, std::span<Operand> inner) {
      Place place{as<Expr>(node), own_stamp(node), 0, static_cast<Index>(operands.size())};
      place.operand_count = inner.size() & 0x7FFF'FFFFU;
      for (const Operand& operand : inner) {
        place.stamp = std::max(place.stamp, operand.stamp);
        if (operand.place != none) place.height = std::max(place.height, places[operand.place].height + 1);
        operands.push_back(operand.place);
      }
      const Operand result{static_cast<Index>(places.size()), place.stamp};
      places.push_back(place);
      if (facts_of(*place.expr).size > largest_revisited) visited_.set(&node, result);
      return result;
    });
  }

  Position own_stamp(const Node& node) {
    if (const auto* load = as<Load>(node))
      return std::max(versions_.binding(*load->buffer), versions_.version(load->buffer.get(), position_));
    if (as<LoadAtVersion>(node)) return versions_.version(nullptr, position_);
    return as<Var>(node) ? versions_.binding(node) : 0;
  }

  /// Numbers keep many comparisons of parts of two large expressions linear.
  bool are_equal(const Expr& a, const Expr& b) {
    if (facts_of(a).size > largest_revisited) return large_.number(a) == large_.number(b);
    return structural_equal(ref_to(a), ref_to(b));
  }

  /// A side of a select may use a value that is there anyway, but must not compute one for others.
  void find_sources(bool guarded) {
    while (!pending_.empty()) {
      const Index index = pending_.back();
      pending_.pop_back();
      if (index == none || (guarded && places[index].seen_guarded)) continue;
      Place& place = places[index];
      place.seen_guarded |= guarded;
      const std::uint64_t key = hash_combine(structural_hash(*place.expr), place.stamp);
      const Known here{index, scope_end_};
      const Known known = guarded ? known_.get(key).value_or(Known()) : known_.get_or_set(key, here);
      const bool is_first = !guarded && known.source == index && place.source == none;
      if (!is_first && position_ < known.until && places[known.source].stamp == place.stamp &&
          are_equal(*places[known.source].expr, *place.expr)) {
        reuse(place, known.source);
        continue;
      }
      if (!guarded) place.source = index;
      if (!guarded && !is_first) known_.set(key, here);
      for (Index i = place.operand_count; i-- > 0;) {
        const bool is_side = !guarded && i != 0 && as<IfExpr>(*place.expr);
        (is_side ? guarded_ : pending_).push_back(operands[place.first_operand + i]);
      }
    }
  }

  void reuse(Place& place, Index source) {
    place.source = source;
    ++reuses;
    if (places[source].temporary != none) return;
    places[source].temporary = static_cast<Index>(temporaries.size());
    const DType type = facts_of(*place.expr).type.value_or(DType{});
    temporaries.push_back(
        make<LocalBuffer>(fmt::format("t{}", temporaries.size()), Tensor{{}, type}, Access::cache, Memory::by_value));
  }

  Versions versions_;
  Position position_ = 0;
  Position scope_end_ = 0;
  TermNumbering large_;
  Map<std::uint64_t, Known> known_;  // By hash and stamp.
  Map<const Node*, Operand> visited_;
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
    Index height;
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
    results_.clear();  // Null for a place that stays as it is.
    const auto changed = [&](Index place) { return place == none ? nullptr : results_[place - first_place].get(); };
    for (Index index = first_place; index < last_place; ++index) {
      const Place& place = analysis_.places[index];
      const Index temporary = place.source == none ? none : analysis_.places[place.source].temporary;
      const bool is_computed_here = temporary == none || place.source == index;
      const auto operands = std::span(analysis_.operands).subspan(place.first_operand, place.operand_count);
      Ref<Expr> computed;
      if (is_computed_here && std::ranges::any_of(operands, changed)) {
        children_.clear();
        reflect::each_step(*place.expr, [&](const reflect::Step& step) {
          const Node* replacement = step.child.node ? changed(operands[children_.size()]) : nullptr;
          if (step.child.node) children_.emplace_back(replacement ? replacement : step.child.node);
        });
        computed = with_children(*place.expr, children_);
      }
      if (temporary != none && is_computed_here)
        result.definitions.push_back(
            {place.height, analysis_.temporaries[temporary], computed ? computed : ref_to(*place.expr)});
      results_.push_back(temporary == none ? Ref<>(std::move(computed)) : loads_[temporary]);
    }
    std::ranges::stable_sort(result.definitions, {}, &Definition::height);

    children_.clear();
    for (Rebuilt& part : parts)
      children_.push_back(part.definitions.empty() ? std::move(part.node) : block(scoped({&part, 1})));
    for (Index root = first_root; root < last_root; ++root) {
      if (const Node* replacement = changed(analysis_.roots[root])) children_[root - first_root] = ref_to(*replacement);
    }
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
