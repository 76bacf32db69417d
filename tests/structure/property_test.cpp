// Random terms against a naive reference. These also run with every hash forced to a constant.
#include "support/random_terms.hpp"

namespace test {
namespace {

constexpr std::uint64_t rounds = 1500;

bool hashes_are_constant() { return structural_hash(num(1)) == structural_hash(num(2)); }

/// Returns whether they are equal.
bool expect_agreement(const E& x, const E& y, const Array<Ref<>>& listed) {
  const bool expected = normal_form(x) == normal_form(y);
  EXPECT_EQ(structural_equal(x, y), expected);
  EXPECT_EQ(structural_hash(x) == structural_hash(y), expected || hashes_are_constant());
  EXPECT_EQ(structural_equal(x, y), expected) << "once hashed";
  EXPECT_EQ(diff(x, y).empty(), expected);
  EXPECT_EQ(fingerprint(x, listed) == fingerprint(y, listed), expected);
  EXPECT_EQ(match(x, y).has_value(), expected);
  TermNumbering numbering;
  EXPECT_EQ(numbering.number(x) == numbering.number(y), expected);
  return expected;
}

TEST(Property, EqualityHashDiffAndFingerprintAgreeWithTheReference) {
  std::size_t equal_pairs = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    const E a = terms.any(static_cast<int>(1 + seed % 5));
    const E b = terms.variant(a);
    const E c = terms.variant(b);
    // The reference is an equivalence, so agreeing with it on all pairs makes equality one too.
    for (const auto& [x, y] : {std::pair(a, a), {a, b}, {b, a}, {b, c}, {a, c}}) {
      equal_pairs += expect_agreement(x, y, terms.all_variables()) && x != y ? 1U : 0U;
      ASSERT_FALSE(HasFailure()) << "seed " << seed << "\n" << x << "\n" << y;
    }
  }
  EXPECT_THAT(equal_pairs, testing::AllOf(testing::Gt(rounds / 2), testing::Lt(3 * rounds)));
}

/// At about that depth the algorithms stop recursing, and put off the rest of their work.
E buried(E term, std::uint64_t seed) {
  for (std::uint64_t level = 0; level < 24 + seed % 9; ++level) term = sub(term, num(0));
  return term;
}

TEST(Property, ItMakesNoDifferenceWhereWorkIsPutOff) {
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    terms.has_identities = seed % 2 == 0;
    const E a = terms.closed(4);
    const E b = terms.variant(a);
    const E deep = buried(a, seed);
    expect_agreement(deep, buried(b, seed), terms.all_variables());
    const auto texts = [](const E& x, const E& y) {
      return transform(Array<Difference>(diff(x, y)), [](const Difference& found) { return found.left + found.right; });
    };
    if (&type_of(*a) == &type_of(*b) && a.as<Seq>()) {
      EXPECT_EQ(texts(deep, buried(b, seed)), texts(a, b));
    }
    EXPECT_THAT(to_string(deep), testing::HasSubstr("lhs=" + to_string(a) + ", rhs="));
    EXPECT_EQ(free_variables(deep), free_variables(a));

    const auto order = [&](const E& term, bool is_after) {
      std::vector<const Node*> nodes;
      const auto note = [&](const Node& node) { nodes.push_back(&node); };
      is_after ? walk_after(term, note) : walk(term, note);
      return nodes;
    };
    for (const bool is_after : {false, true}) {
      const std::vector<const Node*> all = order(deep, is_after);
      EXPECT_FALSE(std::ranges::search(all, order(a, is_after)).empty());
    }
    std::vector<const Node*> rewritten;
    EXPECT_EQ(rewrite(deep, [&](const Node& node) { return rewritten.push_back(&node), Ref<>(); }), deep);
    EXPECT_EQ(rewritten, order(deep, true));

    const Array<Substitution> replacements{{terms.variables[0], terms.variables[1]}};
    EXPECT_TRUE(terms.has_identities ||
                structural_equal(substitute(deep, replacements), buried(substitute(a, replacements), seed)));
    ASSERT_FALSE(HasFailure()) << "seed " << seed << "\n" << a << "\n" << b;
  }
}

