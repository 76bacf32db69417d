// Finding tensors that are close in value, among thousands of one shape.
#pragma once

#include <unordered_map>

#include "inspect/diff/elements.hpp"

namespace congru::graph {

/// How far apart two tensors' samples are, beside how much each varies: zero if they agree, and about 0.7 if they are
/// unrelated, also when all their elements are near one. Samples that do not vary say nothing, and count as unrelated.
double sampled_distance(const Samples& a, const Samples& b);

struct Sampled {
  std::size_t id;      ///< Several may have one, as a matrix and its transpose do.
  std::uint64_t kind;  ///< Only those of one kind, such as a shape, can be close.
  Samples samples;
};

/// Which of two samples is the larger mostly survives tuning and rounding. So a few such bits are a key under which a
/// close tensor is likely to be found, and with several keys that is nearly sure.
class SampleIndex {
 public:
  explicit SampleIndex(std::span<const Sampled> all);

  /// The places of a bounded number of tensors that may be close.
  [[nodiscard]] std::vector<std::size_t> candidates(std::uint64_t kind, const Samples& samples) const;

 private:
  template <class F>
  void each_key(std::uint64_t kind, const Samples& samples, const F& f) const;

  Map<std::uint64_t, std::size_t> counts_;
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> buckets_;
};

/// The distance beyond which tensors are not taken for versions of one.
inline constexpr double farthest_version = 0.35;

/// Pairs of places, closest first, with each id in at most one. The limit is lower for tensors of a few elements.
std::vector<std::pair<std::size_t, std::size_t>> closest_pairs(std::span<const Sampled> a, std::span<const Sampled> b,
                                                               double limit = farthest_version);

}  // namespace congru::graph
