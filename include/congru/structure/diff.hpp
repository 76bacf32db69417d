#pragma once

#include <congru/structure/equal.hpp>

namespace congru {

/// A place in a term, such as `body.stmts[2].value.rhs`. It is empty for the root. Paths share their
/// beginnings, so many deep ones take little memory.
class Path {
 public:
  Path() = default;

  /// This path, followed by a field's name or by a subscript in brackets.
  [[nodiscard]] Path then(std::string_view step) const;
  /// The number of steps. O(1).
  [[nodiscard]] std::size_t depth() const;
  /// As text, or only that many of its last steps.
  [[nodiscard]] std::string str(std::size_t last_steps = std::string::npos) const;
  operator std::string() const { return str(); }

  friend bool operator==(const Path& path, std::string_view text) { return path.str() == text; }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const Path& path) {
    return out << path.str();
  }

 private:
  Ref<> last_;
};

struct Difference {
  enum class Kind : std::uint8_t { changed, added, removed };

  Kind kind = Kind::changed;
  Path path;  ///< In the first term, except that an added element has its index in the second.
  /// Each side as short text, without ignored fields but for names. Empty on the side that lacks an element.
  std::string left, right;
  /// The nodes that differ, or else the innermost nodes around the difference.
  Ref<> left_node, right_node;

  /// Such as `shape[1]: 128 -> 256`.
  [[nodiscard]] std::string str() const;
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const Difference& difference) {
    return out << difference.str();
  }
};

namespace detail {

std::vector<Difference> diff(AnyView a, AnyView b, const Array<VariablePair>& free_variables);

}  // namespace detail

/// Every difference, from left to right. It is empty exactly when `structural_equal` holds.
/// Lists are aligned, so one insertion is one difference. One inside a shared node is given once.
template <class A, detail::Comparable<A> B>
[[nodiscard]] std::vector<Difference> diff(const A& a, const B& b, const Array<VariablePair>& free_variables = {}) {
  return detail::diff(a, b, free_variables);
}

}  // namespace congru
