#pragma once

#include "formats/onnx/writer/graph_writer.hpp"

namespace congru::formats::onnx {

/// Lays a model out once, and then encodes it as often as it is asked.
class ModelWriter {
 public:
  /// The model must outlive this.
  explicit ModelWriter(const graph::Model& model);

  /// Null if it would pass protobuf's limit.
  std::optional<Contents> write(TensorWriter& tensors) const;

  /// A model's file, with what goes into its other files.
  struct Draft {
    Contents contents;
    std::unique_ptr<FileTensorWriter> tensors;
  };
  /// `file_names` are as for a `FileTensorWriter`. It is an error if the model passes protobuf's limit.
  [[nodiscard]] Draft draft(ExternalData policy, std::span<const std::string> file_names = {}) const;

 private:
  void write_function(Encoder& out, const graph::Operator& op, const Body& body, TensorWriter& tensors) const;

  const graph::Program& program_;
  bool has_data_files_;
  Map<String, String> metadata_;
  std::int64_t ir_version_ = 0;
  std::deque<Body> bodies_;  // The main graph, and then the functions.
};

}  // namespace congru::formats::onnx
