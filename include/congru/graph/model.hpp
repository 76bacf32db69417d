#pragma once

#include <congru/graph/graph.hpp>
#include <memory>

namespace congru {

class Rules;
struct Trace;

}  // namespace congru

namespace congru::graph {

/// A tensor of a model file.
struct Weight {
  std::string name;
  Ref<Attr> value;        ///< Equal tensors of one model are one object.
  std::size_t bytes = 0;  ///< In the file format's plain layout.
  bool is_read = true;    ///< An output of the model depends on its elements.
};

/// A key of a GGUF file that changes behaviour.
struct Setting {
  std::string text;                     ///< For a report.
  Bytes encoded;                        ///< Its type and value, as in the file.
  std::optional<std::uint64_t> number;  ///< If it is an integer.
};

/// What the library remembers of how a model was read, such as its mapped files.
struct Provenance;

/// A model file in memory. To edit it, replace its `program` or change its `metadata`. The other fields describe what
/// was read, and `stats`, `hash` and `diff` work them out again for another program.
struct Model {
  Ref<Program> program = {};  ///< Null for a file that has only weights.
  /// What describes the model, and does not count. For ONNX, these keys are fields: `ir_version`, `producer_name`,
  /// `producer_version`, `domain`, `model_version` and `doc_string`. Any other is a property.
  Map<String, String> metadata = {};
  std::optional<Map<String, Setting>> settings = {};  ///< Only GGUF has them.

  std::vector<Weight> weights = {};
  Map<String, std::size_t> operator_counts = {};      ///< As in the file, before any merging.
  std::size_t repeated_nodes = 0;                     ///< Nodes that compute what an earlier one does.
  std::vector<std::string> unused = {};               ///< Values that nothing reads.
  std::size_t file_bytes = 0;                         ///< With external data.
  std::shared_ptr<const Provenance> provenance = {};  ///< Null for a model that was made in memory.

  /// The model with those rules applied. A new operation or constant takes the name, the type and the place of the
  /// value that it replaces, as with `in_place_of`. It gets no type if its element type is known to be another.
  [[nodiscard]] Model apply(const Rules& rules, Trace* trace = nullptr) const;

  /// Throws if a file has been written to since it was read. Tensors stay mapped, so call it after using them.
  void require_unchanged() const;
};

/// An edited model as it would be read back from its file, so that every field describes its program. It is an error if
/// `write_onnx` would refuse the graph. No tensor is copied.
[[nodiscard]] Model described(Model model);

/// How many of its nodes compute what an earlier one does.
[[nodiscard]] std::size_t count_repeats(const Program& program);

}  // namespace congru::graph
