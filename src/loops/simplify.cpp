#include <atomic>
#include <congru/loops/build.hpp>
#include <congru/loops/transform.hpp>
#include <congru/passes/mutate.hpp>
#include <congru/passes/rules.hpp>
#include <congru/structure/walk.hpp>

#include "loops/linear_form.hpp"
#include "loops/typing.hpp"

namespace congru::loops {
namespace {

bool is_pure(const Ref<Expr>& expr) { return !facts_of(*expr).has_effects; }

std::optional<DType> type_of_root(const Match& match) { return facts_of(*as<Expr>(match.root())).type; }

/// An operand, in place of the operator that matched. Null if a wildcard hides the type.
Ref<Expr> in_place_of_root(const Match& match, const Ref<Expr>& expr) {
  const std::optional<DType> type = type_of_root(match);
  if (!type) return nullptr;
  if (const std::optional<Scalar> value = constant_as(*expr, *type)) return make_constant(*value, *type);
  return facts_of(*expr).type == type ? expr : convert(*type, expr);
}

Ref<Expr> folded(const Expr& expr) {
  const DType type = facts_of(expr).type.value_or(DType::i64);
  std::optional<Scalar> value;
  if (const auto* binary = as<Binary>(expr)) {
    const DType operands = binary->operand_type().value_or(type);
    const std::optional<Scalar> a = constant_as(*binary->lhs, operands);
    const std::optional<Scalar> b = constant_as(*binary->rhs, operands);
    const bool divides = binary->op >= BinaryOp::floor_div && binary->op <= BinaryOp::remainder;
    if (a && b && !(divides && b->integer == 0)) value = apply(binary->op, operands, *a, *b);
  } else if (const auto* unary = as<Unary>(expr)) {
    if (const std::optional<Scalar> operand = constant_as(*unary->operand, type))
      value = apply(unary->op, type, *operand);
  } else if (const auto* cast = as<Cast>(expr)) {
    // A cast of a plain number of its own kind is a constant already.
    const bool is_written_so = is_float(type) ? cast->operand.as<FloatConst>() != nullptr
                                              : type != DType::boolean && cast->operand.as<IntConst>() != nullptr;
    if (!is_written_so) value = constant_as(*cast->operand, type);
  }
  return value ? make_constant(*value, type) : nullptr;
}

Ref<Expr> gathered(const Binary& binary) {
  const std::optional<DType> type = binary.operand_type();
  if (!type || family_of(*type) != DTypeKind::signed_integer || binary.facts.has_effects) return nullptr;
  LinearForm form(*type);
  if (binary.op == BinaryOp::add || binary.op == BinaryOp::sub || binary.op == BinaryOp::mul) {
    form.add(ref_to(binary), 1);
    return form.shortened();
  }
  // Sums wrap, so a difference tells whether two are equal, but not which is less.
  const auto is_own = [&](const Ref<Expr>& side) { return facts_of(*side).type == type || constant_as(*side, *type); };
  if (binary.op < BinaryOp::eq || !is_own(binary.lhs) || !is_own(binary.rhs)) return nullptr;
  form.add(binary.lhs, 1);
  form.add(binary.rhs, ~std::uint64_t{0});
  const std::optional<Scalar> difference = form.constant();
  if (!difference || (difference->integer != 0 && binary.op != BinaryOp::eq && binary.op != BinaryOp::ne))
    return nullptr;
  return make_constant(apply(binary.op, *type, *difference, {}), DType::boolean);
}

void add_expression_rules(Rules& rules) {
  const Hole<Expr> x, y, c;
  const Hole<Binary> binary;
  const auto just = [](const Hole<Expr>& hole) { return [=](const Match& m) { return in_place_of_root(m, m[hole]); }; };
  const auto once = [=](const Match& m) { return is_pure(m[x]) ? in_place_of_root(m, m[x]) : nullptr; };
  const auto beside = [=](double neutral) {
    return [=](const Match& m) {
      const std::optional<DType> type = type_of_root(m);
      const std::optional<Scalar> value = type ? constant_as(*m[c], *type) : std::nullopt;
      const bool is_neutral = value && value->integer == converted(Scalar::of(neutral), DType::f64, *type).integer;
      return is_neutral ? in_place_of_root(m, m[x]) : nullptr;
    };
  };
  const auto pure_x = [=](const Match& m) { return is_pure(m[x]); };
  const Pattern yes = pattern<BoolConst>(true);
  const Pattern no = pattern<BoolConst>(false);

  rules.add("fold", x, [=](const Match& m) { return folded(*m[x]); });
  rules.add("gather", binary, [=](const Match& m) { return gathered(*m[binary]); });
  rules.add("times one", pattern<Mul>(x, c), beside(1));
  rules.add("over one", pattern<RealDiv>(x, c), beside(1));
  rules.add("floor over one", pattern<FloorDiv>(x, c), beside(1));
  rules.add("ceiling over one", pattern<CeilDiv>(x, c), beside(1));
  rules.add("truncation over one", pattern<RoundTowards0Div>(x, c), beside(1));
  rules.add("plus zero", pattern<Add>(x, c), beside(-0.0));  // To add +0.0 would turn -0.0 into that.
  rules.add("minus zero", pattern<Sub>(x, c), beside(0));
  rules.add("least of one", pattern<Min>(x, x), once);
  rules.add("greatest of one", pattern<Max>(x, x), once);
  rules.add("and itself", pattern<LAnd>(x, x), once);
  rules.add("or itself", pattern<LOr>(x, x), once);
  rules.add("and true", pattern<LAnd>(x, yes), x);
  rules.add("or false", pattern<LOr>(x, no), x);
  rules.add("and false", pattern<LAnd>(x, no), no, pure_x);
  rules.add("or true", pattern<LOr>(x, yes), yes, pure_x);
  rules.add("not not", pattern<LNot>(pattern<LNot>(x)), x);
  rules.add("select true", pattern<IfExpr>(yes, x), just(x));
  rules.add("select false", pattern<IfExpr>(no, anything, y), just(y));
  rules.add("select either", pattern<IfExpr>(c, x, x),
            [=](const Match& m) { return is_pure(m[c]) ? in_place_of_root(m, m[x]) : nullptr; });
  rules.add("needless cast", pattern<Cast>(x), [=](const Match& m) {
    return facts_of(*m[x]).type == type_of_root(m) && !constant_as(*m[x], DType::i64) ? m[x] : nullptr;
  });
}

bool is_untagged(const Stmt& stmt) { return tag_of(stmt).id.empty() && tag_of(stmt).labels.empty(); }

bool does_nothing(const Ref<Stmt>& stmt) { return !stmt || (stmt.as<StmtSeq>() && stmt.as<StmtSeq>()->stmts.empty()); }

/// No statement can change its value.
bool is_invariant(const Ref<Expr>& expr) {
  const auto stop = [](const Expr& part) {
    return as<Load>(part) || as<LoadAtVersion>(part) ? Walk::stop : Walk::proceed;
  };
  return is_pure(expr) && walk(expr, stop);
}

/// Makes one branch of each run that tests the same condition.
Array<Ref<Stmt>> with_branches_merged(const Array<Ref<Stmt>>& stmts) {
  Array<Ref<Stmt>> merged;
  for (std::size_t first = 0, end = 0; first < stmts.size(); first = end) {
    const auto* branch = stmts[first].as<If>();
    const auto joins = [&](const If* next) {
      return branch && next && is_untagged(*next) && structural_equal(branch->condition, next->condition);
    };
    for (end = first + 1; end < stmts.size() && joins(stmts[end].as<If>());) ++end;
    if (end == first + 1 || !is_invariant(branch->condition)) {
      for (std::size_t i = first; i < end; ++i) merged.push_back(stmts[i]);
      continue;
    }
    Array<Ref<Stmt>> sides[2];
    for (std::size_t i = first; i < end; ++i) {
      sides[0].push_back(stmts[i].as<If>()->then);
      if (stmts[i].as<If>()->otherwise) sides[1].push_back(stmts[i].as<If>()->otherwise);
    }
    merged.push_back(make<If>(branch->condition, block(sides[0]), block(sides[1]), branch->tag));
  }
  return merged;
}

Ref<Stmt> tidied(const StmtSeq& sequence) {
  constexpr std::size_t longest_spliced = 256;  // Or a deep nest of sequences would be copied at each level.
  Array<Ref<Stmt>> stmts;
  for (const Ref<Stmt>& stmt : sequence.stmts) {
    const auto* inner = stmt.as<StmtSeq>();
    const bool is_spliced = inner && is_untagged(*inner) && inner->stmts.size() <= longest_spliced;
    for (const Ref<Stmt>& part : is_spliced ? std::span(inner->stmts) : std::span(&stmt, 1)) stmts.push_back(part);
  }
  stmts = with_branches_merged(stmts);
  if (stmts.size() == 1 && is_untagged(sequence)) return stmts[0];
  return stmts == sequence.stmts ? nullptr : make<StmtSeq>(stmts, sequence.tag);
}

void add_statement_rules(Rules& rules) {
  const Hole<Expr> c;
  const Hole<Stmt> s;
  const Hole<If> branch, inner;
  const Hole<For> loop;
  const Hole<StmtSeq> sequence;
  const Ref<Stmt> nothing = block({});
  const auto pure_c = [=](const Match& m) { return is_pure(m[c]); };

  rules.add("if true", pattern<If>(pattern<BoolConst>(true), s), s);
  rules.add("if false", branch.as(pattern<If>(pattern<BoolConst>(false))),
            [=](const Match& m) { return m[branch]->otherwise ? m[branch]->otherwise : nothing; });
  rules.add("assert true", pattern<Assert>(pattern<BoolConst>(true), s), s);
  rules.add("equal branches", pattern<If>(c, s, s), s, pure_c);
  rules.add("empty branches", branch.as(pattern<If>(c)), [=](const Match& m) -> Ref<Stmt> {
    const Ref<If> old = m[branch];
    if (!does_nothing(old->otherwise)) return nullptr;
    if (does_nothing(old->then) && pure_c(m)) return block({});
    return old->otherwise ? make<If>(old->condition, old->then, nullptr, old->tag) : nullptr;
  });
  rules.add("known to hold", branch.as(pattern<If>(c, inner.as(pattern<If>(c)))), [=](const Match& m) {
    return pure_c(m) ? modified(*m[branch], [&](If& copy) { copy.then = m[inner]->then; }) : nullptr;
  });
  rules.add("known to fail", branch.as(pattern<If>(c, anything, inner.as(pattern<If>(c)))), [=](const Match& m) {
    return pure_c(m) ? modified(*m[branch], [&](If& copy) { copy.otherwise = m[inner]->otherwise; }) : nullptr;
  });
  rules.add("idle loop", loop.as(pattern<For>()), [=](const Match& m) {
    const Ref<For> old = m[loop];
    const std::optional<Trips> trips = trips_of(*old->begin, *old->end, *old->step);
    const bool is_idle = does_nothing(old->body) && is_pure(old->begin) && is_pure(old->end) && is_pure(old->step);
    return is_idle || (trips && trips->count == 0) ? nothing : nullptr;
  });
  rules.add("tidy", sequence.as(pattern<StmtSeq>()), [=](const Match& m) { return tidied(*m[sequence]); });
}

/// Threads may race to make them. A guarded static would hang a child that is forked meanwhile.
const Rules& simplifications() {
  static constinit std::atomic<const Rules*> shared = nullptr;
  if (const Rules* rules = shared) return *rules;
  auto rules = std::make_unique<Rules>();
  add_expression_rules(*rules);
  add_statement_rules(*rules);
  const Rules* first = nullptr;
  return shared.compare_exchange_strong(first, rules.get()) ? *rules.release() : *first;
}

}  // namespace

Ref<Kernel> simplify(const Ref<Kernel>& kernel) { return simplifications().apply(kernel); }

Ref<Stmt> simplify(const Ref<Stmt>& stmt) { return simplifications().apply(stmt); }

Ref<Expr> simplify(const Ref<Expr>& expr) { return simplifications().apply(expr); }

}  // namespace congru::loops
