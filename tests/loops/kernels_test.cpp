// The example kernels, against plain C++.
#include <congru/loops.hpp>
#include <fstream>

#include "support/checks.hpp"

namespace test {
namespace {

using namespace congru;

class Kernels : public testing::Test {
 protected:
  static constexpr int n = 5;

  /// Every size is `n`. A tensor's elements come from their position and the number of their parameter.
  static double element(int parameter, int position) {
    return static_cast<float>(std::sin(parameter * 100 + position * 1.7));
  }

  static void expect_output(const std::string& name, const std::function<double(int, int)>& expected) {
    const Ref<loops::Kernel> kernel =
        loops::parse(streamed(std::ifstream(CONGRU_EXAMPLES "/kernels/" + name + ".loops").rdbuf()));
    Context context;
    loops::Arguments arguments;
    int inputs = 0;
    for (const Ref<>& parameter : kernel->parameters) {
      if (const auto* size = parameter.as<loops::Param>())
        arguments.set(size->name, DenseAttr::get_splat(context, {DType::i64, {}}, n));
      const auto* buffer = parameter.as<loops::Buffer>();
      if (!buffer || buffer->access != loops::Access::input) continue;
      const TensorType type{DType::f32, transform(buffer->tensor.shape, [](const auto& size) {
                              return size.template as<loops::Param>() ? std::int64_t{n} : 3;
                            })};
      std::vector<double> values;
      while (values.size() < type.element_count()) values.push_back(element(inputs, static_cast<int>(values.size())));
      arguments.set(buffer->name, DenseAttr::get(context, type, values));
      ++inputs;
    }
    const loops::Arguments results = loops::interpret(context, *kernel, arguments);
    EXPECT_TRUE(loops::interpret(context, *loops::eliminate_common_subexpressions(kernel).kernel, arguments) ==
                results);
    int position = 0;
    for (const double value : results.begin()->second->values<double>()) {
      EXPECT_NEAR(value, expected(position / n, position % n), 1e-4) << position;
      ++position;
    }
    EXPECT_GE(position, n * n);
  }

  static double sum(int count, const std::function<double(int)>& term) {
    double total = 0;
    for (int i = 0; i < count; ++i) total += term(i);
    return total;
  }
};

TEST_F(Kernels, Matmul) {
  expect_output("matmul", [](int i, int j) {
    return sum(n, [&](int p) { return element(0, i * n + p) * element(1, p * n + j); });
  });
}

TEST_F(Kernels, Convolution) {
  expect_output("convolution", [](int plane_and_row, int column) {
    return sum(n * 9, [&](int tap) {
      const int y = plane_and_row % n + tap % 9 / 3 - 1;
      const int x = column + tap % 3 - 1;
      return y < 0 || y >= n || x < 0 || x >= n
                 ? 0
                 : element(0, (tap / 9 * n + y) * n + x) * element(1, plane_and_row / n * n * 9 + tap);
    });
  });
}

TEST_F(Kernels, Softmax) {
  expect_output("softmax", [](int r, int i) {
    return 1 / sum(n, [&](int j) { return std::exp(element(0, r * n + j) - element(0, r * n + i)); });
  });
}

TEST_F(Kernels, LayerNorm) {
  expect_output("layer_norm", [](int r, int i) {
    const double mean = sum(n, [&](int j) { return element(0, r * n + j); }) / n;
    const double variance = sum(n, [&](int j) { return std::pow(element(0, r * n + j) - mean, 2); }) / n;
    return (element(0, r * n + i) - mean) / std::sqrt(variance + 1e-5) * element(1, i) + element(2, i);
  });
}

TEST_F(Kernels, Attention) {
  expect_output("attention", [](int i, int p) {
    const auto weight = [&](int j) {
      return std::exp(sum(n, [&](int d) { return element(0, i * n + d) * element(1, j * n + d); }) / std::sqrt(n));
    };
    return sum(i + 1, [&](int j) { return weight(j) * element(2, j * n + p); }) / sum(i + 1, weight);
  });
}

}  // namespace
}  // namespace test
