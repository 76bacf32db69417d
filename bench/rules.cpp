// Many rules over a random tree of 10^5 nodes, of which few fire; and one that erases from a block of that size.
#include <congru/passes.hpp>
#include <random>

#include "race.hpp"

namespace bench {
namespace {

using namespace congru;

struct Expr : Node {};
struct Num : Expr {
  std::int64_t value;
  CONGRU_NODE("bench.Num", value);
};
struct Op : Expr {
  int code;
  Ref<Expr> lhs, rhs;
  CONGRU_NODE("bench.Op", code, commutative(lhs, rhs));
  [[nodiscard]] bool congru_commutes() const { return code % 2 == 0; }
};

struct Var : Expr {
  CONGRU_VARIABLE("bench.Var");
};
struct Binding : Node {
  Ref<Var> var;
  Ref<Expr> value;
  CONGRU_NODE("bench.Binding", assigned(value), defines(var));
};
struct Block : Expr {
  Array<Ref<Binding>> bindings;
  Ref<Expr> result;
  CONGRU_NODE("bench.Block", scope(bindings, result));
};

constexpr int codes = 20;
constexpr int leaves = 50'000;

Ref<Expr> tree(int size, std::mt19937& random) {
  if (size == 1) return make<Num>(static_cast<std::int64_t>(random() % 1000));
  const int left = std::uniform_int_distribution(1, size - 1)(random);
  Ref<Expr> lhs = tree(left, random);
  return make<Op>(static_cast<int>(random() % codes), std::move(lhs), tree(size - left, random));
}

/// Each operator has rules. They ask for a constant beside it, or for two more operators below it.
Rules rules_for(int count) {
  const Hole<Expr> x, y;
  Rules rules;
  for (int i = 0; i < count; ++i) {
    const Pattern inner = pattern<Op>(i / 7 % codes, pattern<Op>(i / 3 % codes, y), pattern<Num>(i));
    rules.add(std::to_string(i), pattern<Op>(i % codes, x, i % 3 == 0 ? inner : pattern<Num>(i)), x);
  }
  return rules;
}

/// One binding in ten is dead.
Ref<Block> block(int size) {
  Ref<Var> last = make<Var>();
  Array<Ref<Binding>> bindings;
  for (int i = 0; i < size; ++i) {
    bindings.push_back(make<Binding>(make<Var>(), make<Op>(1, last, make<Num>(i))));
    if (i % 10 != 0) last = bindings.back()->var;
  }
  return make<Block>(bindings, last);
}

void erase() {
  const Ref<Block> term = block(2 * leaves);
  const Rest<Binding> before, after;
  const Hole<Expr> result;
  const Rules dead = Rules().add("dead", pattern<Block>(elements(before, pattern<Binding>(), after), result),
                                 pattern<Block>(elements(before, after), result));
  const auto by_mutate = [&] {
    const auto is_live = [uses = Uses(term)](const Ref<Binding>& binding) { return uses.count(binding->var) != 0; };
    return mutate(term, [&](const Block& old, Cursor& /*cursor*/) {
      return make<Block>(Array<Ref<Binding>>(old.bindings | std::views::filter(std::cref(is_live))), old.result);
    });
  };
  require(structural_equal(dead.apply(term), by_mutate()));
  const auto timed = [&](const auto& pass) { return per(nanoseconds([&] { keep(pass().get()); }), 2 * leaves); };
  race(
      {"erase dead bindings"}, [&] { return timed([&] { return dead.apply(term); }); },
      {{"`Uses` and `mutate`", [&] { return timed(by_mutate); }}}, 7);
}

/// What `apply` costs before it comes to a node must not grow with the rules.
void small() {
  const Ref<Expr> term = make<Op>(1, make<Op>(2, make<Num>(1001), make<Num>(1002)), make<Num>(1003));
  const auto with = [&](const Rules& rules) {
    constexpr int calls = 10'000;
    return per(nanoseconds([&] {
                 for (int i = 0; i < calls; ++i) keep(rules.apply(term).get());
               }),
               5 * calls);
  };
  const Rules one = rules_for(1);
  const Rules many = rules_for(200);
  race({"200 rules, on five nodes"}, [&] { return with(many); }, {{"1 rule", [&] { return with(one); }}}, 21);
}

void run() {
  std::mt19937 random(1);
  const Ref<Expr> term = tree(leaves, random);
  const auto timed = [&](const auto& pass) { return per(nanoseconds([&] { keep(pass().get()); }), 2 * leaves); };
  const auto idle = [&] {
    return timed([&] { return rewrite(term, [](const Op& op) { return keep(&op), Ref<Expr>(); }); });
  };
  const Rules few = rules_for(30);
  const Rules many = rules_for(300);
  require(few.apply(term) != term);
  const auto with_few = [&] { return timed([&] { return few.apply(term); }); };
  race({"30 rules"}, with_few, {{"an idle rewrite", idle}}, 21);
  race({"300 rules"}, [&] { return timed([&] { return many.apply(term); }); }, {{"30 rules", with_few}}, 21);
  small();
  erase();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run();
}
