// Random terms against a naive reference. These also run with every hash forced to a constant.
#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

using Bound = std::vector<const Node*>;
using Replacements = Map<const Node*, E>;

/// The reference: a term as a tree of text, with bound variables numbered and commutative operands sorted.
/// Free variables that have a replacement are written as that.
std::string normal_form(const E& term, Bound bound = {}, const Replacements& replacements = {}) {
  const auto list = [&](const char* name, const Array<E>& items, bool commutes) {
    std::vector<std::string> parts;
    for (const E& item : items) parts.push_back(normal_form(item, bound, replacements));
    if (commutes) std::ranges::sort(parts);
    std::string text = name;
    for (const std::string& part : parts) text += part + ',';
    return text + ')';
  };
  if (const auto* n = term.as<Num>()) return std::to_string(n->value);
  if (const auto* e = term.as<Add>()) return list("add(", {e->lhs, e->rhs}, true);
  if (const auto* e = term.as<Sub>()) return list("sub(", {e->lhs, e->rhs}, false);
  if (const auto* e = term.as<Seq>()) return list("seq(", e->items, false);
  if (const auto* e = term.as<Bag>()) return list("bag(", e->items, true);
  if (const auto* e = term.as<Let>()) return list("let(", {e->value, fn({e->var}, e->body)}, false);
  if (const auto* e = term.as<Fn>()) {
    for (const auto& param : e->params) bound.push_back(param.get());
    return std::to_string(e->params.size()) + list("fn(", {e->body}, false);
  }
  const auto binder = std::find(bound.rbegin(), bound.rend(), term.get());
  if (binder != bound.rend()) return std::to_string(binder - bound.rbegin()) + '^';
  return replacements.contains(term.get()) ? normal_form(replacements.at(term.get())) : streamed(term.get());
}

/// Few variables and constants, so that shadowing, sharing and near misses are common.
class Terms {
 public:
  explicit Terms(std::uint64_t seed) : random(seed) { std::ranges::shuffle(variables, random.engine()); }

  E any(int depth) {
    if (!made_.empty() && random.one_in(4)) {
      const auto [term, its_depth] = random.pick(made_);
      if (its_depth <= depth) return term;
    }
    return made_.emplace_back(fresh(depth), depth).first;
  }

  /// The term with operands shuffled, variables renamed with no care for capture, and now and then a change.
  E variant(const E& term) {
    if (random.one_in(40)) return any(1);
    if (random.one_in(6)) return term;
    if (const auto* e = term.as<Add>())
      return random.one_in(2) ? add(variant(e->lhs), variant(e->rhs)) : add(variant(e->rhs), variant(e->lhs));
    if (const auto* e = term.as<Sub>()) return sub(variant(e->lhs), variant(e->rhs));
    if (const auto* e = term.as<Seq>()) return seq(transform(e->items, [&](const E& item) { return variant(item); }));
    if (const auto* e = term.as<Let>()) return make<Let>(e->var, variant(e->value), variant(e->body));
    if (const auto* e = term.as<Bag>()) {
      auto items = to<std::vector<E>>(transform(e->items, [&](const E& item) { return variant(item); }));
      std::ranges::shuffle(items, random.engine());
      return bag(Array<E>(items));
    }
    const auto* e = term.as<Fn>();
    if (!e) return term;
    const Ref<Var> other = random.pick(variables);
    const auto swap = [&](const Var& v) {
      return &v == e->params[0].get() ? other : &v == other.get() ? e->params[0] : nullptr;
    };
    return rewrite(fn(e->params, variant(e->body)), swap);
  }

  Random random;
  std::array<Ref<Var>, 3> variables{var("x"), var("y"), var("z")};

 private:
  E fresh(int depth) {
    const auto some = [&](int most) {
      Array<E> items;
      for (int count = random.below(most); count > 0; --count)
        items.push_back(any(most > 5 ? std::min(depth - 1, 1) : depth - 1));
      return items;
    };
    if (depth == 0) return random.one_in(4) ? num(random.below(2)) : random.pick(variables);
    const E a = any(depth - 1);
    switch (random.below(8)) {
      case 0:
        return sub(a, any(depth - 1));
      case 1:
        return seq(some(4));
      case 2:
        return bag(some(random.one_in(4) ? 40 : 5));
      case 3:
        return make<Let>(random.pick(variables), a, any(depth - 1));
      case 4:
        return fn({random.pick(variables)}, a);
      case 5:
        return fn({random.pick(variables), random.pick(variables)}, a);
      default:
        return add(a, any(depth - 1));
    }
  }

