// Definitions that stand in a sequence, and what the algorithms make of long ones.
#include <set>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Sequence, ADefinitionBindsToTheEndOfTheNearestScope) {
  const auto x = var("x");
  const auto y = var("y");
  const auto nested = [](const Ref<Var>& v, const E& result) {
    return block({{{}, seq({seq({def(v, num(1))})})}}, result);
  };
  EXPECT_TRUE(structural_equal(nested(x, x), nested(y, y)));
  EXPECT_FALSE(structural_equal(nested(x, x), nested(y, x)));
  EXPECT_THAT(free_variables(seq({nested(x, x), y})), ElementsAre(y));
  EXPECT_THAT(free_variables(block({{{}, nested(x, x)}}, x)), ElementsAre(x));
  EXPECT_THAT(free_variables(block({{{x}, x}}, x)), ElementsAre(x));
}

TEST(Sequence, OutsideAnyScopeADefinitionIsAUse) {
  const auto x = var("x");
  const E a = def(x, num(1));
  const E b = def(var("y"), num(1));
  EXPECT_FALSE(structural_equal(a, b));
  EXPECT_THAT(free_variables(a), ElementsAre(x));
  const E both = merge_equal(block({{{}, a}, {{}, b}}, x));
  EXPECT_THAT(free_variables(both), testing::IsEmpty());
  EXPECT_ERROR(substitute(a, {{x, num(2)}}), "test.Def.var");
}

struct DefinesInItsType : Node {
  E type;
  CONGRU_VARIABLE("test.DefinesInItsType", type);
};
struct BindsInANumber : Node {
  Ref<Var> variable;
  int number = 0;
  CONGRU_NODE("test.BindsInANumber", binds(variable, number));
};

TEST(Sequence, RefusesWhatHasNoMeaning) {
  const E definition = def(var("x"), num(1));
  EXPECT_ERROR(block({}, bag({definition})), "the scope at field 'bindings' has a definition in a commutative operand");
  EXPECT_ERROR(make<DefinesInItsType>(definition), "cannot define another");
  EXPECT_ERROR(make<BindsInANumber>(), "for a sequence write defines()");
}

TEST(Sequence, SubstitutionRenamesADefinitionThatWouldCapture) {
  const auto x = var("x");
  const auto y = var("y");
  const auto z = var("z");
  EXPECT_TRUE(structural_equal(substitute(block({{{}, def(x, num(1))}}, sub(x, y)), {{y, x}}),
                               block({{{}, def(z, num(1))}}, sub(z, x))));
}

TEST(Sequence, AWildcardHidesWhatItsMatchDefines) {
  const auto x = var("x");
  const auto y = var("y");
  const E pattern = block({{{}, make<Hole>()}}, x);
  EXPECT_TRUE(match(pattern, block({{{}, def(y, num(1))}}, x)));
  EXPECT_FALSE(match(pattern, block({{{}, def(x, num(1))}}, x)));
}

TEST(Sequence, ParametersIntroduceTheVariablesOfTheirTypes) {
  const auto n = var("n");
  const auto m = var("m");
  const auto x = make<Var>("x", seq({n, m}));
  const Array params{x, make<Var>("y", seq({x, n}))};
  EXPECT_THAT(introduced_variables<Var>(params), ElementsAre(n, m));
  EXPECT_THAT(introduced_variables(params, {n}), ElementsAre(m));
}

enum class Form : std::uint8_t { nest, list, nodes };

/// `v[i] = op(v[i - 1], v[i / 2])`. More bindings go in before those in `inserted`, and the one at `changed` has
/// another op.
E chain(Form form, int length, int kinds, const std::multiset<int>& inserted = {}, int changed = -1) {
  Array<Ref<Var>> v{var("in")};
  Array<Binding> bindings;
  for (int i = 1; i < length; ++i) {
    Ref<Var> last = v.back();
    for (std::size_t n = inserted.count(i); n != 0; --n) {
      const E value = sub(last, num(-1));
      bindings.push_back({{last = var("new")}, value});
    }
    v.push_back(var("v"));
    bindings.push_back(
        {{v.back()}, seq({num(i == changed ? -2 : i % kinds), last, v[static_cast<std::size_t>(i / 2)]})});
  }
  if (form == Form::list) return fn({v[0]}, block(bindings, v.back()));
  if (form == Form::nodes) {
    const auto as_node = [](const Binding& one) { return def(one.results[0], one.value); };
    return fn({v[0]}, block({}, seq(concat(transform(bindings, as_node), Array<E>{v.back()}))));
  }
  E body = v.back();
  for (; !bindings.empty(); bindings.pop_back())
    body = make<Let>(bindings.back().results[0], bindings.back().value, body);
  return fn({v[0]}, body);
}

TEST(Sequence, DiffReportsEachEditOnceAndItsUse) {
  Random random(1);
  for (const Form form : {Form::nest, Form::list, Form::nodes}) {
    for (int round = 0; round < 30; ++round) {
      const int kinds = random.pick(std::array{1, 7, 1000});
      std::multiset<int> inserted;
      for (int count = 1 + random.below(3); count != 0; --count) inserted.insert(1 + 10 * random.below(10));
      for (int count = random.one_in(4) ? 20 : 0; count != 0; --count) inserted.insert(99);
      const std::size_t places = std::set(inserted.begin(), inserted.end()).size();
      const E plain = chain(form, 100, kinds);
      const E edited = chain(form, 100, kinds, inserted, 55);
      EXPECT_EQ(diff(plain, edited).size(), inserted.size() + places + 1) << round;
      EXPECT_EQ(diff(edited, plain).size(), inserted.size() + places + 1) << round;
    }
  }
  EXPECT_THAT(diff_lines(chain(Form::list, 4, 7), chain(Form::list, 4, 7, {2})),
              ElementsAre(HasSubstr("body.bindings[1]: added (value=test.Sub("),
                          HasSubstr("body.bindings[1].value.items[1]: ")));
}

