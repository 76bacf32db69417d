// Two programs side by side, with their values numbered together.
//
// A `TermNumbering` decides what is the same. It is given each term with the inputs replaced by names that both
// programs share, and with no identities, so that terms of different programs can be equal at all.
#pragma once

#include <array>
#include <congru/structure/numbering.hpp>

#include "graph/dataflow.hpp"
#include "inspect/diff/interface_diff.hpp"
#include "inspect/diff/sameness.hpp"

namespace congru::graph {

class Comparison {
 public:
  /// Hashes that say how alike two vertices are. They guide a search, and decide nothing.
  struct Likeness {
    std::uint32_t label;                ///< Of its operator and attributes.
    std::uint32_t skeleton;             ///< Of the operators upstream, and their wiring.
    std::array<std::uint32_t, 3> near;  ///< The same, to a depth of one, two and three.
  };

  Comparison(const Program& a, const Program& b, const InterfaceDiff& interface, SharedTensors& shared);

  [[nodiscard]] bool is_second(Index vertex) const { return vertex >= first_of_second_; }
  /// The same for vertices that compute the same, in either program.
  [[nodiscard]] Index value(Index vertex) const { return values_[vertex]; }
  /// The same for those of one program.
  [[nodiscard]] Index slot(Index vertex) const { return 2 * values_[vertex] + (is_second(vertex) ? 1 : 0); }
  [[nodiscard]] Index slots() const { return static_cast<Index>(counts_.size()); }
  /// How many vertices of its program compute that.
  [[nodiscard]] Index copies(Index vertex) const { return counts_[slot(vertex)]; }
  [[nodiscard]] bool has_twin(Index vertex) const { return counts_[slot(vertex) ^ 1U] != 0; }
  /// Whether its program computes that more often than the other does.
  [[nodiscard]] bool is_surplus(Index vertex) const { return copies(vertex) > counts_[slot(vertex) ^ 1U]; }

  /// The same for one operator, and for all constants.
  [[nodiscard]] Index kind(Index vertex) const { return kinds_[vertex]; }
  [[nodiscard]] const Likeness& likeness(Index vertex) const { return likenesses_[vertex]; }
  /// The vertices that read a slot's value.
  [[nodiscard]] std::span<const Index> readers(Index slot) const {
    return std::span(readers_).subspan(first_reader_[slot], first_reader_[slot + 1] - first_reader_[slot]);
  }
  /// Null unless it is a constant.
  [[nodiscard]] Ref<Attr> tensor(Index vertex) const;
  /// Whether it is a constant such as an axis or an epsilon, which says little about its reader.
  [[nodiscard]] bool is_small_constant(Index vertex) const;

  /// Whether it only passes a value on, perhaps in another type. Likeness looks through those.
  [[nodiscard]] bool is_conversion(Index vertex) const { return is_conversion_[vertex]; }
  /// What a few conversions lead back to.
  [[nodiscard]] Edge source(Edge edge) const;

  Dataflow flow;
  std::vector<std::pair<Index, Index>>
      roots;  ///< The main graphs, and then the bodies of the functions that both have.
  /// Equal roots have one hash. Identities and subgraphs would leave that open.
  bool is_conclusive = true;

 private:
  struct KnownOperator {
    Ref<Operator> op;
    Index number;
    bool is_conversion;
  };

  const KnownOperator& known(const Op& op);
  void name_inputs(Index first, Index root, const Map<Index, String>& names);
  Ref<Term> term_of(Edge edge);
  Ref<> comparable(Index vertex);
  void describe(Index vertex);
  void find_readers();

  SharedTensors& shared_;
  Index first_of_second_ = 0;
  TermNumbering numbering_;
  Map<Index, String> input_names_;
  Map<const Operator*, KnownOperator> operators_;
  std::vector<Index> values_;
  std::vector<Index> kinds_;
  std::vector<Likeness> likenesses_;
  std::vector<bool> is_conversion_;
  std::vector<Index> counts_;
  std::vector<Index> first_reader_;
  std::vector<Index> readers_;
};

/// Such as `(i64[], bool[])`.
std::string input_types(const Graph& graph);

/// An operation's attributes, with a phrase in place of each that holds subgraphs.
Map<String, Value> plain_attributes(const Op& op);

}  // namespace congru::graph
