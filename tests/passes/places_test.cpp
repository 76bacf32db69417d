// The C++ spellings of what tests/python/test_places.py checks against models.
#include <congru/passes.hpp>

#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

const Environment<std::string> route(
    "", [](const Sub&, std::string_view field, const std::string& outer) { return outer + '.' + std::string(field); },
    [](const Seq&, std::string_view, const std::string& outer) { return outer + "[]"; });

TEST(Places, ACursorKnowsItsFieldAndEnvironment) {
  const E one = num(1);
  std::vector<std::string> seen;
  (void)mutate(sub(one, seq({num(2), sub(var("x"), one)})), [&](const Num&, Cursor& at) {
    const std::string index = at.index() ? std::to_string(*at.index()) : "-";
    seen.push_back(at.environment(route) + ' ' + std::string(at.field()) + ' ' + index);
  });
  EXPECT_THAT(seen, testing::ElementsAre(".lhs lhs -", ".rhs[] items 0", ".rhs[].rhs rhs -"));
}

TEST(Places, AMatchKnowsItsReadersAndEnvironment) {
  const congru::Hole<Seq> inner;
  const auto is_alone_on_the_left = [=](const Match& m) {
    return m.uses(inner) == 1 && m.environment(route) == ".lhs";
  };
  const Rules rules = Rules().add("unwrap", pattern<Seq>(elements(inner)), inner, is_alone_on_the_left);
  const E shared = seq({num(1)});
  EXPECT_EQ(rules.apply(sub(seq({shared}), num(0))).as<Sub>()->lhs, shared);
  for (const E& term : {sub(seq({shared}), shared), sub(num(0), seq({shared}))}) EXPECT_EQ(rules.apply(term), term);
  EXPECT_THROW((void)match(inner, shared)->uses(inner), Error);
}

}  // namespace
}  // namespace test
