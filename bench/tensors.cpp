// Conversions of a million elements. tensors.py times NumPy on the same.
#include <congru/congru.hpp>
#include <random>

#include "race.hpp"

namespace bench {
namespace {

using namespace congru;

constexpr std::int64_t count = 1'000'000;

/// The tensor is new each time, and is hashed and interned as well.
template <class T>
void time_packing(const std::string& from, const std::vector<T>& values, DType to) {
  race(
      {from + " to " + to_string(to)},
      [&] {
        Context context;
        return per(nanoseconds([&] { keep(DenseAttr::get(context, {to, {count}}, values).get()); }), count);
      },
      {}, 15);
}

void time_reading(const std::vector<float>& values, DType from) {
  Context context;
  const Ref<DenseAttr> tensor = DenseAttr::get(context, {from, {count}}, values);
  std::vector<float> out(count);
  race(
      {to_string(from) + " to f32"}, [&] { return per(nanoseconds([&] { tensor->read(std::span(out)); }), count); }, {},
      15);
}

void run() {
  std::mt19937 random(1);
  std::vector<float> floats(count);
  std::ranges::generate(floats, [&, normal = std::normal_distribution<float>()]() mutable { return normal(random); });
  for (const DType type : {DType::f16, DType::bf16, DType::f8e4m3fn, DType::f8e5m2}) {
    time_packing("f32", floats, type);
    time_reading(floats, type);
  }
  time_packing("f64", std::vector<double>(floats.begin(), floats.end()), DType::f32);
  std::vector<std::int64_t> integers(count);
  std::ranges::transform(floats, integers.begin(), [](float value) { return static_cast<std::int64_t>(10 * value); });
  time_packing("i64", integers, DType::i8);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run();
}
