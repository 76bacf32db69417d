// Ties are ordered by colour refinement. Each appearance has a colour, which repeatedly takes in those of its children
// and its parents. In `f(r + s, g(r))`, `r` and `s` start alike, and `g` tells them apart.
//
// What stays alike is taken to be interchangeable, as both are in `r + s` alone. One of them is then given a new
// colour, and refinement goes on, so that later ties agree with that choice. Parts that touch only through appearances
// of a unique colour cannot affect each other, so each round makes a choice in every one.
#include "structure/stored/appearances.hpp"

#include <algorithm>
#include <bit>
#include <congru/containers/groups.hpp>
#include <tuple>

namespace congru::detail {
namespace {

using Index = std::uint32_t;

/// Keeps the time linear. Ties that need more keep their order, which can give equal terms two fingerprints.
constexpr std::size_t most_passes = 64;

/// Colours decide the order of ties, so stored fingerprints depend on every bit of this. It must never change, and so
/// shares no code with the in-memory hashes, which may.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t start = 0x243F6A8885A308D3U;
  const auto absorb = [](std::uint64_t state, std::uint64_t word) {
    const __uint128_t product = static_cast<__uint128_t>(std::rotl(state, 23) ^ word) * 0x9E3779B97F4A7C15U;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
  };
  const auto spread = [&](std::uint64_t word) { return absorb(0, absorb(start, word)); };
  return absorb(absorb(absorb(start, spread(a)), spread(b)), 2);
}

class TieBreaker {
 public:
  explicit TieBreaker(std::vector<Appearance>& all) : all_(all), colours_(all.size()) { merge_copies(); }

  void run() && {
    for (std::size_t known = 0, passes = 0; passes < most_passes && has_open_tie(); ++passes) {
      refine();
      const Map<std::uint64_t, Index> counts = count_colours();
      if (std::exchange(known, counts.size()) == counts.size()) single_out(counts);
    }
    for (Appearance& appearance : all_) {
      if (appearance.is_tie) std::ranges::stable_sort(appearance.children, {}, [&](Index i) { return colours_[i]; });
    }
  }

 private:
  /// Whether the term shares a part or repeats it must not count.
  void merge_copies() {
    Map<std::tuple<std::uint64_t, const Node*, std::vector<Index>>, Index> firsts;
    std::vector<Index> first_of(all_.size());
    for (Index i = 0; i < all_.size(); ++i) {
      Appearance& appearance = all_[i];
      for (Index& child : appearance.children) child = first_of[child];
      std::vector<Index> children = appearance.children;
      if (appearance.is_tie) std::ranges::sort(children);
      first_of[i] = firsts.get_or_set(std::tuple(appearance.label, appearance.distinct, std::move(children)), i);
      if (first_of[i] == i) live_.push_back(i);
      colours_[i] = appearance.label;
    }
  }

  [[nodiscard]] bool has_open_tie() const {
    return std::ranges::any_of(live_, [&](Index i) {
      Map<std::uint64_t, Index> owners;
      return all_[i].is_tie && std::ranges::any_of(all_[i].children, [&](Index child) {
               return owners.get_or_set(colours_[child], child) != child;
             });
    });
  }

  /// Calls `f(child, place)`, where the children of a tie all have one place.
  template <class F>
  void each_child(Index parent, const F& f) const {
    std::uint64_t place = 0;
    for (const Index child : all_[parent].children) f(child, all_[parent].is_tie ? 0 : ++place);
  }

  void refine() {
    for (const Index i : live_) {
      std::uint64_t from_children = 0;
      each_child(i, [&](Index child, std::uint64_t place) { from_children += mix(colours_[child], place); });
      colours_[i] = mix(colours_[i], from_children);
    }
    std::vector<std::uint64_t> from_parents(all_.size());
    for (auto i = live_.rbegin(); i != live_.rend(); ++i) {
      const std::uint64_t colour = colours_[*i] = mix(colours_[*i], from_parents[*i]);
      each_child(*i, [&](Index child, std::uint64_t place) { from_parents[child] += mix(colour, place); });
    }
  }

  [[nodiscard]] Map<std::uint64_t, Index> count_colours() const {
    Map<std::uint64_t, Index> counts;
    for (const Index i : live_) counts.set(colours_[i], counts.get(colours_[i]).value_or(0) + 1);
    return counts;
  }

  void single_out(const Map<std::uint64_t, Index>& counts) {
    const auto has_twin = [&](Index i) { return counts.at(colours_[i]) > 1; };
    Groups parts(all_.size());
    for (const Index i : live_) {
      for (const Index child : all_[i].children) {
        if (has_twin(i) && has_twin(child)) parts.join(i, child);
      }
    }
    Map<Index, std::pair<Index, std::size_t>>
        chosen;  // For each part, an appearance of its least colour, and its size.
    for (const Index i : live_) {
      if (!has_twin(i)) continue;
      const auto [least, size] = chosen.get(parts.of(i)).value_or(std::pair(i, 0));
      chosen.set(parts.of(i), {colours_[i] < colours_[least] ? i : least, size + 1});
    }
    Map<std::uint64_t, std::uint64_t> alike;
    for (const auto& [part, choice] : chosen) {
      const std::uint64_t kind = mix(colours_[choice.first], choice.second);
      alike.set(kind, alike.get(kind).value_or(0) + 1);
      colours_[choice.first] = mix(kind, alike.at(kind));
    }
  }

  std::vector<Appearance>& all_;
  std::vector<Index> live_;
  std::vector<std::uint64_t> colours_;
};

}  // namespace

void order_ties_by_use(std::vector<Appearance>& appearances) {
  if (std::ranges::any_of(appearances, &Appearance::is_tie)) TieBreaker(appearances).run();
}

Map<const Node*, std::uint64_t> number_distinct(const std::vector<Appearance>& appearances) {
  Map<const Node*, std::uint64_t> numbers;
  std::vector<bool> seen(appearances.size());
  std::vector<Index> pending{static_cast<Index>(appearances.size() - 1)};
  while (!pending.empty()) {
    const Index index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    const Appearance& appearance = appearances[index];
    if (appearance.distinct) numbers.get_or_set(appearance.distinct, numbers.size() + 1);
    pending.insert(pending.end(), appearance.children.rbegin(), appearance.children.rend());
  }
  return numbers;
}

}  // namespace congru::detail
