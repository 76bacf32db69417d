// Many rules over a random tree of 10^5 nodes, of which few fire.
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
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run();
}
