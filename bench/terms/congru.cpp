#include <congru/passes.hpp>

#include "language.hpp"

namespace bench {

using namespace congru;

namespace {

struct Any : Expr {
  CONGRU_WILDCARD("bench.Any");
};

constexpr const char* side = "congru";

}  // namespace

std::size_t enter_congru(Contest& contest, Input input) {
  const auto t = std::make_shared<const Terms>(input);
  const auto enter = [&](const char* work, const auto& job) { contest.enter(work, side, job); };
  const auto fresh = [=] { return build<Ours>(input, t->x); };
  require(structural_equal(t->a, t->b) && diff(t->a, t->other).size() == 1 && free_variables(t->a).size() == 1);

  contest.enter_make_and_free(side, fresh);
  enter("make, hash and free", [=] { return structural_hash(fresh()); });
  enter("walk", [=] { return walk(t->a, [](const Num& num) { keep(num.value); }); });
  enter("rewrite, no change", [=] { return rewrite(t->a, [](const Num& num) { return keep(&num), Ref<Expr>(); }); });
  enter("rewrite every leaf", [=] { return rewrite(t->a, [](const Num& num) { return Ours::num(num.value + 1); }); });
  enter("mutate, no change", [=] { return mutate(t->a, [](const Num& num) { keep(&num); }); });
  enter("the same with a Cursor", [=] { return mutate(t->a, [](const Num& num, Cursor& /*cursor*/) { keep(&num); }); });
  enter("substitute", [=] { return substitute(t->a, {{t->x, t->five}}); });
  enter("structural_equal", [=] { return structural_equal(t->a, t->b); });
  enter("diff of one leaf", [=] { return diff(t->a, t->other); });
  enter("free_variables", [=] { return free_variables(t->a); });
  enter("Uses", [=] { return Uses(t->a).count(t->x); });
  if (input.shape == Shape::lets) enter("freshen", [=] { return freshen(t->a); });
  enter("find_renaming", [=] { return find_renaming(t->a, t->b); });
  enter("merge_equal", [=] { return merge_equal(t->a); });
  enter("TermNumbering", [=] { return TermNumbering().number(t->a); });
  contest.enter_measure("intern, new", side, [&contest, fresh] {
    std::vector<Context> contexts(contest.repeats);
    std::vector<Ref<Expr>> terms(contest.repeats);
    std::ranges::generate(terms, fresh);
    return nanoseconds([&] {
      for (std::size_t i = 0; i < terms.size(); ++i) keep(contexts[i].intern(terms[i]).get());
    });
  });
  if (input.shape != Shape::lets) {  // Those of a copy have other variables.
    const auto context = std::make_shared<Context>();
    context->pin(fresh());
    enter("intern, present", [=] { return context->intern(t->b); });
  }
  enter("fingerprint", [=] { return fingerprint(t->a, {t->x}); });
  enter("to_string", [=] { return to_string(t->a); });
  enter("to_dot", [=] { return to_dot(t->a); });
  enter("save", [=] { return save(t->a); });
  enter("load", [saved = save(t->a)] { return load<Expr>(saved); });

  std::size_t nodes = 0;
  walk(t->a, [&](const Expr& /*expr*/) { ++nodes; });
  return nodes;
}

void enter_congru_calls(Contest& contest) {
  const auto a = tiny_terms<Ours>();
  const auto b = tiny_terms<Ours>();
  const auto enter = [&](const char* work, std::size_t expected, const auto& test) {
    contest.enter_calls(work, side, expected, test);
  };
  enter("as, of a leaf type", 750, [=](std::size_t i) { return a[i].as<Call>(); });
  enter("as, of a base", 1000, [=](std::size_t i) { return a[i].as<Expr>(); });
  enter("hash again", 1000, [=](std::size_t i) { return structural_hash(a[i]) != 0; });
  enter("structural_equal of 1 to 5 nodes", 1000, [=](std::size_t i) { return structural_equal(a[i], b[i]); });
  enter("structural_equal, unequal", 0, [=](std::size_t i) { return structural_equal(a[i], b[999 - i]); });
  enter("StructuralSet hit", 1000,
        [b, set = StructuralSet<Ref<Expr>>(a)](std::size_t i) { return set.contains(b[i]); });
  const Ref<Expr> wildcards = Ours::call(Ours::call(make<Any>(), make<Any>()), Ours::num(1));
  const auto call = [](const Pattern& first, const Pattern& second) {
    return pattern<Call>("conv", elements(first, second));
  };
  const Pattern shape = call(call(Hole<Expr>(), Hole<Expr>()), pattern<Num>(1));
  const Ref<Expr> leaf = Ours::num(3);
  enter("match of two calls and a number", 500, [=](std::size_t i) { return match(shape, a[i]); });
  enter("match, where the root differs", 0, [=](std::size_t /*i*/) { return keep(&leaf), match(shape, leaf); });
  enter("match of a term with wildcards", 500, [=](std::size_t i) { return match(wildcards, a[i]); });
}

}  // namespace bench
