#pragma once

#include "formats/onnx/writer/naming.hpp"
#include "formats/onnx/writer/tensor_writer.hpp"

namespace congru::formats::onnx {

/// A main graph or a function's body, laid out and ready to be written.
struct Body {
  /// `program` is null for a function.
  Body(const graph::Graph& graph, Opsets opsets, const graph::Program* program)
      : opsets(std::move(opsets)), program(program), placement(graph), naming(placement, program) {}

  Opsets opsets;
  const graph::Program* program;
  Placement placement;
  Naming naming;
  /// Its file was from before opset 9, so a Constant node that holds no floats was there all along.
  bool had_old_constants = false;
};

inline bool was_read(const graph::Constant& constant) { return constant.origin && constant.origin->position != 0; }

/// Until opset 9 a Constant node holds only floats.
inline bool predates_typed_constants(const Opsets& opsets) { return opsets.get(default_domain).value_or(0) < 9; }

bool fits_constant_node(const graph::Constant& constant, const Body& body);

/// And not an initializer. Until IR version 4, one of those must be an input too.
inline bool is_constant_node(const graph::Constant& constant, const Body& body, std::int64_t ir_version) {
  return (was_read(constant) ? constant.origin->is_constant_node : ir_version < 4) &&
         fits_constant_node(constant, body);
}

/// Whether an operation stands for training information, or for the defaults of a function's attributes.
inline bool is_holder(const graph::Op& op) {
  return op.outputs.empty() && op.op->dialect->name == graph::holder_domain;
}

/// Ends a write early, since a subgraph alone passes protobuf's limit.
struct TooLarge {};

/// Adds to a model its graph and training information, or to a function all but its name and opsets.
void write_body(Encoder& out, const Body& body, TensorWriter& tensors, std::int64_t ir_version);

}  // namespace congru::formats::onnx
