#include "formats/onnx/writer/tensor_writer.hpp"

#include <charconv>
#include <congru/attr/dense_string.hpp>

#include "formats/onnx/tensor_proto.hpp"
#include "formats/onnx/types.hpp"

namespace congru::formats::onnx {
namespace {

/// The fields that an `OpaqueAttr` describes as `tensor of type CODE [DIMENSIONS] OTHER_FIELDS`.
std::string described_fields(std::string_view description) {
  constexpr std::string_view start = "tensor of type ";
  const std::size_t end = description.find("] ");
  if (!description.starts_with(start) || end == std::string_view::npos) throw Error("it is not a tensor");
  std::string fields;
  const char* const last = description.data() + end;
  Key key = tensor_field::data_type;
  for (const char* at = description.data() + start.size(); at < last; ++at) {
    std::int64_t number = 0;
    if (const auto [next, failure] = std::from_chars(at, last, number); failure == std::errc()) {
      add_integer(fields, std::exchange(key, tensor_field::dims), number);
      at = next;
    }
  }
  return fields += description.substr(end + 2);
}

std::string type_fields(const Ref<Attr>& tensor) {
  if (tensor.as<graph::ElidedAttr>()) throw Error("its elements were left out by structure_only");
  if (const auto* opaque = tensor.as<graph::OpaqueAttr>()) return described_fields(opaque->description);
  const std::optional<TensorType> type = graph::tensor_type(tensor);
  if (!type) throw Error("a " + type_of(*tensor).name + " is not a tensor");
  std::string fields;
  for (const std::int64_t dimension : type->shape) add_integer(fields, tensor_field::dims, dimension);
  add_integer(fields, tensor_field::data_type, element_code(type->dtype));
  return fields;
}

}  // namespace

void TensorWriter::write(Encoder& out, Key key, const Ref<Attr>& tensor, std::string_view spelling, const Site& site) {
  const auto* sparse = tensor.as<graph::SparseAttr>();
  out.nested(key,
             [&] { sparse ? write_sparse(out, *sparse, spelling, site) : write_plain(out, tensor, spelling, site); });
}

void TensorWriter::write_sparse(Encoder& out, const graph::SparseAttr& tensor, std::string_view spelling,
                                const Site& site) {
  using namespace sparse_field;
  if (tensor.values)
    out.nested(values, [&] { write_plain(out, tensor.values, last_payload(spelling, values), {site.name}); });
  if (tensor.indices)
    out.nested(indices, [&] { write_plain(out, tensor.indices, last_payload(spelling, indices), {}); });
  for (const std::int64_t dimension : tensor.shape) add_integer(out.text, dims, dimension);
  each_field(spelling, [&](const WireField& field) {
    if (field.key != values && field.key != indices && field.key != dims && field.key != packed(dims))
      out.text += field.whole;
  });
}

void FileTensorWriter::write_plain(Encoder& out, const Ref<Attr>& tensor, std::string_view spelling, const Site& site) {
  using namespace tensor_field;
  const TensorProto before(spelling);
  std::string header = type_fields(tensor);
  if (site.name) add_field(header, name, *site.name);
  each_field(spelling, [&](const WireField& field) {
    if (field.key == doc_string || field.key == metadata || (field.key == name && !site.name)) header += field.whole;
  });
  const auto* dense = tensor.as<DenseAttr>();
  if (const auto* strings = tensor.as<DenseStringAttr>()) {
    out.text += header;
    for (const std::string_view text : strings->values()) add_field(out.text, string_data, text);
    return;
  }
  const RawData payload = dense ? RawData(*dense) : RawData(tensor.as<graph::OpaqueAttr>()->data);
  const bool moves_out = dense && site.may_move_out && suits_external_data(dense->type) &&
                         (policy_ == ExternalData::large || (site.is_new && moves_new_out_));
  if (policy_ != ExternalData::none && (before.is_external || moves_out)) {
    for (const std::string_view entry : parts_of(spelling, external_data)) add_field(header, external_data, entry);
    DataFile& file = data ? *data : data.emplace();
    const std::size_t offset = site.may_be_written ? file.append(payload) : file.share(payload);
    out.text += with_external_data(header, file_names_.empty() ? "" : file_names_.back(), offset, payload.size());
    return;
  }
  out.text += header;
  // What is not understood, and was not raw, is held as the very fields that had it.
  if (dense || spelling.empty() || before.raw_data || before.is_external)
    add_length(out.text, raw_data, payload.size());
  payload.add_to(out.contents());
}

std::string FileTensorWriter::add_context_file(std::string_view location, const Bytes& bytes) {
  const std::size_t place = context_places_.get_or_set({std::string(location), bytes}, context_files.size());
  if (place == context_files.size()) context_files.emplace_back(ContextFile{std::string(location)}).contents.add(bytes);
  return file_names_.empty() ? std::string(location) : file_names_[place];
}

}  // namespace congru::formats::onnx