  std::vector<std::pair<E, int>> made_;
};

constexpr std::uint64_t rounds = 1500;

TEST(Property, EqualityHashDiffAndFingerprintAgreeWithTheReference) {
  std::size_t equal_pairs = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    const E a = terms.any(static_cast<int>(1 + seed % 5));
    const E b = terms.variant(a);
    const E c = terms.variant(b);
    const Array<Ref<>> listed(terms.variables);
    // The reference is an equivalence, so agreeing with it on all pairs makes equality one too.
    for (const auto& [x, y] : {std::pair(a, a), {a, b}, {b, a}, {b, c}, {a, c}}) {
      const bool expected = normal_form(x) == normal_form(y);
      equal_pairs += expected && x != y ? 1U : 0U;
      ASSERT_EQ(structural_equal(x, y), expected) << "seed " << seed << "\n" << x << "\n" << y;
      ASSERT_TRUE(!expected || structural_hash(x) == structural_hash(y)) << seed;
      ASSERT_EQ(diff(x, y).empty(), expected) << seed;
      ASSERT_EQ(fingerprint(x, listed) == fingerprint(y, listed), expected) << seed;
      ASSERT_EQ(match(x, y).has_value(), expected) << seed;
    }
  }
  EXPECT_THAT(equal_pairs, testing::AllOf(testing::Gt(rounds / 2), testing::Lt(3 * rounds)));
}

TEST(Property, SavingMergingAndInterningKeepTheTerm) {
  for (std::uint64_t seed = 0; seed < rounds / 3; ++seed) {
    Terms terms(seed);
    const E open = terms.any(4);
    const E closed = fn(Array<Ref<Var>>(terms.variables), open);
    ASSERT_EQ(fingerprint(load<Expr>(save(closed))), fingerprint(closed)) << seed;
    ASSERT_EQ(to_string(load<Expr>(save(open))), to_string(open)) << seed;
    ASSERT_EQ(normal_form(Context().intern(open)), normal_form(open)) << seed;

    const E merged = merge_equal(open);
    ASSERT_EQ(normal_form(merged), normal_form(open)) << seed;
    Set<std::string> forms;
    walk(merged, [&](const Expr& e) { EXPECT_TRUE(forms.insert(normal_form(ref_to(e)))) << seed; });
  }
}

TEST(Property, SubstitutionAgreesWithTheReference) {
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    const E term = terms.any(4);
    const auto& [x, y, z] = terms.variables;
    const E first = terms.any(2);
    const E second = terms.any(1);
    ASSERT_EQ(normal_form(substitute(term, {{x, first}, {y, second}})),
              normal_form(term, {}, {{x.get(), first}, {y.get(), second}}))
        << seed;
    const bool is_free = normal_form(term, {}, {{z.get(), num(7)}}) != normal_form(term);
    ASSERT_EQ(Set<Ref<>>(free_variables(term)).contains(z), is_free) << seed;
    ASSERT_EQ(substitute(term, {{z, first == z ? num(7) : first}}) != term, is_free) << seed;
  }
}

TEST(Property, APatternMatchesWhatFillsItsHoles) {
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    const E shape = terms.any(3);
    const std::array<E, 2> holes{make<Hole>(), make<Hole>()};
    const E pattern = rewrite(shape, [&](const Num& n) { return holes[static_cast<std::size_t>(n.value)]; });
    const E term = terms.variant(shape);
    if (normal_form(term) != normal_form(shape)) continue;
    const std::optional<Captures> found = match(pattern, term);
    ASSERT_TRUE(found) << "seed " << seed << "\n" << pattern << "\n" << term;
    const Captures captures = found.value_or(Captures());
    if (!std::ranges::all_of(holes, [&](const E& hole) {
          return !captures.nodes.contains(hole) || free_variables(captures.at(hole)).empty();
        }))
      continue;
    ASSERT_EQ(normal_form(rewrite(pattern, [&](const Hole& hole) { return captures.at<Expr>(ref_to(hole)); })),
              normal_form(term))
        << seed;
  }
}

}  // namespace
}  // namespace test
