// Scopes whose definitions are visible before them too. The property tests hold them against a reference.
#include <congru/reflect.hpp>
#include <congru/structure/pattern.hpp>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// `a = b - 1; b = a - 2`, and then the one at that index.
E cycle(const Ref<Var>& a, const Ref<Var>& b, std::size_t result = 0) {
  return rec({{{a}, sub(b, num(1))}, {{}, def(b, sub(a, num(2)))}}, std::array{a, b}[result]);
}

TEST(RecursiveScope, AUseMayComeBeforeItsDefinition) {
  const auto x = var("x");
  const auto y = var("y");
  EXPECT_THAT(free_variables(cycle(x, y)), IsEmpty());
  EXPECT_TRUE(structural_equal(cycle(x, y), cycle(y, x)));
  EXPECT_FALSE(structural_equal(cycle(x, y), cycle(x, y, 1)));
  EXPECT_TRUE(structural_equal(load<Expr>(save(cycle(x, y))), cycle(x, y)));
  EXPECT_THAT(free_variables(rec({{{}, block({{{x}, x}}, y)}}, x)), ElementsAre(x, y));
}

TEST(RecursiveScope, AVariablesOwnFieldsCount) {
  const auto x = var("x");
  const auto y = var("y");
  const auto typed = [&](const E& type) { return fn({x, y}, cycle(var("a"), make<Var>("b", type))); };
  EXPECT_TRUE(structural_equal(typed(x), typed(x)));
  EXPECT_FALSE(structural_equal(typed(x), typed(y)));
  EXPECT_NE(fingerprint(typed(x)), fingerprint(typed(y)));
  EXPECT_NE(fingerprint(typed(num(1))), fingerprint(typed(num(2))));
  EXPECT_THAT(diff_lines(typed(num(1)), typed(num(2))), ElementsAre("body.(variables)[1].type.value: 1.0 -> 2.0"));
}

TEST(RecursiveScope, DiffReportsAnInsertionOnce) {
  const auto ring = [](std::size_t inserted) {
    const auto v = transform(Array<int>(std::vector<int>(50)), [](int) { return var("v"); });
    Array<Binding> bindings;
    for (std::size_t i = 0; i < v.size(); ++i) {
      if (i == inserted) bindings.push_back({{var("new")}, v[0]});
      bindings.push_back({{v[i]}, sub(v[(i + 1) % v.size()], num(static_cast<double>(i % 7)))});
    }
    return rec(bindings, v[0]);
  };
  EXPECT_THAT(diff_lines(ring(50), ring(20)), ElementsAre(HasSubstr("bindings[20]: added")));
  EXPECT_THAT(diff_lines(ring(20), ring(50)), ElementsAre(HasSubstr("bindings[20]: removed")));
}

TEST(RecursiveScope, DiffFollowsTheVariablesThatAPassKept) {
  const auto x = var("x");
  const auto y = var("y");
  const auto z = var("z");
  const E before = rec({{{x}, sub(y, y)}, {{y}, sub(z, z)}, {{z}, sub(y, z)}}, y);
  EXPECT_THAT(diff_lines(before, rec({{{y}, sub(z, z)}, {{z}, sub(y, z)}}, y)),
              ElementsAre(HasSubstr("bindings[0]: removed")));
}

TEST(RecursiveScope, AWildcardMayStandForADefinition) {
  const auto x = var("x");
  const auto y = var("y");
  const auto z = var("z");
  const E pattern = rec({{{}, sub(x, z)}, {{}, make<Hole>()}, {{x}, num(1)}}, x);
  const auto term = [&](const Ref<Var>& hidden) {
    return rec({{{}, sub(y, z)}, {{}, def(hidden, y)}, {{y}, num(1)}}, y);
  };
  EXPECT_EQ(match(pattern, term(x)).value_or(Captures()).at(x), y);
  EXPECT_FALSE(match(pattern, term(z))) << "z is bound in the term, and free in the pattern";
}

TEST(RecursiveScope, AHoleMeansOneVariableBeforeAndAfterItsDefinition) {
  const congru::Hole<Var> v;
  const Pattern shape =
      pattern<Rec>(elements(elements(anything, pattern<Sub>(v)), elements(anything, pattern<Def>(v))));
  const auto x = var("x");
  const auto y = var("y");
  const std::optional<Match> found = match(shape, cycle(x, y));
  EXPECT_TRUE(found && (*found)[v] == y);
  EXPECT_FALSE(match(shape, rec({{{x}, sub(x, x)}, {{}, def(y, x)}}, x)));
}

TEST(RecursiveScope, RefusesWhatHasNoMeaning) {
  EXPECT_ERROR(rec({}, bag({def(var("x"), num(1))})), "has a definition in a commutative operand");
  EXPECT_ERROR(reflect::TypeBuilder("test.TwoScopes").field<E>("body").line("scope(recursive_scope(body))").declare(),
               "one of them would bind nothing");
}

}  // namespace
}  // namespace test
