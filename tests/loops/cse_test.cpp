#include "loops/programs.hpp"

namespace test {
namespace {

using namespace congru;
using namespace congru::loops;

Ref<Kernel> kernel_of(const std::string& body) {
  return parse("kernel k(a: f32[4], b: f32[4], n: i64, out: f32[4]) {" + body + "}");
}

void expect_cse(const std::string& before, const std::string& after) {
  const Ref<Kernel> result = eliminate_common_subexpressions(kernel_of(before)).kernel;
  EXPECT_TRUE(structural_equal(result, kernel_of(after))) << to_text(*result);
}

TEST(Cse, ComputesARepeatedValueOnce) {
  expect_cse("out[0] = a[0] * b[0] + 1.0; out[1] = b[0] * a[0];",
             "var t: f32 in by_value; t = a[0] * b[0]; out[0] = t + 1.0; out[1] = t;");
  expect_cse("out[0] = exp(a[0]); for i in 0..n { if i > 1 { out[i] = exp(a[0]); } }",
             "var t: f32 in by_value; t = exp(a[0]); out[0] = t; for i in 0..n { if i > 1 { out[i] = t; } }");
  expect_cse("out[0] = select(n > 0, a[n], 0.0) + a[n];",
             "var t: f32 in by_value; t = a[n]; out[0] = select(n > 0, t, 0.0) + t;");
  expect_cse("eval n + 1; a[0] = 1; eval n + 1;", "var t: i64 in by_value; t = n + 1; eval t; a[0] = 1; eval t;");
}

TEST(Cse, DefinesATemporaryBeforeOneThatUsesIt) {
  expect_cse(
      "out[0] = select(n > 0, a[n], 0.0) * (select(n > 0, a[n], 0.0) + a[n]);",
      "var t: f32 in by_value; t = a[n]; var u: f32 in by_value; u = select(n > 0, t, 0.0); out[0] = u * (u + t);");
}

TEST(Cse, LeavesWhatIsEqualButNotMergeable) {
  for (const char* body : {
           "out[0] = a[0]; a[n] = 1; out[1] = a[0];",
           "out[0] = a[0]; a[n] += 1; out[1] = a[0];",
           "var v: f32[2, 2] view a; out[0] = a[0]; v[0, 0] = 1; out[1] = a[0];",
           "var v: f32[4] view a; var w: f32[4] view a; out[0] = v[0]; w[0] = 1; out[1] = v[0];",
           "out[0] = a[0]; for i in 0..n { out[i] = a[0]; a[0] = 1; }",
           "out[0] = a[0]; if n > 0 { a[0] = 1; } out[1] = a[0];",
           "out[0] = a[0]; free a; alloc a; out[1] = a[0];",
           R"(out[0] = a[0]; eval effect(i32, "clobber"); out[1] = a[0];)",
           R"(out[0] = effect(f32, "rand") + effect(f32, "rand");)",
           R"(eval load_at_version(f32, "t", 0); mark_version "t" a; eval load_at_version(f32, "t", 0);)",
           "out[0] = a[0]; matmul mkl { } out[1] = a[0];",
           "if n > 0 { out[0] = a[n]; } else { out[1] = a[n]; }",
           "if n > 0 { out[0] = a[n]; } out[1] = a[n];",
           "assert n < 4 { out[0] = a[n]; } out[1] = a[n];",
           "for i in 0..n { out[i] = a[0]; } out[1] = a[0];",
           "out[0] = select(n > 0, a[n], 0.0); out[1] = select(n < 4, a[n], 0.0);",
           "eval n + 1; for n in 0..4 { eval n + 1; }",
       }) {
    const Ref<Kernel> original = kernel_of(body);
    EXPECT_EQ(eliminate_common_subexpressions(original).kernel, original) << body;
  }
}

std::int64_t run(const Ref<Kernel>& program, std::int64_t n) {
  Context context;
  return interpret(context, *program, {{"n", DenseAttr::get_splat(context, {DType::i64, {}}, n)}})
      .at("out")
      ->at<std::int64_t>(0);
}

TEST(Cse, HandlesSharedAndDeepExpressions) {
  on_small_stack([] {
    Ref<Expr> doubled = param("n");
    Ref<Expr> chain = doubled;
    for (int i = 0; i < 62; ++i) doubled = doubled + doubled;
    for (int i = 0; i < 50'000; ++i) chain = chain + 1;
    const Ref<Kernel> original = kernel("k", store(output("out", DType::i64, {}), doubled + chain * chain));
    const CseResult result = eliminate_common_subexpressions(original);
    EXPECT_EQ(result.temporaries, 62U);
    EXPECT_EQ(run(result.kernel, 1), (std::int64_t{1} << 62U) + 50'001LL * 50'001);
    EXPECT_EQ(run(original, 1), run(result.kernel, 1));
  });
}

TEST(Interpreter, FollowsTheRulesOfArithmetic) {
  const auto value = [](const std::string& expr) {
    return run(parse("kernel k(n: i64, out: output i64) { out = cast(i64, " + expr + "); }"), -3);
  };
  EXPECT_EQ(value("n % 5"), 2);
  EXPECT_EQ(value("rem(n, 5)"), -3);
  EXPECT_EQ(value("floor_div(n, 2) * 100 + ceil_div(n, 2) * 10 + trunc_div(n, 2)"), -211);
  EXPECT_EQ(value("cast(i8, 127) + 1"), -128);
  EXPECT_EQ(value("floor_div(-9223372036854775808, -1)"), std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(value("cast(f16, 2049.0)"), 2048);
  EXPECT_EQ(value("cast(f32, 1152921573326323713)"), (1LL << 60) + (1LL << 37));
  EXPECT_EQ(value("cast(f16, 65520.0) == inf && 1.0 / min(0.0, -0.0) < 0.0 && 1.0 / max(-0.0, 0.0) > 0.0 && max(nan, "
                  "1.0) != max(1.0, nan)"),
            1);
  EXPECT_EQ(value("select(n < 0, 7, floor_div(1, 0))"), 7);
  EXPECT_ERROR(value("false && floor_div(1, 0) > 0"), "divided by zero");
}

TEST(Interpreter, RunsStatementsAndReportsMisuse) {
  const auto value = [](const std::string& body) {
    return run(parse("kernel k(n: i64, out: output i64) {" + body + "}"), 4);
  };
  EXPECT_EQ(value("for i in n..0 step -1 { out = out * 10 + i; }"), 4321);
  EXPECT_EQ(value("var t: i64[n]; var v: i64[2, 2] view t; v[1, 0] = 5; out = t[2];"), 5);
  EXPECT_EQ(
      value(
          R"(var t: i64[1]; t[0] = 1; mark_version "old" t; t[0] = 2; out = load_at_version(i64, "old", 0) * 10 + t[0];)"),
      12);
  EXPECT_EQ(value("matmul mkl { out max= n; } assume false { out *= 2; }"), 8);
  EXPECT_ERROR(value("var t: i64[n]; t[n] = 1;"), R"(index 4 is out of range on axis 0 of "t", a i64[4])");
  EXPECT_ERROR(value("var t: i64; free t; out = t;"), "after it was freed");
  EXPECT_ERROR(value("assert n < 0 {}"), "assertion fails");
  EXPECT_ERROR(value(R"(eval intrinsic(i32, "f");)"), "needs a handler");
  EXPECT_ERROR(run(parse("kernel k(n: i32) {}"), 1), R"("n" must be a i32[], but is i64[])");
}

TEST(Cse, RandomProgramsKeepEveryBitThroughCseAndText) {
  std::size_t reuses = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Context context;
    const Arguments arguments{{"n", DenseAttr::get_splat(context, {DType::i64, {}}, seed % 5)},
                              {"a", DenseAttr::get(context, {DType::f32, {4}}, {0.3, -1.7, 2.9, 0.6})},
                              {"b", DenseAttr::get(context, {DType::f32, {4}}, {1.1, 0.2, -0.4, 3.3})}};
    const auto results = [&](const Ref<Kernel>& program) {
      double calls = 0;
      const Arguments buffers =
          interpret(context, *program, arguments, [&](std::string_view format, std::span<const Value> values) {
            return Value(format == "next" ? ++calls : values[0].as<double>() / 2);
          });
      return std::pair(buffers, calls);
    };
    const Ref<Kernel> original = Programs(seed).any();
    const CseResult result = eliminate_common_subexpressions(original);
    reuses += result.reuses;
    ASSERT_TRUE(results(result.kernel) == results(original)) << "seed " << seed << "\n"
                                                             << to_text(*original) << to_text(*result.kernel);
    for (const Ref<Kernel>& program : {original, result.kernel}) {
      const Ref<Kernel> parsed = parse(to_text(*program));
      ASSERT_TRUE(structural_equal(parsed, program) && results(parsed) == results(original)) << seed;
    }
    ASSERT_EQ(to_text(*eliminate_common_subexpressions(Programs(seed).any()).kernel), to_text(*result.kernel));
  }
  EXPECT_GT(reuses, 3000U);
}

TEST(Cse, KeepsALongChainOfArmsFlat) {
  const auto chain = [](int count, const std::string& first) {
    std::string arms = "if " + first + " > 0.0 { }";
    for (int i = 1; i < count; ++i)
      arms += " else if a[n + " + std::to_string(i) + "] * a[n + " + std::to_string(i) + "] > " + first + " { }";
    return arms;
  };
  expect_cse(chain(20, "exp(b[0])"), "var t: f32 in by_value; t = exp(b[0]); " + chain(20, "t"));
  expect_cse(chain(2, "1.0"), "if 1.0 > 0.0 { } else { var t: f32 in by_value; t = a[n + 1]; if t * t > 1.0 { } }");
}

}  // namespace
}  // namespace test
