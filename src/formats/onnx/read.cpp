#include "formats/onnx/describe.hpp"
#include "formats/weights.hpp"

namespace congru::formats {

graph::Model onnx::read_source(const Reading& reading, const Source& source) {
  const bool structure_only = reading.options.structure_only;
  graph::Model model;
  Context own;
  Tensors tensors;
  reading_protobuf(source.file, [&] {
    tensors = read_tensors(own, source, reading.options);
    const LiftOptions options{.structure_only = structure_only,
                              .without_external_data = reading.options.without_external_data,
                              .origins = reading.origins};
    model = describe(source, tensors, lift(reading.context, own, source, tensors, options));
  });
  if (!structure_only) edit_provenance(model).unnamed_bytes = unnamed_bytes(tensors);
  tensors.files.push_back(source.file);
  record_files(model, std::move(tensors.files));
  return model;
}

graph::Model read_onnx(const Reading& reading) { return onnx::read_source(reading, onnx::Source(reading.file)); }

}  // namespace congru::formats
