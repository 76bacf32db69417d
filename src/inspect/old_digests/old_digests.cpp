#include "inspect/old_digests/old_digests.hpp"

#include "formats/onnx/describe.hpp"
#include "formats/provenance.hpp"
#include "inspect/kernels.hpp"
#include "inspect/type_texts.hpp"

namespace congru::formats::old {
namespace {

graph::Model read(const Reading& reading, Version version) {
  const Format format = format_of(reading.file);
  if (format == Format::gguf) return read_second_gguf(reading);  // The first version had no GGUF.
  if (format == Format::onnx) return version == Version::first ? read_first_onnx(reading) : read_second_onnx(reading);
  return format == Format::safetensors && version == Version::first ? read_lax_safetensors(reading)
                                                                    : read_model(reading);
}

}  // namespace

/// Of constants with one name, a reader took the last before it. Neither the names in a foreign subgraph counted, nor
/// what a branch's constant shadows, nor the value beside a reference. A type was a text.
graph::Model read_second_onnx(const Reading& reading) {
  const onnx::Source source(reading.file, [](onnx::Source& indexed) {
    index_joined_model(indexed);
    resolve_names(indexed);
    order_by_dependency(indexed);
    learn_runtime_facts(indexed);
    hold_written_values(indexed);
  });
  graph::Model model = read_source(reading, source);
  model.program = graph::with_types_as_text(model.program, [](const graph::Op& /*op*/) { return true; });
  edit_provenance(model).program = model.program;
  return model;
}

Fingerprint digest(const InputFile& file, graph::HashForm form, Version version, const Progress& progress) {
  if (format_of(file) == Format::loops && form != graph::HashForm::weights) return hash_kernel(file);
  Context context;
  const ReadOptions options{form == graph::HashForm::structure, progress};
  const graph::Model model = read({context, file, options, Origins::left_out}, version);
  const Fingerprint found = graph::hash(model, form, version == Version::first ? Ties::as_given : Ties::by_use);
  model.require_unchanged();
  return found;
}

}  // namespace congru::formats::old
