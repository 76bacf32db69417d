#pragma once

#include <congru/graph/graph.hpp>
#include <functional>

namespace congru::graph {

/// A tensor of a model file.
struct Weight {
  std::string name;
  Ref<Attr> value;        ///< Equal tensors of one model are one object.
  std::size_t bytes = 0;  ///< In the file format's plain layout.
  bool is_read = true;    ///< An output of the model depends on its elements.
};

/// The type of a dense, string or elided tensor.
[[nodiscard]] std::optional<TensorType> tensor_type(const Ref<Attr>& value);

/// A model file in memory: its program, and beside that the names which the program leaves out.
struct Model {
  Ref<Program> program;           ///< Null for a file that has only weights.
  Map<Ref<Term>, String> names;   ///< The first name of each term.
  std::vector<Ref<Term>> unread;  ///< The term of each definition that nothing reads, even if it repeats another.
  std::vector<Weight> weights;
  Map<String, std::size_t> operator_counts;  ///< As in the file, before any merging.
  std::size_t repeated_nodes = 0;            ///< Nodes that compute what an earlier one does.
  std::vector<std::string> unused;           ///< Values that nothing reads.
  std::size_t file_bytes = 0;                ///< With external data.
  Map<String, std::size_t> aliases;  ///< The names that an Identity gives to a weight, with its place in `weights`.
  Map<String, String> metadata;      ///< What describes the model, and does not count: its producer, for one.
  std::uint64_t value_info_hash = 0;
  /// Tensors that equal one of the model that it was read as `similar` to, with that one.
  Map<Ref<Attr>, Ref<Attr>> known_twins;
  /// Throws if a file has been written to since it was read. Tensors stay mapped, so call it after using them.
  std::function<void()> require_unchanged = [] {};
};

}  // namespace congru::graph
