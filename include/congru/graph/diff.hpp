#pragma once

#include <congru/graph/model.hpp>

namespace congru::graph {

/// Floats `a` and `b` count as the same if `|a - b| <= absolute + relative * |b|`. With both zero, they must
/// have the same bits.
struct Tolerance {
  double absolute = 0;
  double relative = 0;

  [[nodiscard]] bool is_set() const { return absolute > 0 || relative > 0; }
  [[nodiscard]] bool hides(double a, double b) const;
};

/// How two tensors of one shape differ.
struct ElementChanges {
  std::size_t differing = 0;  ///< Beyond the tolerance.
  std::size_t total = 0;
  double largest = 0;        ///< The largest absolute difference, hidden or not. NaN if a NaN appears or vanishes.
  double relative = 0;       ///< The Euclidean norm of the differences, over that of the larger tensor.
  bool is_rounding = false;  ///< The element type changed, and that explains every difference.
};

/// One cause of a difference between two models. Its consequences are not listed.
struct Change {
  enum class Subject : std::uint8_t { interface, node, attribute, edge, weight, code, file };
  /// What is `unchecked` may be right or wrong, so the models cannot be said to agree. `part` says why.
  enum class Kind : std::uint8_t { added, removed, changed, unchecked };

  Subject subject = Subject::node;
  Kind kind = Kind::changed;
  std::string name;      ///< In the second model, unless only the first has it.
  std::string old_name;  ///< In the first, if that is another.
  std::string what;  ///< An operator, a tensor's type, or `input`, `output`, `opset`, `function`, `setting` or `model`.
  std::string part;  ///< Which attribute or input of a node.
  std::string before, after;
  std::optional<ElementChanges> elements;
  std::size_t bytes = 0;  ///< Of a weight.
  /// For a weight that kept its shape, and changed its element type.
  std::optional<std::pair<std::string, std::string>> cast;
  bool is_dequantised = false;  ///< `elements` compares the values that its codes stand for.
  /// The nodes of a region, which went, came or was replaced as a whole. Each list ends with the node that gives its
  /// result.
  std::vector<std::string> removed, added;
  std::string details;  ///< Of a region: the attributes of its new nodes, or if it is large its commonest operators.
  std::vector<std::string> reads, read_by;  ///< A few of its neighbours.
};

[[nodiscard]] std::string_view to_string(Change::Subject subject);
[[nodiscard]] std::string_view to_string(Change::Kind kind);

struct ModelDiff {
  std::vector<Change> changes;  ///< By subject, and then in the order of the graph. The worst weights come first.
  std::size_t same_weights = 0;
  std::size_t same_bytes = 0;                 ///< Of those weights.
  std::size_t within_tolerance = 0;           ///< Weights and attributes that differ by less than the tolerance.
  std::size_t ignored = 0;                    ///< Weights that a pattern left out.
  std::vector<std::string> unmatched_ignore;  ///< Patterns that name no weight.
  std::vector<std::string> uncounted;         ///< What differs and does not count: `value_info`, and keys of metadata.

  // These are for a checkpoint against GGUF, where each weight has its place.
  bool is_conversion = false;
  std::size_t reordered_weights = 0;  ///< Whose heads have their rows interleaved in GGUF.
  /// Tables that only one of them stores, and that follow from a model's settings. They are not checked.
  std::vector<std::string> computed;

  // These are for a graph against a file of weights, which are matched by content.
  bool is_by_content = false;
  std::size_t transposed_weights = 0;  ///< Among `same_weights`.
  std::size_t renamed_weights = 0;     ///< Found under other names, so their places are not checked.
  /// Its other tensors of 1 KiB or more, which it does not read or which are not floats. They are not changes.
  std::vector<std::string> only_in_graph;
  std::vector<std::string> quantised_copies;  ///< Files beside the parts of an export, which were left out.
  std::size_t small_in_graph = 0;             ///< Its other tensors under 1 KiB, which are not checked either.
};

/// What changed from `a` to `b`, from any Contexts, as read or edited. For two models of one format it finds nothing
/// exactly when their hashes agree, unless a tolerance hides something. Between a graph and a file of weights, it finds
/// nothing if the graph reads every one of the weights, and no other large tensor of floats. Between a checkpoint
/// and GGUF, it finds nothing if each weight is known to be in its place, in the order of rows that is wanted there.
/// Across formats, another type of float with the same values is no change.
/// `ignore` has shell-style patterns for the names of weights that may differ or be absent.
[[nodiscard]] ModelDiff diff(const Model& a, const Model& b, Tolerance tolerance = {},
                             const std::vector<std::string>& ignore = {});

struct ReportLine {
  enum class Tone : std::uint8_t { plain, heading, added, removed, changed };

  Tone tone;
  std::string text;  ///< Safe for a terminal.
};

/// A report for people on the models called `a` and `b`. It counts repeats and fits a screen, unless it is `in_full`.
[[nodiscard]] std::vector<ReportLine> report(const ModelDiff& diff, std::string_view a, std::string_view b,
                                             bool in_full = false);

/// The changes and their neighbours, for Graphviz.
[[nodiscard]] std::string to_dot(const ModelDiff& diff);

}  // namespace congru::graph
