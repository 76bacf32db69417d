#include "inspect/diff/tally.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace congru::graph {
namespace {

constexpr std::size_t lanes = 4;
using Floats [[gnu::vector_size(4 * lanes)]] = float;
using Masks [[gnu::vector_size(4 * lanes)]] = std::int32_t;

using Doubles [[gnu::vector_size(16)]] = double;
using WideMasks [[gnu::vector_size(16)]] = std::int64_t;

template <class Vector = Floats>
Vector load(const void* at) {
  Vector values;
  std::memcpy(&values, at, sizeof values);
  return values;
}

Floats magnitude(Floats values) { return std::bit_cast<Floats>(std::bit_cast<Masks>(values) & 0x7FFFFFFF); }

double sum(Floats values) { return double{values[0]} + values[1] + values[2] + values[3]; }

/// Given a sum of comparisons, which are -1 where they hold.
std::size_t count(Masks masks) { return static_cast<std::size_t>(-(masks[0] + masks[1] + masks[2] + masks[3])); }

/// Over pairs of integers, two at a time.
struct IntegerSums {
  void add(Doubles x, Doubles y) {
    const Doubles difference = x - y;
    const auto distance = std::bit_cast<Doubles>(std::bit_cast<WideMasks>(difference) & INT64_MAX);
    largest = distance > largest ? distance : largest;
    differing -= x != y;
    squares += difference * difference;
    first_norm += x * x;
    second_norm += y * y;
  }

  Doubles largest{}, squares{}, first_norm{}, second_norm{};
  WideMasks differing{};
};

}  // namespace

Tally::Tally(std::size_t total, Tolerance tolerance, std::optional<DType> cast)
    : tolerance_(tolerance), changes_{.total = total, .is_rounding = cast.has_value()} {
  constexpr std::tuple<DType, int, int> precisions[] = {
      {DType::f32, 23, 149},      {DType::f16, 10, 23},   {DType::bf16, 7, 126},     {DType::f8e4m3fn, 3, 9},
      {DType::f8e4m3fnuz, 3, 10}, {DType::f8e5m2, 2, 16}, {DType::f8e5m2fnuz, 2, 17}};
  for (const auto& [type, mantissa_bits, smallest] : precisions) {
    if (type == cast) share_ = std::ldexp(1.0, -mantissa_bits), step_ = std::ldexp(1.0, -smallest);
  }
}

void Tally::add_same(double size) {
  if (std::isfinite(size)) norms_[0] += size * size, norms_[1] += size * size;
}

void Tally::add_apart(double size, double distance) {
  add_same(size);
  ++changes_.differing;
  changes_.largest = std::max(changes_.largest, distance);
  squares_ += distance * distance;
}

void Tally::add(std::complex<double> p, std::complex<double> q, bool by_value) {
  const bool is_hidden = by_value && tolerance_.hides(p.real(), q.real()) && tolerance_.hides(p.imag(), q.imag());
  const double distance = p.imag() == q.imag() ? std::abs(p.real() - q.real()) : std::abs(p - q);
  if (std::isnan(distance) && is_hidden) return;
  changes_.differing += is_hidden ? 0 : 1;
  if (distance > changes_.largest || std::isnan(distance)) changes_.largest = distance;
  changes_.is_rounding &= distance <= share_ * std::abs(p.real()) + step_;
  squares_ += distance * distance;
  norms_[0] += p.real() * p.real() + p.imag() * p.imag();
  norms_[1] += q.real() * q.real() + q.imag() * q.imag();
}

void Tally::add(std::span<const float> p, std::span<const float> q) {
  const std::size_t whole = p.size() / lanes * lanes;
  for (std::size_t i = add_in_lanes(p.first(whole), q.first(whole)) ? whole : 0; i < p.size(); ++i)
    Equal{}(p[i], q[i]) ? add_same(p[i]) : add(p[i], q[i], tolerance_.is_set());
}

bool Tally::add_in_lanes(std::span<const float> p, std::span<const float> q) {
  constexpr float margin = 1e-6F;
  constexpr float smallest_square = 1e-30F;
  const auto [absolute, relative] = std::pair<float, float>(tolerance_.absolute, tolerance_.relative);
  const auto [share, step] = std::pair<float, float>(share_, step_ < 1e-37 ? 0 : step_);
  Floats largest{}, squares{}, first_norm{}, second_norm{};
  Masks other_bits{}, surely_beyond{}, maybe_beyond{}, unrounded{};
  const bool has_tolerance = tolerance_.is_set();
  for (std::size_t i = 0; i < p.size(); i += lanes) {
    const Floats x = load(&p[i]);
    const Floats y = load(&q[i]);
    const Floats distance = magnitude(x - y);
    largest = distance > largest ? distance : largest;
    squares += distance * distance;
    first_norm += x * x;
    second_norm += y * y;
    other_bits += std::bit_cast<Masks>(x) != std::bit_cast<Masks>(y);
    unrounded += distance > share * magnitude(x) + step;
    if (!has_tolerance) continue;
    const Floats allowed = absolute + relative * magnitude(y);
    surely_beyond += distance > allowed * (1 + margin);
    maybe_beyond += distance > allowed * (1 - margin);
  }
  const bool has_left_range = !std::isfinite(sum(squares + first_norm + second_norm)) ||
                              (count(other_bits) != 0 && sum(squares) < smallest_square);
  if (has_left_range || count(surely_beyond) != count(maybe_beyond)) return false;
  changes_.differing += count(has_tolerance ? surely_beyond : other_bits);
  changes_.is_rounding &= count(unrounded) == 0;
  for (std::size_t lane = 0; lane < lanes; ++lane) changes_.largest = std::max<double>(changes_.largest, largest[lane]);
  squares_ += sum(squares);
  norms_[0] += sum(first_norm);
  norms_[1] += sum(second_norm);
  return true;
}

void Tally::add_integers(std::span<const double> p, std::span<const double> q) {
  // With two sets of sums, an addition need not wait for the one before it.
  IntegerSums low;
  IntegerSums high;
  std::size_t i = 0;
  for (; i + 4 <= p.size(); i += 4) {
    low.add(load<Doubles>(&p[i]), load<Doubles>(&q[i]));
    high.add(load<Doubles>(&p[i + 2]), load<Doubles>(&q[i + 2]));
  }
  for (; i < p.size(); ++i) low.add(Doubles{p[i], 0}, Doubles{q[i], 0});
  for (const IntegerSums& sums : {low, high}) {
    const auto differing = static_cast<std::size_t>(sums.differing[0] + sums.differing[1]);
    changes_.differing += differing;
    changes_.is_rounding &= differing == 0;
    changes_.largest = std::max({changes_.largest, sums.largest[0], sums.largest[1]});
    squares_ += sums.squares[0] + sums.squares[1];
    norms_[0] += sums.first_norm[0] + sums.first_norm[1];
    norms_[1] += sums.second_norm[0] + sums.second_norm[1];
  }
}

ElementChanges Tally::changes() const {
  ElementChanges result = changes_;
  const double norm = std::max(norms_[0], norms_[1]);
  result.relative = !std::isfinite(result.largest) ? result.largest : norm == 0 ? 0 : std::sqrt(squares_ / norm);
  result.is_rounding &= result.relative <= 4 * share_;  // A tensor that is too small for its new type is lost.
  return result;
}

}  // namespace congru::graph
