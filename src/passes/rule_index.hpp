// A discrimination tree. A rule is a list of probes, each with the answer that it needs: `?x * Num(1.0)` is "the root
// is a Mul; its rhs is a Num; that has the bits of 1.0", and once more for the lhs. Rules that begin alike share a
// path, and one lookup of a probe's answer serves them all. What the tree finds only may match: the Matcher decides.
#pragma once

#include <congru/reflect/detail/memo.hpp>
#include <congru/structure/pattern.hpp>
#include <deque>

namespace congru::detail {

class RuleIndex {
 public:
  using Candidates = Stack<std::uint32_t, 16>;

  void add(const Pattern& pattern, std::uint32_t rule);
  /// Whether some rule may match a variable.
  [[nodiscard]] bool takes_variables() const { return takes_variables_; }
  /// The types that one may match, but for variables.
  [[nodiscard]] TypeMask types() const { return types_; }
  /// In any order, and maybe with repeats.
  void find(const Node& node, Candidates& found) const {
    const Node* root = &node;
    const void* places[most_places + 1];
    places[0] = static_cast<const void*>(&root);
    find(root_, places, 1, found);
  }

  /// Reads a value at an offset from the place that an earlier probe reached. The first place has the root's handle.
  struct Probe {
    enum class Reads : std::uint8_t { type, length, leaf };  // The first two reach a new place.
    friend bool operator==(const Probe&, const Probe&) = default;

    Reads reads;
    std::uint32_t place;
    std::size_t offset;
    const FieldType* type;
  };
  static constexpr std::size_t most_places = 16;

 private:
  struct State;
  struct Branch {
    [[nodiscard]] State* next(std::uint64_t answer) const;

    Probe probe;
    // Most probes have one answer that leads on.
    std::uint64_t first_answer;
    State* first;
    Memo<std::uint64_t, State*>* others = nullptr;
  };
  struct State {
    std::vector<std::uint32_t> rules;
    std::vector<Branch> branches;
  };

  void find(const State& state, const void** places, std::size_t count, Candidates& found) const;

  State root_;
  bool takes_variables_ = false;
  TypeMask types_ = 0;
  std::deque<State> states_;
  std::deque<Memo<std::uint64_t, State*>> tables_;
};

}  // namespace congru::detail
