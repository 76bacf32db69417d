#include <congru/passes.hpp>

#include "loops/programs.hpp"

namespace test {
namespace {

Ref<Kernel> with_body(const std::string& body) {
  return parse("kernel k(n: i64, m: i64, s: i8, u: u32, x: f32, a: f32[4], out: i64[8]) {" + body + "}");
}

void expect_becomes(const Ref<Kernel>& result, const std::string& body) {
  EXPECT_TRUE(structural_equal(result->body, with_body(body)->body)) << to_text(*result) << "not " << body;
}

TEST(Simplify, FoldsAndGathersOnlyWhatIsExact) {
  for (const auto& [before, after] : std::initializer_list<std::pair<std::string, std::string>>{
           {"2 * 3 + floor_div(7, 2)", "9"},
           {"(n + m) * 2 - (m + n) - m", "n"},
           {"n * m + 1 + m * n - 3", "2 * (n * m) - 2"},
           {"1 - n - n - n", "1 - 3 * n"},
           {"s * 16 * 16", "cast(i8, 0)"},
           {"(n - n + 100) * s", "cast(i64, 100) * s"},
           {"u - 1 + 1", "u"},
           {"n + 1 == n", "false"},
           {"n + 1 > n", "n + 1 > n"},
           {"x * 1.0 - 0.0", "x"},
           {"x + 0.0", "x + 0.0"},
           {"x - x", "x - x"},
           {"select(1 < 2, 300, s)", "cast(i8, 44)"},
           {"floor_div(1, 0)", "floor_div(1, 0)"},
           {R"(effect(i64, "f") * 0)", R"(effect(i64, "f") * 0)"},
       })
    expect_becomes(simplify(with_body("eval " + before + ";")), "eval " + after + ";");
}

TEST(Simplify, RemovesAndMergesBranches) {
  expect_becomes(simplify(with_body(
                     "if 1 > 2 { a[0] = 1; } for i in 3..3 { a[1] = 1; } if n > 0 { a[2] = 1; } else { a[2] = 1; }")),
                 "a[2] = 1;");
  expect_becomes(simplify(with_body("if n > 0 { a[0] = 1; } if n > 0 { if n > 0 { a[1] = 1; } } else { a[2] = 1; }")),
                 "if n > 0 { a[0] = 1; a[1] = 1; } else { a[2] = 1; }");
  const Ref<Kernel> changes_its_mind = with_body("if a[0] > 0.0 { a[0] = 0; } if a[0] > 0.0 { a[1] = 1; }");
  EXPECT_EQ(simplify(changes_its_mind), changes_its_mind);
}

TEST(Specialize, KeepsTheArithmeticAndChecksItsValues) {
  const Ref<Kernel> original = with_body("var t: f32[n]; t[0] = x; out[0] = n * s;");
  const Ref<Kernel> result = specialize(original, {{"n", 100}, {"x", 0.5}});
  expect_becomes(result, "var t: f32[100]; t[0] = cast(f32, 0.5); out[0] = cast(i64, 100) * s;");
  EXPECT_EQ(result->parameters.size(), original->parameters.size() - 2);
  EXPECT_ERROR(specialize(original, {{"s", 200}}), R"(the value for "s": 200 does not fit i8)");
  EXPECT_ERROR(specialize(original, {{"a", 1}}), R"(no scalar parameter "a")");
}

TEST(Specialize, TakesAnyUnsignedNumberAsAnAttribute) {
  Context context;
  const Ref<Kernel> original = parse("kernel k(n: u64, a: output u64) { a = n; }");
  const Ref<Kernel> result = specialize(original, {{"n", IntegerAttr::get(context, DType::u64, ~std::uint64_t{0})}});
  EXPECT_EQ(interpret(context, *result, {}).at("a")->at<std::uint64_t>(0), ~std::uint64_t{0});
  EXPECT_ERROR(specialize(original, {{"n", IntegerAttr::get(context, DType::i64, -1)}}), "does not fit");
}

TEST(Unroll, WritesOutLoopsWithConstantBounds) {
  const Ref<Kernel> nest =
      with_body("for i in 0..1 + 2 unroll { for j in 0..i unroll { out[i + j] = j; } for j in 0..n unroll {} }");
  expect_becomes(simplify(unroll(nest)), "out[1] = 0; out[2] = 0; out[3] = 1;");
  const Ref<Kernel> plain = with_body("for i in 5..0 step -3 { out[i] = 1; }");
  EXPECT_TRUE(unroll(plain) == plain && unroll(plain, 1) == plain);
  expect_becomes(unroll(plain, 2), "out[5] = 1; out[2] = 1;");
  EXPECT_ERROR(unroll(with_body("for i in 0..9000000000000 unroll { out[0] = i; }")), "over 2^22 nodes");
}

TEST(Mutate, ChangesABuffersRankBeforeItsLoadsAreChecked) {
  const auto flatten = [](const LocalBuffer& buffer) {
    return modified(buffer,
                    [](LocalBuffer& copy) { copy.tensor.shape = {copy.tensor.shape[0] * copy.tensor.shape[1]}; });
  };
  const auto offset = [](const Array<Ref<Expr>>& at) { return Array{at[0] * 3 + at[1]}; };
  const Ref<Kernel> original = with_body("var t: i64[2, 3]; t[1, 2] = n; out[0] = t[1, 2];");
  const Ref<Kernel> flat = mutate(
      original, flatten, [&](const Load& load) { return make<Load>(load.buffer, offset(load.indices)); },
      [&](const Store& s) {
        return s.buffer.as<LocalBuffer>() ? make<Store>(s.buffer, offset(s.indices), s.value) : nullptr;
      });
  expect_becomes(simplify(flat), "var t: i64[6]; t[5] = n; out[0] = t[5];");
  EXPECT_ERROR(mutate(original, flatten), "has rank 1");
}

TEST(Interpreter, HasUnsignedIntegers) {
  const auto value = [](const std::string& expr) {
    Context context;
    const Arguments arguments{{"big", DenseAttr::get_splat(context, {DType::u64, {}}, ~std::uint64_t{0})}};
    const Ref<Kernel> program =
        parse(to_text(*parse("kernel k(big: u64, out: output u64) { out = cast(u64, " + expr + "); }")));
    return interpret(context, *program, arguments).at("out")->at<std::uint64_t>(0);
  };
  EXPECT_EQ(value("floor_div(big, 2)"), ~std::uint64_t{0} / 2);
  EXPECT_EQ(value("big > 1 && abs(big) == big && cast(f64, big) > 1e19"), 1U);
  EXPECT_EQ(value("cast(u8, 200) + 100"), 44U);
  EXPECT_EQ(value("cast(u8, 200) + cast(i16, 100)"), 300U);
  EXPECT_EQ(value("cast(u32, 1) < cast(i32, -1)"), 1U);
  EXPECT_EQ(value("1e19"), 10'000'000'000'000'000'000U);
  EXPECT_EQ(value("1e30"), ~std::uint64_t{0});
}

/// Expressions of every type, with many constants and repeats.
class Arithmetic {
 public:
  static constexpr std::array types{DType::i8,  DType::u8,  DType::i32, DType::u32, DType::i64,
                                    DType::u64, DType::f16, DType::f32, DType::f64};

