// loops CSE FILE prints the seconds of that pass alone. loops FILE prints the nanoseconds of a multiply-add, when the
// file's matmul is interpreted.
#include <congru/loops.hpp>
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

double time_cse(const Ref<loops::Kernel>& kernel) {
  loops::CseResult result;
  const double time = nanoseconds([&] { result = eliminate_common_subexpressions(kernel); });
  require(result.kernel != kernel);
  return time / 1e9;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(1, argv);
  const congru::Bytes text = congru::Bytes::map_file(argv[argc - 1]);
  const auto kernel = congru::loops::parse({reinterpret_cast<const char*>(text.data()), text.size()});
  std::cout << (argc == 3 ? bench::time_cse(kernel) : bench::time_matmul(*kernel)) << '\n';
}
