// The limit: recursive code for these four nodes alone, with Boost's tables.
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <charconv>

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
    if (const auto* sub = exactly<Sub>(expr)) return (*this)(sub->lhs.get()), (*this)(sub->rhs.get());
    (*this)(exactly<Let>(expr)->value.get());
    (*this)(exactly<Let>(expr)->body.get());
  }
  boost::unordered_flat_set<const Expr*> seen;
};

/// Null means unchanged.
template <class Leaf>
struct Rewriter {
  Ref<Expr> operator()(const Expr* expr) {
    const auto* sub = exactly<Sub>(expr);
    const auto* let = exactly<Let>(expr);
    if (!sub && !let) return leaf(expr);
    const bool remember = is_shared(expr);
    if (const auto known = remember ? memo.find(expr) : memo.end(); known != memo.end()) return known->second;
    const Ref<Expr>& first = sub ? sub->lhs : let->value;
    const Ref<Expr>& second = sub ? sub->rhs : let->body;
    Ref<Expr> a = (*this)(first.get());
    Ref<Expr> b = (*this)(second.get());
    Ref<Expr> result;
    if (a || b) {
      if (!a) a = first;
      if (!b) b = second;
      result = sub ? Ours::sub(std::move(a), std::move(b)) : Ours::let(std::move(a), let->var, std::move(b));
    }
    if (remember) memo.emplace(expr, result);
    return result;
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
    if (const auto* sub = exactly<Sub>(a)) {
      if (is_shared(a) && !partners.emplace(a, b).second) return true;
      return (*this)(sub->lhs.get(), exactly<Sub>(b)->lhs.get()) && (*this)(sub->rhs.get(), exactly<Sub>(b)->rhs.get());
    }
    const auto& left = static_cast<const Let&>(*a);
    const auto& right = static_cast<const Let&>(*b);
    if (!(*this)(left.value.get(), right.value.get())) return false;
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
    } else if (const auto* sub = exactly<Sub>(expr)) {
      if (!is_shared(expr) || seen.insert(expr).second) (*this)(sub->lhs.get()), (*this)(sub->rhs.get());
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

struct Printer {
  void operator()(const Expr* expr) {
    if (is_shared(expr)) {
      const auto [entry, is_new] = numbers.emplace(expr, numbers.size());
      write("%", entry->second);
      if (!is_new) return;
      text += '=';
    }
    if (const auto* num = exactly<Num>(expr)) write("bench.Num(value=", num->value);
    if (const auto* var = exactly<Var>(expr)) write("bench.Var(id=", var->id);
    if (const auto* sub = exactly<Sub>(expr)) write("bench.Sub(lhs=", sub->lhs), write(", rhs=", sub->rhs);
    if (const auto* let = exactly<Let>(expr))
      write("bench.Let(value=", let->value), write(", var=", let->var), write(", body=", let->body);
    text += ')';
  }
  template <class T>
  void write(std::string_view before, const Ref<T>& child) {
    text += before;
    (*this)(child.get());
  }
  void write(std::string_view before, std::int64_t number) {
    char digits[24];
    text += before;
    text.append(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }
  std::string text;
  ByNode<std::int64_t> numbers;
};

/// Finds each node's first twin. It rebuilds nothing, holds nothing, and does not rename bound variables.
struct HashConser {
  const Expr* operator()(const Expr* expr) {
    if (const auto* num = exactly<Num>(expr)) return twin(expr, 0, static_cast<std::uintptr_t>(num->value));
    if (exactly<Var>(expr)) return expr;
    const bool remember = is_shared(expr);
    if (const auto known = remember ? memo.find(expr) : memo.end(); known != memo.end()) return known->second;
    const auto* sub = exactly<Sub>(expr);
    const Expr* first = (*this)(sub ? sub->lhs.get() : exactly<Let>(expr)->value.get());
    const Expr* second = (*this)(sub ? sub->rhs.get() : exactly<Let>(expr)->body.get());
    const Expr* result = twin(expr, reinterpret_cast<std::uintptr_t>(first), reinterpret_cast<std::uintptr_t>(second));
    if (remember) memo.emplace(expr, result);
    return result;
  }
  const Expr* twin(const Expr* expr, std::uintptr_t first, std::uintptr_t second) {
    return table.try_emplace({first, second}, expr).first->second;
  }
  boost::unordered_flat_map<std::pair<std::uintptr_t, std::uintptr_t>, const Expr*> table;
  ByNode<const Expr*> memo;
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
  enter("to_string", [=] { return after<Printer>(t->a); });
  for (const char* work : {"merge_equal", "TermNumbering", "intern, new"})
    enter(work, [=] { return after<HashConser>(t->a); });
  if (input.shape == Shape::lets) return;
  enter("intern, present", [t, conser = std::make_shared<HashConser>(after<HashConser>(t->a))] {
    conser->memo.clear();
    return (*conser)(t->b.get());
  });
}

void enter_calls_by_hand(Contest& contest) {
  const auto a = tiny_terms<Ours>();
  const auto b = tiny_terms<Ours>();
  contest.enter_calls("structural_equal of 1 to 5 nodes", side, 1000,
                      [=](std::size_t i) { return Comparer()(a[i].get(), b[i].get()); });
  contest.enter_calls("match of (a - b) - 1", side, 500, [=](std::size_t i) {
    const auto* sub = exactly<Sub>(a[i].get());
    const auto* num = sub && exactly<Sub>(sub->lhs.get()) ? exactly<Num>(sub->rhs.get()) : nullptr;
    return num && num->value == 1;
  });
}

}  // namespace bench
