#include "inspect/diff/closeness.hpp"

#include <algorithm>
#include <cmath>
#include <congru/containers/set.hpp>
#include <random>

namespace congru::graph {
namespace {

constexpr std::size_t bucket_size = 32;
constexpr std::size_t key_count = 12;

}  // namespace

double sampled_distance(const Samples& a, const Samples& b) {
  const auto each_finite = [&](const auto& f) {
    for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
      if (std::isfinite(a[i] - b[i])) f(a[i], b[i]);
    }
  };
  double count = 0;
  double sums[2] = {};
  each_finite([&](double x, double y) { ++count, sums[0] += x, sums[1] += y; });
  double apart = 0;
  double spread = 0;
  double size = 0;
  each_finite([&](double x, double y) {
    apart += std::abs(x - y);
    spread += std::abs(x - sums[0] / count) + std::abs(y - sums[1] / count);
    size += std::abs(x);
  });
  constexpr double rounding = 1e-3;
  return spread <= size * 1e-12 ? 1 : apart / (spread + rounding * size);
}

SampleIndex::SampleIndex(std::span<const Sampled> all) {
  for (const Sampled& one : all) counts_.set(one.kind, counts_.get(one.kind).value_or(0) + 1);
  for (std::size_t place = 0; place < all.size(); ++place) {
    each_key(all[place].kind, all[place].samples, [&](std::uint64_t key) {
      if (std::vector<std::size_t>& bucket = buckets_[key]; bucket.size() < bucket_size) bucket.push_back(place);
    });
  }
}

template <class F>
void SampleIndex::each_key(std::uint64_t kind, const Samples& samples, const F& f) const {
  const std::size_t count = counts_.get(kind).value_or(0);
  if (count <= bucket_size || samples.empty()) return f(kind);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): each tensor must compare the same samples.
  for (std::uint64_t number = 0; number < key_count; ++number) {
    std::uint64_t key = number;
    for (auto bit = std::bit_width(count) + 1; bit != 0; --bit) {
      const double one = samples[random() % samples.size()];
      key = key << 1U | (one < samples[random() % samples.size()] ? 1U : 0U);
    }
    f(hash_combine(kind, key));
  }
}

std::vector<std::size_t> SampleIndex::candidates(std::uint64_t kind, const Samples& samples) const {
  std::vector<std::size_t> found;
  each_key(kind, samples, [&](std::uint64_t key) {
    if (const auto bucket = buckets_.find(key); bucket != buckets_.end())
      found.insert(found.end(), bucket->second.begin(), bucket->second.end());
  });
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

std::vector<std::pair<std::size_t, std::size_t>> closest_pairs(std::span<const Sampled> a, std::span<const Sampled> b,
                                                               double limit) {
  constexpr double enough_samples = 32;
  const SampleIndex index(b);
  std::vector<std::tuple<double, std::size_t, std::size_t>> options;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double farthest = limit * std::min(1.0, static_cast<double>(a[i].samples.size()) / enough_samples);
    for (const std::size_t j : index.candidates(a[i].kind, a[i].samples)) {
      const double distance = sampled_distance(a[i].samples, b[j].samples);
      if (distance < farthest && a[i].kind == b[j].kind) options.emplace_back(distance, i, j);
    }
  }
  std::ranges::sort(options);
  std::array<Set<std::size_t>, 2> taken;
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (const auto& [distance, i, j] : options) {
    if (!taken[1].contains(b[j].id) && taken[0].insert(a[i].id) && taken[1].insert(b[j].id)) pairs.emplace_back(i, j);
  }
  return pairs;
}

}  // namespace congru::graph
