// Passes that change one let in a hundred, by `mutate` and by rules, beside the same change by `rewrite`.
#include <congru/passes.hpp>

#include "terms/language.hpp"

namespace bench {
namespace {

using namespace congru;

/// Each let uses two earlier variables, and one in a hundred is an `add`.
Ref<Expr> program(std::size_t lets) {
  std::vector<Ref<Expr>> variables(lets + 1);
  std::ranges::generate(variables, Ours::var);
  Ref<Expr> body = variables.back();
  for (std::size_t i = lets; i != 0; --i) {
    Ref<Expr> value = Ours::call(variables[i - 1], variables[i < 3 ? 0 : i - 3], i % 100 == 50 ? "add" : "conv");
    body = Ours::let(std::move(value), variables[i], std::move(body));
  }
  return body;
}

void run(std::size_t lets, const std::string& input) {
  const Ref<Expr> term = program(lets);
  const Hole<Expr> x, y;
  const auto call = [](const char* op, const Pattern& first, const Pattern& second) {
    return pattern<Call>(op, elements(first, second));
  };
  const Rules plain = Rules().add("first", call("add", x, anything), x);
  const Rules seeing = Rules().add("bypass", call("conv", through(call("add", x, anything)), y), call("fused", x, y));
  const auto first_operand = [](const Call& node) { return node.op == "add" ? node.operands[0] : nullptr; };
  const auto by_rewrite = [&] { return rewrite(term, first_operand); };
  require(structural_equal(plain.apply(term), by_rewrite()) && seeing.apply(term) != term);

  const auto timed = [&](const auto& pass) {
    return [=] { return per(nanoseconds([&] { keep(pass().get()); }), lets); };
  };
  const auto enter = [&](const char* work, const auto& pass) {
    race({work, input}, timed(pass), {{"`rewrite`", timed(by_rewrite)}}, 15);
  };
  enter("`mutate` changes 1% of lets", [&] { return mutate(term, first_operand); });
  enter("a rule does", [&] { return plain.apply(term); });
  enter("a rule with `through` does", [&] { return seeing.apply(term); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run(2'000, "2,000 lets");
  bench::run(20'000, "20,000 lets");
}
