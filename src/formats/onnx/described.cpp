// Only the reader describes a model. So an edited one is encoded in memory and read back, and then has the digest, the
// names and the counts of the file that it would be written as. No tensor is copied: each is encoded as its number in
// a list, which the reader is then given.
#include <congru/attr/dense_string.hpp>
#include <congru/structure/equal.hpp>

#include "formats/onnx/describe.hpp"
#include "formats/onnx/tensor_proto.hpp"
#include "formats/onnx/writer/model_writer.hpp"
#include "formats/provenance.hpp"

namespace congru::formats::onnx {
namespace {

std::size_t stored_size(const Ref<Attr>& tensor) {
  if (const auto* dense = tensor.as<DenseAttr>()) return graph::raw_size(dense->type);
  if (const auto* opaque = tensor.as<graph::OpaqueAttr>()) return opaque->data.size();
  std::size_t size = 0;
  if (const auto* strings = tensor.as<DenseStringAttr>()) {
    for (const std::string_view text : strings->values()) size += text.size();
  }
  return size;
}

class TensorList : public TensorWriter {
 public:
  std::string add_context_file(std::string_view location, const Bytes& bytes) override {
    files_.emplace_back(location, bytes);
    return std::to_string(files_.size() - 1);
  }

  /// What `read_tensors` would find for the file that this has written.
  [[nodiscard]] Tensors read(const Source& source) const {
    Tensors tensors{.files = files_};
    StructuralSet<Ref<Attr>> distinct;
    for (const TensorSite& site : source.tensors) {
      const Ref<Attr>& value = values_.at(static_cast<std::size_t>(TensorProto(site.message).data_type));
      tensors.list.push_back({.value = distinct.representative(value), .size = stored_size(value)});
    }
    for (const std::string_view number : source.context_files)
      tensors.context_files.push_back(std::stoul(std::string(number)));
    return tensors;
  }

  [[nodiscard]] bool has_placeholder() const {
    return std::ranges::any_of(values_,
                               [](const Ref<Attr>& value) { return value.as<graph::ElidedAttr>() != nullptr; });
  }

 private:
  void write_plain(Encoder& out, const Ref<Attr>& tensor, std::string_view /*spelling*/, const Site& site) override {
    add_integer(out.text, tensor_field::data_type, std::ssize(values_));
    if (site.name) add_field(out.text, tensor_field::name, *site.name);
    values_.push_back(tensor);
  }

  std::vector<Ref<Attr>> values_;
  std::vector<InputFile> files_;
};

/// Zero for a model with a tensor that ONNX cannot hold, since that has no file.
std::size_t file_size(const ModelWriter& writer) try {
  const ModelWriter::Draft draft = writer.draft(ExternalData::as_read);
  std::size_t size = draft.contents.size() + (draft.tensors->data ? draft.tensors->data->contents().size() : 0);
  for (const FileTensorWriter::ContextFile& file : draft.tensors->context_files) size += file.contents.size();
  return size;
} catch (const Error&) {
  return 0;
}

graph::Model read_back(const graph::Model& edited) {
  const ModelWriter writer(edited);
  TensorList list;
  const std::optional<Contents> contents = writer.write(list);
  if (!contents) throw Error("the model would pass protobuf's limit of 2 GiB");
  const Source source(InputFile("the model", contents->bytes()));
  const Tensors tensors = list.read(source);
  Context context;
  graph::Model model;
  reading_protobuf(source.file, [&] {
    const LiftOptions options{.without_external_data = list.has_placeholder(), .origins = Origins::kept};
    model = describe(source, tensors, lift(context, context, source, tensors, options));
  });
  model.file_bytes = file_size(writer);
  graph::Provenance& provenance = edit_provenance(model);
  provenance.known_twins = provenance_of(edited).known_twins;
  provenance.files = provenance_of(edited).files;
  return model;
}

}  // namespace
}  // namespace congru::formats::onnx

namespace congru::graph {

Model described(Model model) {
  if (!model.program || model.program == provenance_of(model).program) return model;
  try {
    return formats::onnx::read_back(model);
  } catch (const protozero::exception&) {
    throw Error("an origin holds fields that are not valid protobuf");
  }
}

std::size_t count_repeats(const Program& program) { return described({ref_to(program)}).repeated_nodes; }

}  // namespace congru::graph