TEST(Property, TallTermsHashAlikeInWhateverOrderTheirPartsAreAsked) {
  std::size_t equal_pairs = 0;
  for (std::uint64_t seed = 0; seed < rounds / 10; ++seed) {
    Terms terms(seed);
    const E a = terms.tall(2);
    const E b = terms.variant(a, 300);
    walk_after(b, [&](const Expr& part) { (void)(terms.random.one_in(3) && structural_hash(ref_to(part)) != 0); });
    equal_pairs += expect_agreement(a, b, terms.all_variables()) ? 1U : 0U;
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  EXPECT_THAT(equal_pairs, testing::AllOf(testing::Gt(rounds / 100), testing::Lt(rounds / 11)));
}

TEST(Property, VastNestsHashAlikeExactlyWhenEqual) {
  std::size_t equal_pairs = 0;
  for (std::uint64_t seed = 0; seed < rounds / 15; ++seed) {
    Terms terms(seed);
    const Ref<Var> own = var("own");
    E vast = own;
    for (int level = 0; level < 33; ++level) vast = sub(vast, vast);
    const Ref<Var> bound[] = {var("unused"), terms.variables[seed % 3], own};
    // Whether the tall term uses a bound variable decides its hash, and an ignored use is none.
    const auto nest = [&](const E& tall, const E& filler, const E& note) {
      E term = seq({make<Noted>(tall, note), filler});
      for (std::uint64_t level = 0; level < 3; ++level)
        term = seq({fn({bound[(seed >> (2 * level)) % 3]}, term), tall});
      return term;
    };
    const E a = terms.tall(1);
    const E b = terms.variant(a, 100);
    const bool expected = normal_form(nest(a, own, nullptr)) == normal_form(nest(b, own, nullptr));
    const E x = nest(a, vast, nullptr);
    const E y = nest(b, vast, bound[0]);
    walk_after(y, [&](const Expr& part) { (void)(terms.random.one_in(3) && structural_hash(ref_to(part)) != 0); });
    ASSERT_EQ(structural_hash(x) == structural_hash(y), expected || hashes_are_constant()) << "seed " << seed;
    ASSERT_EQ(structural_equal(x, y), expected) << "seed " << seed;
    equal_pairs += expected ? 1U : 0U;
  }
  EXPECT_THAT(equal_pairs, testing::AllOf(testing::Gt(rounds / 150), testing::Lt(rounds / 16)));
}

TEST(Property, SubtermsGetOneNumberExactlyWhenEqual) {
  for (std::uint64_t seed = 0; seed < rounds / 5; ++seed) {
    Terms terms(seed);
    const E a = seed % 10 == 0 ? terms.tall(1) : terms.any(4);
    TermNumbering numbering;
    Map<std::string, std::size_t> numbers;
    Map<std::size_t, std::string> forms;
    walk(std::pair(a, terms.variant(a)), [&](const Expr& part) {
      const std::string form = normal_form(ref_to(part));
      const std::size_t number = numbering.number(part);
      EXPECT_EQ(numbers.get_or_set(form, number), number) << seed;
      EXPECT_EQ(forms.get_or_set(number, form), form) << seed;
    });
  }
}

TEST(Property, SavingMergingAndInterningKeepTheTerm) {
  for (std::uint64_t seed = 0; seed < rounds / 3; ++seed) {
    Terms terms(seed);
    const E open = terms.any(4);
    const E closed = fn(transform(terms.all_variables(), [](const Ref<>& v) { return cast<Var>(v); }), open);
    ASSERT_EQ(fingerprint(load<Expr>(save(closed))), fingerprint(closed)) << seed;
    ASSERT_EQ(to_string(load<Expr>(save(open))), to_string(open)) << seed;
    ASSERT_EQ(normal_form(Context().intern(open)), normal_form(open)) << seed;

    const E merged = merge_equal(open);
    ASSERT_EQ(normal_form(merged), normal_form(open)) << seed;
    Set<std::string> forms;
    walk(
        merged, [](const Var&) { return Walk::skip_children; },
        [&](const Expr& e) { EXPECT_TRUE(forms.insert(normal_form(ref_to(e)))) << seed; });
  }
}

TEST(Property, SubstitutionAgreesWithTheReference) {
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    terms.has_identities = false;
    const E term = block({}, terms.any(4));
    const auto& [x, y, z] = terms.variables;
    const E first = terms.closed(2);
    const E second = terms.closed(1);
    ASSERT_EQ(normal_form(substitute(term, {{x, first}, {y, second}})),
              normal_form(term, {{x.get(), first}, {y.get(), second}}))
        << seed;
    const bool is_free = normal_form(term, {{z.get(), num(7)}}) != normal_form(term);
    ASSERT_EQ(Set<Ref<>>(free_variables(term)).contains(z), is_free) << seed;
    const E plain = rewrite(term, [](const Noted& noted) { return noted.inner; });
    ASSERT_EQ(substitute(plain, {{z, first == z ? num(7) : first}}) != plain, is_free) << seed;
  }
}

TEST(Property, ARenamingIsFoundExactlyWhenOneOfAllThePairingsHolds) {
  std::size_t found = 0;
  for (std::uint64_t seed = 0; seed < rounds; ++seed) {
    Terms terms(seed);
    terms.has_identities = false;
    const E a = terms.any(static_cast<int>(1 + seed % 3));
    const auto& v = terms.variables;
    const E b = rewrite(terms.variant(a), [&](const Var& old) {
      return v[&old == v[0].get() ? 1 : &old == v[1].get() ? 2 : 0];
    });
    bool exists = false;
    for (std::array order{0U, 1U, 2U}; !exists;) {
      exists = normal_form(a, {{v[0].get(), v[order[0]]}, {v[1].get(), v[order[1]]}, {v[2].get(), v[order[2]]}}) ==
               normal_form(b);
      if (!std::ranges::next_permutation(order).found) break;
    }
    const auto pairs = find_renaming(a, b);
    ASSERT_EQ(pairs.has_value(), exists) << "seed " << seed << "\n" << a << "\n" << b;
    ASSERT_TRUE(!pairs || structural_equal(a, b, *pairs)) << seed;
    found += exists ? 1U : 0U;
  }
  EXPECT_THAT(found, testing::AllOf(testing::Gt(rounds / 2), testing::Lt(rounds)));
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
    const auto fill = [&](const Hole& hole) { return cast<Expr>(captures.nodes.get(ref_to(hole)).value_or(nullptr)); };
    ASSERT_EQ(normal_form(rewrite(pattern, fill)), normal_form(term)) << seed;
  }
}

}  // namespace
}  // namespace test
