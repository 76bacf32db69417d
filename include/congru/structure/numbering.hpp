#pragma once

#include <congru/core/node.hpp>

namespace congru {

/// Numbers terms from 0, so that two get one number exactly when they are structurally equal. Numbering a term numbers
/// its subterms too, and each is compared by its children's numbers. So asking about every subterm of two equal terms
/// takes near-linear time in all, where a `StructuralSet` would compare each pair to the bottom.
///
/// It holds every node that it has numbered. Use one from one thread at a time.
class TermNumbering {
 public:
  TermNumbering();
  TermNumbering(TermNumbering&&) noexcept;
  TermNumbering& operator=(TermNumbering&&) noexcept;
  ~TermNumbering();

  /// O(1) for a node that has a number already.
  std::size_t number(const Node& term);
  template <class T>
  std::size_t number(const Ref<T>& term) {
    return number(*term);
  }

  /// The same number, but the subterms get none, and it may have to be worked out again. That is faster for a caller
  /// that builds each node from the `term`s of earlier ones.
  std::size_t number_alone(const Node& term);

  /// The first term that got that number.
  [[nodiscard]] Ref<> term(std::size_t number) const;
  /// Makes room for that many numbers.
  void reserve(std::size_t count);
  /// How many numbers have been given.
  [[nodiscard]] std::size_t size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace congru