  explicit Arithmetic(std::uint64_t seed) : random_(seed), chosen_{random_.pick(types), random_.pick(types)} {}

  Ref<Expr> number(int depth) {
    if (!made_.empty() && random_.one_in(3)) return random_.pick(made_);
    if (depth == 0 && random_.one_in(2)) return param(to_string(chosen_[0]), chosen_[0]);
    if (depth == 0 && random_.one_in(4)) return param(to_string(chosen_[1]), chosen_[1]);
    if (depth == 0 && random_.one_in(5)) return make<FloatConst>(random_.pick(std::array{0.0, -0.0, 1.0, 0.1, 1e30}));
    if (depth == 0) return make<IntConst>(random_.pick(std::array{0, 1, 1, -1, 2, 128, 300}));
    const Ref<Expr> a = number(depth - 1);
    const Ref<Expr> b = number(random_.below(depth));
    const bool are_integers = kind_of(*facts_of(*(a + b)).type) != DTypeKind::floating;
    const std::array choices{a + b,
                             a + b,
                             a - b,
                             a - b,
                             a * b,
                             minimum(a, b),
                             abs(a),
                             convert(random_.pick(types), a),
                             are_integers ? floor_div(a, random_.pick(std::array{1, 3})) : a / b,
                             select(truth(a, b), a, b),
                             make<Intrinsic>("next", Array{a}, DType::i32, true) + b};
    return made_.emplace_back(random_.pick(choices));
  }

