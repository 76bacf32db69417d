#pragma once

#include "formats/onnx/writer/naming.hpp"
#include "formats/onnx/writer/tensor_writer.hpp"

namespace congru::formats::onnx {

/// A main graph or a function's body, laid out and ready to be written.
struct Body {
  /// `program` is null for a function.
  Body(const Ref<graph::Graph>& graph, const Opsets& opsets, const graph::Program* program)
      : opsets(opsets), program(program), placement(graph), naming(placement, program) {}

  const Opsets& opsets;
  const graph::Program* program;
  Placement placement;
  Naming naming;
};

/// Ends a write early, since a subgraph alone passes protobuf's limit.
struct TooLarge {};

/// Adds to a model its graph and training information, or to a function all but its name and opsets.
void write_body(Encoder& out, const Body& body, TensorWriter& tensors, std::int64_t ir_version);

}  // namespace congru::formats::onnx
