// Conversions of a million elements. For a row without a peer, in_python.py times NumPy on the same.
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

/// Packed types, integers and the view, each beside `read` of as many f16. Every row but `get` fills an array.
void time_against_f16(const std::vector<float>& floats) {
  Context context;
  const Ref<DenseAttr> halves = DenseAttr::get(context, {DType::f16, {count}}, floats);
  std::vector<float> out(count);
  const auto timed = [](const auto& work) { return [&] { return per(nanoseconds(work), count); }; };
  const auto read_halves = [&] { halves->read(std::span(out)); };
  const auto compare = [&](const std::string& name, const auto& work) {
    race({name}, timed(work), {{"read of f16", timed(read_halves)}}, 15);
  };
  const auto compare_type = [&](DType type, const auto& values) {
    const Ref<DenseAttr> tensor = DenseAttr::get(context, {type, {count}}, values);
    compare("read " + to_string(type) + " as f32", [&] { tensor->read(std::span(out)); });
    compare("values of " + to_string(type) + " as f32",
            [&] { std::ranges::copy(tensor->values<float>(), out.data()); });
    compare("get " + to_string(type), [&] {
      Context empty;
      keep(DenseAttr::get(empty, {type, {count}}, values).get());
    });
  };
  compare("values of f16 as f32", [&] { std::ranges::copy(halves->values<float>(), out.data()); });
  compare_type(DType::f4e2m1, floats);
  std::vector<std::int64_t> bits(count);
  std::ranges::transform(floats, bits.begin(), [](float value) { return value > 0; });
  for (const DType type : {DType::boolean, DType::i4, DType::i8, DType::i32}) compare_type(type, bits);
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
  time_against_f16(floats);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run();
}
