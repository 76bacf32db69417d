// The limit: recursive code for this language alone, with Boost's tables.
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "language.hpp"

namespace bench {
namespace {

constexpr const char* side = "by hand";

template <class T>
const congru::NodeType* const type = &congru::node_type<T>();

template <class T>
const T* exactly(const Expr* expr) {
  return &type_of(*expr) == type<T> ? static_cast<const T*>(expr) : nullptr;
}

bool is_shared(const Expr* expr) { return congru::detail::header(*expr).count.is_shared(); }

template <class Value>
using ByNode = boost::unordered_flat_map<const Expr*, Value>;

struct Walker {
  void operator()(const Expr* expr) {
    if (const auto* num = exactly<Num>(expr)) return keep(num->value);
    if (exactly<Var>(expr) || (is_shared(expr) && !seen.insert(expr).second)) return;
    if (const auto* call = exactly<Call>(expr)) {
      for (const Ref<Expr>& operand : call->operands) (*this)(operand.get());
      return;
    }
    (*this)(exactly<Let>(expr)->value.get());
    (*this)(exactly<Let>(expr)->body.get());
  }
  boost::unordered_flat_set<const Expr*> seen;
};

/// Null means unchanged.
template <class Leaf>
struct Rewriter {
  Ref<Expr> operator()(const Expr* expr) {
    const auto* call = exactly<Call>(expr);
    const auto* let = exactly<Let>(expr);
    if (!call && !let) return leaf(expr);
    const bool remember = is_shared(expr);
    if (const auto known = remember ? memo.find(expr) : memo.end(); known != memo.end()) return known->second;
    Ref<Expr> result = call ? rewrite(*call) : rewrite(*let);
    if (remember) memo.emplace(expr, result);
    return result;
  }
  Ref<Expr> rewrite(const Call& call) {
    Array<Ref<Expr>> operands;  // Empty until one changes.
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      Ref<Expr> changed = (*this)(call.operands[i].get());
      if (!changed && operands.empty()) continue;
      operands.reserve(call.operands.size());
      while (operands.size() < i) operands.push_back(call.operands[operands.size()]);
      if (!changed) changed = call.operands[i];
      operands.push_back(std::move(changed));
    }
    return operands.empty() ? nullptr : make<Call>(call.op, std::move(operands), call.attributes, call.span);
  }
  Ref<Expr> rewrite(const Let& let) {
    Ref<Expr> value = (*this)(let.value.get());
    Ref<Expr> body = (*this)(let.body.get());
    if (!value && !body) return nullptr;
    if (!value) value = let.value;
    if (!body) body = let.body;
    return make<Let>(std::move(value), let.var, std::move(body));
  }
  Leaf leaf;
  ByNode<Ref<Expr>> memo = {};
};

template <class Leaf>
Ref<Expr> rewritten(const Ref<Expr>& term, const Leaf& leaf) {
  return Rewriter<Leaf>{leaf}(term.get());
}

struct Comparer {
  bool operator()(const Expr* a, const Expr* b) {
    if (&type_of(*a) != &type_of(*b)) return false;
    if (const auto* num = exactly<Num>(a)) return num->value == exactly<Num>(b)->value;
    if (exactly<Var>(a)) {
      const auto bound = partners.find(a);
      return b == (bound == partners.end() ? a : bound->second);
    }
    if (const auto* call = exactly<Call>(a)) {
      if (is_shared(a) && !partners.emplace(a, b).second) return true;
      const auto& other = static_cast<const Call&>(*b);
      const auto same = [&](const Ref<Expr>& x, const Ref<Expr>& y) { return (*this)(x.get(), y.get()); };
      return call->op == other.op && call->attributes == other.attributes &&
             std::equal(call->operands.begin(), call->operands.end(), other.operands.begin(), other.operands.end(),
                        same);
    }
    const auto& left = static_cast<const Let&>(*a);
    const auto& right = static_cast<const Let&>(*b);
    if (!(*this)(left.value.get(), right.value.get())) return false;
    if (left.var->type->bits != right.var->type->bits || left.var->type->shape != right.var->type->shape) return false;
    partners[left.var.get()] = right.var.get();
    const bool same = (*this)(left.body.get(), right.body.get());
    partners.erase(left.var.get());
    return same;
  }
  ByNode<const Expr*> partners;
};

struct FreeVariables {
  void operator()(const Expr* expr) {
    if (exactly<Var>(expr)) {
      if (seen.insert(expr).second) found.push_back(expr);
    } else if (const auto* call = exactly<Call>(expr)) {
      if (is_shared(expr) && !seen.insert(expr).second) return;
      for (const Ref<Expr>& operand : call->operands) (*this)(operand.get());
    } else if (const auto* let = exactly<Let>(expr)) {
      (*this)(let->value.get());
      seen.insert(let->var.get());
      (*this)(let->body.get());
      seen.erase(let->var.get());
    }
  }
  boost::unordered_flat_set<const Expr*> seen;
  std::vector<const Expr*> found;
};

template <class Pass>
Pass after(const Ref<Expr>& term) {
  Pass pass;
  pass(term.get());
  return pass;
}

}  // namespace

void enter_by_hand(Contest& contest, Input input) {
  const auto t = std::make_shared<const Terms>(input);
  const auto enter = [&](const char* work, const auto& job) { contest.enter(work, side, job); };
  const auto substituted = [=] {
    return rewritten(t->a, [&](const Expr* leaf) { return leaf == t->x.get() ? t->five : nullptr; });
  };
  require(structural_equal(substituted(), substitute(t->a, {{t->x, t->five}})) && Comparer()(t->a.get(), t->b.get()));

  enter("walk", [=] { return after<Walker>(t->a); });
  enter("rewrite, no change",
        [=] { return rewritten(t->a, [](const Expr* leaf) { return keep(leaf), Ref<Expr>(); }); });
  enter("rewrite every leaf", [=] {
    return rewritten(
        t->a, [](const Expr* leaf) { return exactly<Num>(leaf) ? Ours::num(exactly<Num>(leaf)->value + 1) : nullptr; });
  });
  enter("substitute", substituted);
  enter("structural_equal", [=] { return Comparer()(t->a.get(), t->b.get()); });
  enter("diff of one leaf", [=] { return Comparer()(t->a.get(), t->other.get()); });
  enter("free_variables", [=] { return after<FreeVariables>(t->a); });
}

void enter_calls_by_hand(Contest& contest) {
  const auto a = tiny_terms<Ours>();
  const auto b = tiny_terms<Ours>();
  contest.enter_calls("structural_equal of 1 to 5 nodes", side, 1000,
                      [=](std::size_t i) { return Comparer()(a[i].get(), b[i].get()); });
  const auto is_conv = [](const Call* call) { return call && call->op == "conv" && call->operands.size() == 2; };
  contest.enter_calls("match of two calls and a number", side, 500, [=](std::size_t i) {
    const auto* call = exactly<Call>(a[i].get());
    if (!is_conv(call) || !is_conv(exactly<Call>(call->operands[0].get()))) return false;
    const auto* num = exactly<Num>(call->operands[1].get());
    return num && num->value == 1;
  });
}

}  // namespace bench
