#include <congru/loops.hpp>

#include "loops/every_node.hpp"
#include "support/checks.hpp"

namespace test {
namespace {

using namespace congru;
using namespace congru::loops;

std::string replaced(std::string_view text, char from, std::string_view to) {
  std::string result;
  for (const char c : text) result += c == from ? to : std::string_view(&c, 1);
  return result;
}

std::string times(int count, std::string_view text) {
  return replaced(std::string(static_cast<std::size_t>(count), '.'), '.', text);
}

void expect_round_trip(const Ref<Kernel>& original) {
  EXPECT_TRUE(structural_equal(parse(to_text(*original)), original));
}

TEST(LoopText, EveryNodeIsPrintedAsItWasWritten) {
  EXPECT_EQ(to_text(*parse(every_node)), every_node);
  EXPECT_TRUE(structural_equal(parse(every_node), load<Kernel>(save(parse(every_node)))));
}

TEST(LoopText, HowAFileIsSavedChangesNothing) {
  const std::string text(every_node);
  for (const std::string& variant :
       {replaced(text, '\n', "\r\n"), replaced(text, '\n', "\r"), "\xEF\xBB\xBF" + text,
        replaced(text, '\n', "\t# é \"{\n\n\t"), text.substr(0, text.size() - 1), text + "# the end"}) {
    EXPECT_EQ(to_text(*parse(variant)), text);
  }
}

TEST(LoopText, ShadowedNamesStayApart) {
  const Indexed out = output("i", DType::i64, {4, 4});
  const Ref<Kernel> shadowing =
      kernel("", loop("i", 4, [&](const Ref<Expr>& outer) {
               return loop("i", outer, [&](const Ref<Expr>& inner) { return store(out[outer][inner], 1); });
             }));
  EXPECT_THAT(to_text(*shadowing), testing::HasSubstr("i[i_1, i_2] = 1;"));
  expect_round_trip(shadowing);
  EXPECT_TRUE(structural_equal(parse("kernel k(i: i64) { for i in 0..i { eval i; } eval i; }"),
                               parse("kernel k(i: i64) { for j in 0..i { eval j; } eval i; }")));
}

TEST(LoopText, ErrorsGiveTheLineTheColumnAndWhatWasExpected) {
  const auto error = [](const std::string& body) {
    return error_of([&] { (void)parse("kernel k(a: f32[4], n: i64) {\r\n" + body + "\n}"); });
  };
  EXPECT_EQ(error("  a[0] = 1"), "3:1: expected ';', found '}'");
  EXPECT_EQ(error("  a[0] = (1 +;"), "2:14: expected an expression, found ';'");
  EXPECT_EQ(error("  a[0 = 1;"), "2:7: expected ',' or ']', found '='");
  EXPECT_EQ(error("  eval \"é\" + b;"), R"(2:8: expected a declared name, found "é")");
  EXPECT_EQ(error("  eval a[0, 1];"), R"(2:8: "a" has rank 1, but is given 2 indices)");
  EXPECT_EQ(error("  n = 1;"), R"(2:3: expected a buffer, found the scalar "n")");
  EXPECT_EQ(error("  eval 9223372036854775808;"),
            "2:8: expected a number that fits 64 bits, found '9223372036854775808'");
  EXPECT_EQ(error("  eval min(1);"), "2:8: expected 2 operands for min, found 1");
  EXPECT_EQ(error("  eval \"open;"), "2:8: expected a closing quote on this line");
  EXPECT_EQ(error("  var t: float;"),
            "2:10: expected one of bool, i8, i16, i32, i64, f16, bf16, f32, f64, u8, u16, u32, u64, found 'float'");
  EXPECT_EQ(error("  for i in 0..4 {"), "3:2: expected a statement or '}', found the end");
  EXPECT_EQ(error("}"), "3:1: expected the end, found '}'");
  EXPECT_ERROR(parse({"\xFF\xFEk\0", 4}), "UTF-16");
}

TEST(LoopText, AKernelThatCannotBeParsedIsNotPrinted) {
  EXPECT_ERROR(to_text(*make<Kernel>("k", Array<Ref<>>(), make<Eval>(param("n")))),
               R"(uses "n" where it is not declared)");
  EXPECT_ERROR(to_text(*kernel("k", make<Eval>(make<Var>("i")))), R"(uses "i")");
}

TEST(LoopText, LongProgramsNeedNoStackAndDeepOnesAreRefused) {
  on_small_stack([] {
    const auto kernel_of = [](const std::string& body) { return parse("kernel k(n: i64) {" + body + "}"); };
    expect_round_trip(kernel_of("eval n" + times(100'000, " + n") + ";"));
    expect_round_trip(kernel_of(times(20'000, "var t: i64; t = n;")));
    expect_round_trip(kernel_of(times(20'000, "if n < 1 {} else ") + "{}"));
    expect_round_trip(kernel_of(times(4000, "if true {") + "eval " + times(5999, "n - (") + "n - n" + times(5999, ")") +
                                ";" + times(4000, "}")));
    EXPECT_ERROR(kernel_of("eval " + times(10'000, "(")), "1:10023: brackets and blocks nest more than 10000 deep");
    Ref<Expr> deep = param("n");
    for (int i = 0; i < 10'001; ++i) deep = 1 - deep;
    EXPECT_ERROR(to_text(*kernel("k", make<Eval>(deep))), "nest more than 10000");
  });
}

TEST(LoopText, ASharedExpressionIsWrittenOnce) {
  Ref<Expr> doubled = param("n");
  for (int i = 0; i < 64; ++i) doubled = doubled + doubled;
  const Ref<Kernel> shared = kernel("k", store(output("out", DType::i64, {}), doubled));
  EXPECT_LT(to_text(*shared).size(), 5000U);
  expect_round_trip(shared);
}

}  // namespace
}  // namespace test
