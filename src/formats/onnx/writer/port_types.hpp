#pragma once

#include "formats/onnx/writer/graph_writer.hpp"

namespace congru::formats::onnx {

/// The types to declare for the outputs of subgraphs, once an edit has made them forget their own.
///
/// A runtime infers most of them. But ONNX Runtime must know the rank of each output of a Scan's body, which inference
/// may fail to find, and it takes the element types of a SequenceMap's from the file alone.
class PortTypes {
 public:
  /// The body must outlive this.
  explicit PortTypes(const Body& body);

  /// Null to declare none. `label` is what the file said of that output, if anything. It is an error if a type is
  /// needed and cannot be told.
  [[nodiscard]] Ref<graph::Type> of(Index graph, std::size_t index, const graph::Label* label) const;

 private:
  /// What is plain about the outputs of a vertex.
  struct Evident {
    std::optional<DType> element;
    bool has_inferable_rank = false;
  };

  [[nodiscard]] Evident evident(Edge value) const;
  [[nodiscard]] Evident evident_from_operands(Index vertex) const;
  [[nodiscard]] Ref<graph::Type> of_scan_output(Index graph, std::size_t index, const graph::Label* label) const;

  const Body& body_;
  const Dataflow& flow_;
  Map<Index, const graph::Op*> owners_;  // Of the bodies of each Scan and SequenceMap.
  std::vector<Evident> evident_;         // For each vertex, if there are such bodies.
};

}  // namespace congru::formats::onnx
