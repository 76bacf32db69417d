#include <congru/reflect.hpp>

#include "support/checks.hpp"
#include "support/faults.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using reflect::TypeBuilder;
using reflect::View;

TEST(Steps, ARecursiveScopeListsItsOwnDefinitionsOnce) {
  const auto x = var("x");
  const auto y = var("y");
  const auto z = var("z");
  E deep = def(z, x);
  for (int i = 0; i < 100'000; ++i) deep = sub(deep, deep);
  const E inner = block({{{var("inner")}, x}}, make<Noted>(x, def(var("ignored"), x)));
  const E term = rec({{{x}, def(y, inner)}, {{y}, x}}, deep);
  std::vector<const Node*> found;
  reflect::each_step(*term, [&](const reflect::Step& step) {
    if (!step.is_recursive()) return;
    for (const reflect::Step& definition : reflect::forward_definitions(step)) found.push_back(&definition.node());
  });
  EXPECT_EQ(found, (std::vector<const Node*>{y.get(), x.get(), z.get()}));
  EXPECT_EQ(signature(type_of(*term).fields), "{recursive2 bindings:[{value:ref,defines results:[ref]}],result:ref}");
}

TEST(View, ReadsAnyFieldByName) {
  const auto x = var("x");
  const E term = block({{{x}, num(2)}}, x);
  const View binding = View(*term)["bindings"].parts().at(0);
  EXPECT_EQ(binding["results"].as<std::vector<E>>(), std::vector<E>{x});
  EXPECT_EQ(View(*binding["value"].as<Ref<>>())["value"].as<float>(), 2.0F);
  EXPECT_ERROR(binding["values"], R"(there is no field "values")");
  EXPECT_ERROR(binding["value"].as<Ref<Var>>(), "a test.Num cannot stand");
  EXPECT_ERROR(binding["value"].as<int>(), "expected i32, found ref");
  EXPECT_ERROR(View(AnyView(-1)).as<unsigned>(), "-1 does not fit");
  EXPECT_ERROR(View(AnyView(0.1)).as<float>(), "does not fit");
}

TEST(View, MakesAndChangesNodesByName) {
  const Ref<> one = reflect::make(node_type<Num>(), {{"value", 1.0}});
  EXPECT_TRUE(structural_equal(reflect::with(*one, {{"value", 2.0}}), num(2)));
  EXPECT_ERROR(reflect::with(*one, {{"value", 2}}), "test.Num.value: expected f64, found i32");
  EXPECT_ERROR(reflect::set(const_cast<Node&>(*one), "value", 2.0), "only a node that");
  EXPECT_ERROR(reflect::make(reflect::class_of<Expr>()), "it is abstract");
}

TEST(Steps, ShowScopesAndOperands) {
  const auto letters = [](const E& term) {
    std::string text;
    reflect::each_step(reflect::fields_of(*term),
                       [&](const reflect::Step& step) { text += "cid{}(,)"[static_cast<int>(step.is)]; });
    return text;
  };
  const auto x = var("x");
  EXPECT_EQ(letters(make<Let>(x, x, x)), "c{dc}");
  EXPECT_EQ(letters(block({{{x, x}, x}}, x)), "{cddc}");
  EXPECT_EQ(letters(add(x, x)), "(,c,c)");
  EXPECT_EQ(letters(make<Noted>(x, x)), "ic");
}

TEST(Fold, VisitsASharedNodeOnce) {
  E term = num(1);
  for (int i = 0; i < 40; ++i) term = sub(term, term);
  int visits = 0;
  const auto leaves = reflect::fold<std::int64_t>(*term, [&](const Node&, std::span<std::int64_t> inner) {
    ++visits;
    return inner.empty() ? 1 : inner[0] + inner[1];
  });
  EXPECT_EQ(std::pair(leaves, visits), std::pair(std::int64_t{1} << 40U, 41));
}

TEST(TypeBuilder, MakesATypeThatStandsInCppFieldsAndBinds) {
  const NodeType& sum = TypeBuilder("built.Sum")
                            .base<Expr>()
                            .field<E>("body")
                            .list_field("over", node_type<Var>())
                            .field<String>("label", "none")
                            .line("binds(over, body), ignored(label)")
                            .declare();
  const auto over = [&](const Ref<Var>& i) {
    return sub(cast<Expr>(reflect::make(sum, {{"over", Array{i}}, {"body", i}})), num(1));
  };
  const E a = over(var("i"));
  EXPECT_TRUE(structural_equal(a, over(var("j"))));
  EXPECT_EQ(to_string(load(save(a))), to_string(a));
  EXPECT_THAT(to_string(a), testing::HasSubstr(R"(label="none")"));
  EXPECT_ERROR(reflect::make(sum, {{"over", Array{num(1)}}}), "built.Sum.over: a test.Num cannot stand");
  for (int nth = 1; !survives_fault(nth, [&] { (void)reflect::with(*a.as<Sub>()->lhs, {{"body", a}}); }); ++nth)
    EXPECT_EQ(a.use_count(), 1U);
}

struct Positive : Expr {
  int value = 1;
  CONGRU_NODE("test.Positive", value);

  void check() const {
    if (value <= 0) throw Error("not positive");
  }
};

TEST(TypeBuilder, InheritsFieldsDefaultsAndHooks) {
  const int factor = 3;
  const auto scale = [=](Node& node) { reflect::set(node, "scaled", factor * View(node)["value"].as<int>()); };
  const NodeType& first = TypeBuilder("built.Scaled")
                              .base<Positive>()
                              .field<int>("scaled")
                              .line("value, derived(scaled)")
                              .prepare(scale)
                              .declare();
  const NodeType& second = TypeBuilder("built.Tagged").base(first).field<std::string>("tag", "t").declare();
  const Ref<> node = reflect::make(second, {{"value", 2}});
  EXPECT_EQ(to_string(node), R"(built.Tagged(value=2, tag="t"))");
  EXPECT_EQ(View(*load(save(node)))["scaled"].as<int>(), 6);
  EXPECT_TRUE(node.as<Expr>() && node.as<Positive>()->value == 2 && !node.as<Num>());
  EXPECT_TRUE(is_a(second, first) && !is_a(first, second) && first.base == &node_type<Positive>());
  EXPECT_ERROR(reflect::make(second, {{"value", 0}}), "not positive");
  EXPECT_ERROR(reflect::with(*node, {{"scaled", 1}}), "scaled is derived");
  EXPECT_EQ(TypeBuilder("built.Index").base<Var>().declare().identity, Identity::variable);
}

TEST(TypeBuilder, RefusesALineThatDoesNotFit) {
  const auto declare = [](const char* line) {
    return TypeBuilder("built.Bad").field<E>("a").field<E>("b").field<int>("n").line(line).declare().name;
  };
  EXPECT_ERROR(declare("a, b"), R"(node type "built.Bad": "n" is missing)");
  EXPECT_ERROR(declare("a, b, n, a"), R"("a" twice)");
  EXPECT_ERROR(declare("a, commutative(b, n)"), "a partner of its own type");
  EXPECT_ERROR(declare("a, b, defines(n)"), "must be a ref or a list");
  EXPECT_ERROR(declare("binds(a), b, n"), "bound in no field");
  EXPECT_ERROR(declare("ignored(contents(n)), a, b"), "has two roles");
  EXPECT_ERROR(declare("contents(a), b, n"), "cannot hold nodes");
  EXPECT_ERROR(declare("a, b, derived(n)"), "needs a canonicalize");
  EXPECT_ERROR(declare("a, b, secret(n)"), "is not a role");
  EXPECT_ERROR(declare("a, b, scope(n"), "lacks a ')'");
}

TEST(Registry, RefusesAMalformedType) {
  const auto altered = [](void (*alter)(NodeType&)) {
    NodeType type = node_type<Seq>();
    type.name = "test.Malformed";
    alter(type);
    return register_type(std::move(type)).name;
  };
  EXPECT_ERROR(altered([](NodeType& t) { t.hooks.create = nullptr; }), "needs the hooks");
  EXPECT_ERROR(altered([](NodeType& t) { t.identity = Identity::box; }), "for Value alone");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].offset = 0; }), "a place after the Node");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].offset = 4096; }), "lies outside");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].name = "a:b"; }), "cannot be a field's name");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].role = Role::pair; }), "needs a partner");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].scopes = {2}; }), "do not nest");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].type.append = nullptr; }), "a container needs");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].type.parts.clear(); }), "a container needs");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.parts[0].type = {Kind::floating, 2}; }), "4 or 8 bytes");
  EXPECT_ERROR(altered([](NodeType& t) { t.fields.add({Kind::boolean, 1}, sizeof(Node)).name = "b"; }), "overlap");
  EXPECT_EQ(find_type("test.Malformed"), nullptr);
}

template <class, int>
struct Awkward {
  enum Plain { first, second = 5 };  // NOLINT(performance-enum-size)
};
enum class Letter : char { comma = ',', quote = '\'', less = '<' };
enum class Wide : std::int64_t { minus = -3, thousand = 1000, high = std::int64_t{1} << 40U };

TEST(Enums, HaveTheirNames) {
  using Names = std::vector<FieldType::Enumerator>;
  EXPECT_EQ((field_type<Awkward<char, 2>::Plain>().enumerators), (Names{{"first", 0}, {"second", 5}}));
  EXPECT_EQ(field_type<Letter>().enumerators, (Names{{"quote", '\''}, {"comma", ','}, {"less", '<'}}));
  EXPECT_EQ(field_type<Wide>().enumerators,
            (Names{{"thousand", 1000}, {"minus", ~std::uint64_t{2}}, {"high", std::uint64_t{1} << 40U}}));
}

}  // namespace
}  // namespace test
