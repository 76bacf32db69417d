#include "formats/onnx/writer/model_writer.hpp"

#include <charconv>

#include "formats/onnx/metadata.hpp"
#include "formats/onnx/writer/requirements.hpp"
#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

void write_opsets(Encoder& out, Key key, const Opsets& opsets) {
  for (const Import& one : imports_of(opsets)) {
    out.nested(key, [&] {
      add_field(out.text, opset_field::domain, one.domain == default_domain ? "" : one.domain);
      add_integer(out.text, opset_field::version, one.version);
    });
  }
}

}  // namespace

ModelWriter::ModelWriter(const graph::Model& model)
    : program_(*model.program), has_data_files_(provenance_of(model).files.size() > 1), metadata_(model.metadata) {
  bodies_.emplace_back(*program_.graph, program_.opsets, &program_);
  for (const auto& [op, function] : program_.functions)
    bodies_.emplace_back(*function->body, function->opsets, nullptr);

  const Ref<graph::Program>& as_read = provenance_of(model).program;
  for (Body& body : bodies_) body.had_old_constants = as_read && predates_typed_constants(as_read->opsets);

  // A file may have had no version. One that was made in memory needs one.
  if (!program_.origin || provenance_of(model).files.empty())
    metadata_.get_or_set("ir_version", std::to_string(usual_ir_version(program_)));
  const String version = metadata_.get("ir_version").value_or("0");
  const auto [end, failure] = std::from_chars(version.begin(), version.end(), ir_version_);

  // A program that is as it was read is written as it was, even if its file was not valid.
  if (model.program == as_read) return;
  settle_imports(bodies_, as_read ? *as_read : program_);
  require_valid_nodes(bodies_);
  const std::int64_t needed = needed_ir_version(bodies_, ir_version_);
  if (needed <= ir_version_ || failure != std::errc() || end != version.end()) return;
  ir_version_ = needed;
  metadata_.set("ir_version", std::to_string(needed));
}

std::optional<Contents> ModelWriter::write(TensorWriter& tensors) const try {
  Encoder out;
  out.text = metadata_fields(metadata_);
  write_body(out, bodies_.front(), tensors, ir_version_);
  const Opsets& opsets = bodies_.front().opsets;
  if (ir_version_ >= 3 || !predates_opsets(opsets)) write_opsets(out, model_field::opset_import, opsets);
  auto body = bodies_.begin();
  for (const auto& [op, function] : program_.functions)
    out.nested(model_field::function, [&, &op = op] { write_function(out, *op, *++body, tensors); });
  if (program_.origin) out.text += program_.origin->fields;
  return out.contents().size() <= protobuf_size_limit ? std::optional(std::move(out.contents())) : std::nullopt;
} catch (const TooLarge&) {
  return std::nullopt;
}

ModelWriter::Draft ModelWriter::draft(ExternalData policy, std::span<const std::string> file_names) const {
  for (const ExternalData attempt : {policy, ExternalData::large}) {
    auto tensors = std::make_unique<FileTensorWriter>(attempt, has_data_files_, file_names);
    if (std::optional<Contents> contents = write(*tensors)) return {*std::move(contents), std::move(tensors)};
    if (attempt != ExternalData::as_read) break;
  }
  throw Error("the model would pass protobuf's limit of 2 GiB");
}

void ModelWriter::write_function(Encoder& out, const graph::Operator& op, const Body& body,
                                 TensorWriter& tensors) const {
  using namespace function_field;
  add_field(out.text, name, op.name);
  write_body(out, body, tensors, ir_version_);
  write_opsets(out, opset_import, body.opsets);
  if (op.dialect->name != default_domain) add_field(out.text, domain, op.dialect->name);
  // The reader numbers a function that repeats another's name.
  const graph::Origin* origin = origin_of(*body.placement.flow[body.placement.root].node);
  out.add_text(overload, origin && op.overload.view().starts_with('#') ? last_payload(origin->fields, overload)
                                                                       : op.overload.view());
}

}  // namespace congru::formats::onnx