 private:
  Ref<Expr> truth(const Ref<Expr>& a, const Ref<Expr>& b) {
    const Ref<Expr> test = random_.pick(std::array{a < b, a >= b, eq(a, b), ne(a + 1, a)});
    return random_.pick(
        std::array{test, logical_not(logical_not(test)), logical_and(test, random_.one_in(2)), logical_or(test, test)});
  }

  Random random_;
  std::array<DType, 2> chosen_;
  std::vector<Ref<Expr>> made_;
};

std::pair<Arguments, double> outcome(Context& context, const Ref<Kernel>& program, const Arguments& arguments) {
  double calls = 0;
  Arguments buffers =
      interpret(context, *program, arguments, [&](std::string_view format, std::span<const Value> values) {
        return Value(format == "next" ? ++calls : values[0].as<double>() / 2);
      });
  return {buffers, calls};
}

TEST(Property, ArithmeticKeepsItsBitsThroughSimplifyAndSpecialize) {
  std::size_t changed = 0;
  for (std::uint64_t seed = 0; seed < 2500; ++seed) {
    Context context;
    const Ref<Expr> value = Arithmetic(seed).number(4);
    const Ref<Kernel> original = kernel("k", store(output("out", *facts_of(*value).type, {}), value));
    Arguments arguments;
    Map<String, Value> values;
    walk(original, [&](const Param& p) {
      const int given = seed % 3 == 0 ? 127 : kind_of(p.type) == DTypeKind::unsigned_integer ? 255 : -77;
      arguments.set(p.name, DenseAttr::get_splat(context, {p.type, {}}, given));
      if (values.empty()) values.set(p.name, given);
    });
    changed += simplify(original) != original ? 1U : 0U;
    for (const Ref<Kernel>& result :
         {simplify(original), specialize(original, values), simplify(specialize(original, values))}) {
      ASSERT_TRUE(outcome(context, result, arguments) == outcome(context, original, arguments))
          << "seed " << seed << "\n"
          << to_text(*original) << to_text(*result);
    }
  }
  EXPECT_GT(changed, 800U);
}

TEST(Property, KernelsKeepTheirBitsThroughEveryPass) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Context context;
    const Arguments arguments{{"n", DenseAttr::get_splat(context, {DType::i64, {}}, seed % 5)},
                              {"a", DenseAttr::get(context, {DType::f32, {4}}, {0.3, -1.7, 2.9, 0.6})},
                              {"b", DenseAttr::get(context, {DType::f32, {4}}, {1.1, 0.2, -0.4, 3.3})}};
    const Ref<Kernel> original = Programs(seed).any();
    const Ref<Kernel> unrolled = unroll(specialize(original, {{"n", seed % 5}}), 4);
    walk(unrolled, [&](const For& /*loop*/) { ADD_FAILURE() << seed; });
    for (const Ref<Kernel>& result : {simplify(original), unroll(original, 2), unrolled, simplify(unrolled)}) {
      ASSERT_TRUE(outcome(context, result, arguments) == outcome(context, original, arguments))
          << "seed " << seed << "\n"
          << to_text(*original) << to_text(*result);
    }
  }
}

}  // namespace
}  // namespace test
