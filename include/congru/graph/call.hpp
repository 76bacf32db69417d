// The arguments of `op.Conv(...)`.
#pragma once

#include <congru/graph/graph.hpp>
#include <congru/structure/pattern.hpp>

namespace congru::graph {

/// `T` is a `Value` or a `Pattern`.
template <class T>
struct NamedAttribute {
  String name;
  T value;
};

/// A value, or a pattern for one.
template <class T>
[[nodiscard]] auto attribute(String name, const T& value) {
  return NamedAttribute<std::conditional_t<std::derived_from<T, Pattern>, Pattern, Value>>{std::move(name), value};
}
template <class T>
[[nodiscard]] NamedAttribute<Value> attribute(String name, std::initializer_list<T> values) {
  return {std::move(name), Array<T>(values)};
}

template <std::size_t count>
struct Outputs {
  static constexpr std::size_t output_count = count;
};

/// Terms, numbers and other values are held as the patterns that stand for them.
struct Call {
  template <class T>
  void add(const T& operand) {
    static_assert(std::derived_from<T, Pattern> || std::is_convertible_v<T, Value>,
                  "congru: an operand is a term, a pattern, a number or an Array of numbers");
    inputs.emplace_back(operand);
  }
  template <std::derived_from<Term> T>
  void add(const Array<Ref<T>>& operands) {
    inputs.insert(inputs.end(), operands.begin(), operands.end());
  }
  template <class T>
  void add(const NamedAttribute<T>& given) {
    attributes.emplace_back(given.name, given.value);
  }
  template <std::size_t count>
  void add(Outputs<count> /*given*/) {
    outputs = count;
  }

  std::vector<Pattern> inputs;
  std::vector<std::pair<String, Pattern>> attributes;
  std::size_t outputs = 1;
};

/// Matches that output of an operation with several.
[[nodiscard]] Pattern output(const std::same_as<Pattern> auto& op, std::size_t index) {
  return pattern<Result>(op, index);
}

}  // namespace congru::graph
