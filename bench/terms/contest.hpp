// The terms that each side builds, and the work that it enters for.
#pragma once

#include <cstdint>

#include "../race.hpp"

namespace bench {

enum class Shape : std::uint8_t { tree, graph, lets };

struct Input {
  Shape shape;
  std::int64_t size;  ///< About how many expressions.
};

template <class Builder, class Leaf>
auto balanced(std::int64_t first, std::int64_t last, const Leaf& leaf) -> typename Builder::Term {
  if (last - first == 1) return leaf(first);
  auto left = balanced<Builder>(first, (first + last) / 2, leaf);
  return Builder::call(std::move(left), balanced<Builder>((first + last) / 2, last, leaf));
}

/// `x` is free in the term, and `last` is its last number.
template <class Builder, class Term = typename Builder::Term>
Term build(Input input, const Term& x, std::int64_t last = 7) {
  const std::int64_t size = input.size;
  if (input.shape == Shape::tree) {
    return balanced<Builder>(0, size / 2, [&](std::int64_t i) {
      return i + 1 == size / 2 ? Builder::num(last) : i % 16 == 0 ? x : Builder::num(i);
    });
  }
  std::vector<Term> terms{x};
  const auto term = [&](std::int64_t i) -> const Term& { return terms[static_cast<std::size_t>(i)]; };
  if (input.shape == Shape::graph) {  // Layers in which each node has two parents.
    const std::int64_t width = std::max<std::int64_t>(4, size / 100);
    for (std::int64_t i = 1; i < width; ++i) terms.push_back(Builder::num(100 + i));
    std::vector<Term> next;
    for (std::int64_t layer = 2; layer < size / width; ++layer, terms.swap(next)) {
      next.clear();
      for (std::int64_t i = 0; i < width; ++i)
        next.push_back(Builder::call(term(i), term((i + 1 + layer % 3) % width)));
    }
    return Builder::call(balanced<Builder>(0, width, term), Builder::num(last));
  }
  const std::int64_t depth = std::min<std::int64_t>(100, size / 5);
  const auto chain = [&](std::int64_t number) {  // Each let uses two earlier variables.
    terms.resize(1);
    for (std::int64_t i = 0; i < depth; ++i) terms.push_back(Builder::var());
    Term body = terms.back();
    for (std::int64_t i = depth; i != 0; --i) {
      Term value = Builder::call(Builder::call(term(i - 1), term(i / 2)), Builder::num(number + i));
      body = Builder::let(std::move(value), term(i), std::move(body));
    }
    return body;
  };
  return Builder::call(balanced<Builder>(0, size / 5 / depth, chain), Builder::num(last));
}

/// A thousand terms of one node or five, for work that is timed by the call.
template <class Builder>
auto tiny_terms() {
  std::vector<typename Builder::Term> terms;
  terms.reserve(1000);
  for (std::int64_t i = 0; i < 1000; ++i) {
    terms.push_back(i % 4 == 0 ? Builder::num(i)
                               : Builder::call(Builder::call(Builder::num(i), Builder::num(1)), Builder::num(i % 2)));
  }
  return terms;
}

/// The runners for each kind of work on one input. congru enters first.
class Contest {
 public:
  explicit Contest(std::size_t repeats) : repeats(repeats) {}

  /// `measure` times the work that many `repeats`.
  void enter_measure(const std::string& work, const char* side, const std::function<double()>& measure) {
    auto row = std::ranges::find(rows_, work, &Row::work);
    if (row == rows_.end()) row = rows_.insert(row, {work, {}});
    row->runners.push_back({side, [this, measure] { return per(measure(), repeats * units_); }});
  }

  /// Freeing the result is part of the work.
  template <class Job>
  void enter(const std::string& work, const char* side, const Job& job) {
    enter_measure(work, side, [this, job] {
      return nanoseconds([&] {
        for (std::size_t i = 0; i < repeats; ++i) {
          const auto result = job();
          keep(&result);
        }
      });
    });
  }

  template <class Make>
  void enter_make_and_free(const char* side, const Make& make) {
    for (const bool times_making : {true, false}) {
      enter_measure(times_making ? "make" : "free", side, [this, make, times_making] {
        std::vector<decltype(make())> terms(repeats);
        const double making = nanoseconds([&] { std::ranges::generate(terms, make); });
        const double freeing = nanoseconds([&] { terms.clear(); });
        return times_making ? making : freeing;
      });
    }
  }

  /// `test(i)` for each tiny term, which must hold for `expected` of them.
  template <class Test>
  void enter_calls(const std::string& work, const char* side, std::size_t expected, const Test& test) {
    enter(work, side, [=] {
      std::size_t count = 0;
      for (std::size_t i = 0; i < 1000; ++i) count += test(i) ? 1U : 0U;
      require(count == expected);
      return count;
    });
  }

  void run(const std::string& input, std::size_t units, int rounds) {
    units_ = units;
    for (const auto& [work, runners] : rows_)
      race({work, input}, runners[0].measure, {runners.begin() + 1, runners.end()}, rounds);
  }

  const std::size_t repeats;

 private:
  struct Row {
    std::string work;
    std::vector<Runner> runners;
  };
  std::vector<Row> rows_;
  std::size_t units_ = 1;
};

/// Returns the number of distinct expressions.
std::size_t enter_congru(Contest& contest, Input input);
void enter_tvm(Contest& contest, Input input);
void enter_by_hand(Contest& contest, Input input);

void enter_congru_calls(Contest& contest);
void enter_tvm_calls(Contest& contest);
void enter_calls_by_hand(Contest& contest);

}  // namespace bench
