#include <congru/passes.hpp>

#include "support/checks.hpp"

namespace carried_test {
namespace {

using namespace congru;
using test::Random;

// clang-format off
struct Term : Node { String name; Array<Ref<Term>> args; std::vector<int> lines; CONGRU_NODE("carried.Term", name, args, carried(lines)); };
struct Tagged : Node { Ref<> inner, tag;                                         CONGRU_NODE("carried.Tagged", inner, carried(tag)); };
struct Bare : Node { Ref<> inner;                                                CONGRU_NODE("carried.Bare", inner); };
struct Unique : Node { Bytes payload;                                            CONGRU_DISTINCT("carried.Unique", payload); };
struct Name : Node {                                                             CONGRU_VARIABLE("carried.Name"); };
// clang-format on

using T = Ref<Term>;
using Lines = std::vector<int>;

T term(String name, Array<T> args = {}, Lines lines = {}) { return make<Term>(name, args, lines); }

T random_over(std::vector<T> pool, int size, Random& random, const std::function<Lines()>& lines) {
  for (int i = 0; i < size; ++i) {
    Array<T> args;
    for (int count = random.below(3); count != 0; --count)
      args.push_back(random.one_in(2) ? pool.back() : random.pick(pool));
    pool.push_back(term(random.one_in(2) ? "f" : "g", args, lines()));
  }
  return pool.back();
}

T random_graph(Random& random) {
  int line = 0;
  const auto lines = [&] { return random.one_in(4) ? Lines() : Lines{++line}; };
  const T first = random_over({term("f")}, 10, random, lines);
  return term("root", {first, random_over({first}, 15, random, lines)});
}

/// Most of its new nodes are given `lines`, and some have lines of their own.
T replacement_for(const Term& node, const T& outsider, const Lines& lines) {
  if (node.name != "f") return nullptr;
  Random random(node.args.size() + static_cast<std::size_t>(node.lines.empty() ? 0 : 3 * node.lines[0] + 6));
  if (random.one_in(5)) return term("same list", node.args, lines);
  std::vector<T> pool{outsider, ref_to(node)};
  pool.insert(pool.end(), node.args.begin(), node.args.end());
  return random_over(pool, random.below(5), random, [&] { return random.one_in(4) ? Lines{-1} : lines; });
}

T by_hand(const T& node, const T& outsider, Map<T, T>& results) {
  if (results.contains(node)) return results.at(node);
  Array<T> args;
  for (const T& arg : node->args) args.push_back(by_hand(arg, outsider, results));
  const T rebuilt = args == node->args ? node : term(node->name, args, node->lines);
  const T replacement = replacement_for(*rebuilt, outsider, node->lines);
  results.set(node, replacement ? replacement : rebuilt);
  return results.at(node);
}

/// A text shows ignored fields, and what is shared.
template <class Pass>
void expect_lines_as_by_hand(const Pass& pass) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const T graph = random_graph(random), outsider = term("outsider");
    const std::string before = to_string(graph);
    const T actual = pass(graph, [&](const Term& node) { return replacement_for(node, outsider, {}); });
    Map<T, T> results;
    ASSERT_EQ(to_string(actual), to_string(by_hand(graph, outsider, results))) << seed;
    ASSERT_EQ(to_string(graph), before);
    ASSERT_TRUE(outsider->lines.empty());
  }
}

TEST(Carried, RewriteGivesNewNodesTheirLines) {
  expect_lines_as_by_hand([](const T& graph, const auto& callback) { return rewrite(graph, callback); });
}

TEST(Carried, MutateGivesNewNodesTheirLines) {
  expect_lines_as_by_hand([](const T& graph, const auto& callback) { return mutate(graph, callback); });
  const auto rename = [](const Term& node) { return node.name == "f" ? term("g", {term("h")}) : nullptr; };
  EXPECT_EQ(to_string(mutate(term("f", {}, {7}), on_enter(rename))), to_string(term("g", {term("h", {}, {7})}, {7})));
}

TEST(Carried, RulesGiveLinesToWhatTheyFillInBuildOrWriteOut) {
  const Hole<Term> x;
  const T literal = term("pair", {term("zero"), term("one", {}, {-1})});
  Rules rules;
  rules.add("fill", pattern<Term>("f", elements(x)), pattern<Term>("g", elements(x, literal)));
  rules.add("build", pattern<Term>("g", elements(x, literal)), [&](const Match& match) {
    const T shared = term("shared");
    return term("h", {as<Term>(match.root())->args[1], match[x], shared, shared});
  });
  const auto expected = [](const T& inner, const Lines& lines) {
    const T shared = term("shared", {}, lines);
    const T pair = term("pair", {term("zero", {}, lines), term("one", {}, {-1})}, lines);
    return term("h", {pair, inner, shared, shared}, lines);
  };
  const T leaf = term("leaf");
  const T result = rules.apply(term("f", {term("f", {leaf}, {1})}, {2}));
  EXPECT_EQ(result->args[1]->args[1], leaf);
  EXPECT_EQ(to_string(result), to_string(expected(expected(leaf, {1}), {2})));
  EXPECT_TRUE(literal->lines.empty() && leaf->lines.empty());
}

TEST(Carried, AnInternedNodeIsLeftAlone) {
  Context context;
  const T result =
      rewrite(term("f", {}, {7}), [&](const Term& /*node*/) { return term("g", {context.intern(term("h"))}); });
  EXPECT_EQ(result->lines, Lines{7});
  EXPECT_EQ(result->args[0]->lines, Lines{});
}

TEST(Carried, SummariesStayTrueAndNoVariableMoves) {
  const auto replaced = [](const Ref<>& tag) {
    const auto wrap = [](const Tagged& /*node*/) { return make<Bare>(make<Bare>(make<Tagged>())); };
    return cast<Bare>(rewrite(Ref<>(make<Tagged>(nullptr, tag)), wrap));
  };
  const auto tag_in = [](const Ref<Bare>& node) { return node->inner.as<Bare>()->inner.as<Tagged>()->tag; };
  const Ref<> unique = make<Unique>();
  const Ref<Bare> result = replaced(unique);
  EXPECT_EQ(tag_in(result), unique);
  EXPECT_TRUE(detail::summary_of(*result).has_distinct && detail::summary_of(*result).has_payload);
  EXPECT_EQ(tag_in(replaced(make<Bare>(make<Name>()))), nullptr);
}

TEST(Carried, MergedNodesHaveAllTheirLinesInOrder) {
  const auto concatenate = [](Lines a, const Lines& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  };
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const T graph = random_graph(random);
    std::vector<std::pair<T, Lines>> expected;
    walk_after(graph, [&](const Term& node) {
      const auto equal =
          std::ranges::find_if(expected, [&](auto& one) { return structural_equal(one.first, ref_to(node)); });
      if (equal == expected.end()) return void(expected.emplace_back(ref_to(node), node.lines));
      equal->second = concatenate(equal->second, node.lines);
    });
    std::size_t next = 0;
    walk_after(merge_equal(
                   graph, [](int a, int b) { return a + b; }, concatenate),
               [&](const Term& node) {
                 EXPECT_TRUE(structural_equal(ref_to(node), expected.at(next).first)) << seed;
                 EXPECT_EQ(node.lines, expected.at(next++).second) << seed;
               });
    EXPECT_EQ(next, expected.size());
  }
  const T twice = term("f", {term("g", {}, {1}), term("g", {}, {2})});
  EXPECT_ERROR(merge_equal(twice, [](int a, int b) { return a + b; }), "no join takes the type of carried.Term.lines");
}

}  // namespace
}  // namespace carried_test