TEST(Sequence, DiffPassesOverANestAroundAnEqualTerm) {
  EXPECT_THAT(diff_lines(num(1), make<Let>(var("x"), num(2), num(1))),
              ElementsAre(testing::StartsWith("added test.Let(")));
  EXPECT_THAT(diff_lines(num(1), make<Let>(var("x"), num(2), num(3))), ElementsAre(HasSubstr(" -> test.Let(")));
}

TEST(Spine, EveryOrderOfANestHasItsOwnHash) {
  for (const int padding : {0, 30}) {
    std::set<std::uint64_t> hashes;
    std::array<std::size_t, 6> order{0, 1, 2, 3, 4, 5};
    do {
      const auto v = transform(Array<std::size_t>(order), [](std::size_t) { return var("i"); });
      E term = bag({sub(v[order[0]], v[order[1]]), sub(v[order[2]], v[order[3]]), sub(v[order[4]], v[order[5]])});
      for (int i = 0; i < padding; ++i) term = fn({var("unused")}, term);
      for (const Ref<Var>& variable : v) term = fn({variable}, term);
      hashes.insert(structural_hash(term));
    } while (std::ranges::next_permutation(order).found);
    EXPECT_EQ(hashes.size(), 720U / 6);  // The three differences may come in any order.
  }
}

TEST(Spine, ThreadsMayHashTheSamePartsAtOnce) {
  const std::uint64_t expected = structural_hash(chain(Form::nest, 300, 7));
  const E term = chain(Form::nest, 300, 7);
  on_threads(4, [&](int thread) {
    Random random(static_cast<std::uint64_t>(thread));
    walk_after(term, [&](const Let& let) { EXPECT_TRUE(random.one_in(2) || structural_hash(ref_to(let)) != 0); });
    EXPECT_EQ(structural_hash(term), expected);
  });
}

// Each would take minutes if it were quadratic.
TEST(Spine, LongChainsAreNotQuadratic) {
  const int length = great_depth / 20;
  const E a = chain(Form::nest, length, 7);
  const E b = chain(Form::nest, length, 7);
  StructuralSet<E> suffixes;
  walk_after(a, [&](const Let& let) { suffixes.insert(ref_to(let)); });
  EXPECT_EQ(std::ssize(suffixes), length - 1);
  TermNumbering numbering;
  walk(std::pair(a, b),
       [&](const Expr& part) { EXPECT_EQ(type_of(*numbering.term(numbering.number(part))).name, type_of(part).name); });
  EXPECT_EQ(numbering.number(a), numbering.number(b));
  EXPECT_EQ(diff(a, chain(Form::nest, length, 7, {length - 1})).size(), 2U);
}

/// A bag of the edges of some cycles, with new variables.
E cycles(const std::vector<std::size_t>& lengths, Random& random) {
  std::vector<E> edges;
  for (const std::size_t length : lengths) {
    std::vector<E> v(length);
    for (E& variable : v) variable = var("v");
    for (std::size_t i = 0; i < length; ++i) edges.push_back(add(v[i], v[(i + 1) % length]));
  }
  std::ranges::shuffle(edges, random.engine());
  return bag(Array<E>(edges));
}

TEST(Renaming, SearchesWhereEveryVariableLooksAlike) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    EXPECT_TRUE(find_renaming(cycles({3, 3, 6}, random), cycles({6, 3, 3}, random)));
    EXPECT_FALSE(find_renaming(cycles({3, 3}, random), cycles({6}, random)));
  }
  EXPECT_TRUE(find_renaming(cycles({5000}, random), cycles({5000}, random)));
}

TEST(Renaming, IsOneToOneAndKeepsTypes) {
  const auto x = var("x");
  const auto y = var("y");
  const auto typed = [](const E& type) { return make<Var>("t", type); };
  EXPECT_FALSE(find_renaming(sub(x, y), sub(x, x)));
  EXPECT_THAT(find_renaming(sub(add(x, y), x), sub(add(x, y), y)).value_or(Array<VariablePair>()),
              ElementsAre(VariablePair(x, y), VariablePair(y, x)));
  EXPECT_TRUE(find_renaming(seq({add(typed(x), typed(y)), x}), seq({add(typed(x), typed(y)), y})));
  EXPECT_FALSE(find_renaming(sub(typed(x), x), sub(typed(x), y)));
}

TEST(Renaming, AVariablesTypeIsReadWhereItIsDefined) {
  const auto n = var("n");
  const auto t = make<Var>("t", seq({n}));
  EXPECT_TRUE(find_renaming(fn({n}, t), fn({var("m")}, t)));
  EXPECT_TRUE(find_renaming(fn({n}, t), load<Expr>(save(fn({n}, t)))));
  const auto tall = [&](const Ref<Var>& inner) {
    E term = fn({inner}, t);
    for (int i = 0; i < 20; ++i) term = fn({var("unused")}, term);
    return fn({n, t}, term);
  };
  TermNumbering numbering;
  EXPECT_EQ(numbering.number(tall(n)), numbering.number(tall(var("m"))));
}

TEST(Sequence, AChangedTypeIsNotReportedAgainAtEachUse) {
  const auto twice = [](const Ref<Var>& x) { return fn({x}, sub(x, x)); };
  EXPECT_THAT(diff_lines(twice(make<Var>("x", num(1))), twice(make<Var>("x", num(2)))),
              ElementsAre("params[0].type.value: 1.0 -> 2.0"));
}

}  // namespace
}  // namespace test
