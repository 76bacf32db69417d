// `loops PASS FILE` prints the seconds of that pass alone: cse, folds or simplify. `loops FILE` prints the nanoseconds
// of a multiply-add, when the file's matmul is interpreted.
#include <congru/loops.hpp>
#include <congru/passes.hpp>
#include <iostream>

#include "race.hpp"

namespace bench {
namespace {

using namespace congru;

double time_matmul(const loops::Kernel& kernel) {
  constexpr std::int64_t size = 40;
  Context context;
  std::vector<float> values(size * size, 1);
  values[1] = 2;
  const auto matrix = DenseAttr::get(context, {DType::f32, {size, size}}, values);
  const auto side = DenseAttr::get(context, {DType::i64, {}}, {size});
  const loops::Arguments arguments{{"m", side}, {"k", side}, {"n", side}, {"a", matrix}, {"b", matrix}};
  double best = 1e300;
  for (int round = 0; round < 15; ++round)
    best = std::min(best, nanoseconds([&] { keep(interpret(context, kernel, arguments).size()); }));
  return per(best, size * size * size);
}

/// What MLIR's arith dialect folds in such a file.
Rules folds() {
  using namespace loops;
  const Hole<Expr> x, y;
  const Hole<std::int64_t> a, b;
  const Pattern first = pattern<IntConst>(a), second = pattern<IntConst>(b);
  const Pattern zero = pattern<IntConst>(0), one = pattern<IntConst>(1);
  const auto value = [=](auto f) {
    return [=](const Match& m) {
      return make<IntConst>(
          static_cast<std::int64_t>(f(static_cast<std::uint64_t>(m[a]), static_cast<std::uint64_t>(m[b]))));
    };
  };
  Rules rules;
  rules.add("a + b", pattern<Add>(first, second), value(std::plus()));
  rules.add("a - b", pattern<Sub>(first, second), value(std::minus()));
  rules.add("a * b", pattern<Mul>(first, second), value(std::multiplies()));
  rules.add("x + 0", pattern<Add>(x, zero), x)
      .add("x - 0", pattern<Sub>(x, zero), x)
      .add("x - x", pattern<Sub>(x, x), zero);
  rules.add("x * 1", pattern<Mul>(x, one), x).add("x * 0", pattern<Mul>(x, zero), zero);
  rules.add("x - y + y", pattern<Add>(pattern<Sub>(x, y), y), x)
      .add("x + y - y", pattern<Sub>(pattern<Add>(x, y), y), x);
  const auto joined = [&](const char* name, const Pattern& shape, auto f, BinaryOp op) {
    rules.add(name, shape, [=](const Match& m) { return make_binary(op, m[x], value(f)(m)); });
  };
  joined("x + a + b", pattern<Add>(pattern<Add>(x, first), second), std::plus(), BinaryOp::add);
  joined("x * a * b", pattern<Mul>(pattern<Mul>(x, first), second), std::multiplies(), BinaryOp::mul);
  joined("x - a - b", pattern<Sub>(pattern<Sub>(x, first), second), std::plus(), BinaryOp::sub);
  joined("x + a - b", pattern<Sub>(pattern<Add>(x, first), second), std::minus(), BinaryOp::add);
  joined("x - a + b", pattern<Add>(pattern<Sub>(x, first), second), std::minus(), BinaryOp::sub);
  return rules;
}

double time_pass(std::string_view pass, const Ref<loops::Kernel>& kernel) {
  const Rules rules = folds();
  Ref<loops::Kernel> result;
  const double time = nanoseconds([&] {
    result = pass == "cse"     ? eliminate_common_subexpressions(kernel).kernel
             : pass == "folds" ? rules.apply(kernel)
                               : simplify(kernel);
  });
  require(result != kernel);
  return time / 1e9;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(1, argv);
  const congru::Bytes text = congru::Bytes::map_file(argv[argc - 1]);
  const auto kernel = congru::loops::parse({reinterpret_cast<const char*>(text.data()), text.size()});
  std::cout << (argc == 3 ? bench::time_pass(argv[1], kernel) : bench::time_matmul(*kernel)) << '\n';
}
