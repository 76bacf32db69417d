// Version 2 took each shape as the file gives it, did not know the 8-bit floats, and counted neither `general.name` nor
// `general.tensor_extra`.
#include <fmt/ranges.h>

#include <congru/attr/dense.hpp>

#include "formats/gguf_header.hpp"
#include "formats/provenance.hpp"
#include "formats/weights.hpp"
#include "inspect/old_digests/old_digests.hpp"

namespace congru::formats::old {
namespace {

constexpr std::uint32_t eight_bit_float = 43;

Ref<Attr> unknown_tensor(const gguf::Tensor& tensor, Bytes data) {
  return make<graph::OpaqueAttr>(fmt::format("tensor of GGUF type {} [{}]", tensor.type, fmt::join(tensor.shape, ",")),
                                 std::move(data));
}

Ref<Attr> with_stored_shape(Context& context, const Ref<Attr>& value, const gguf::Tensor& tensor) {
  if (const auto* dense = value.as<DenseAttr>()) return dense->reshape(context, tensor.shape);
  if (const auto* elided = value.as<graph::ElidedAttr>())
    return context.make<graph::ElidedAttr>(TensorType{elided->type.dtype, tensor.shape});
  if (const auto* blocks = value.as<graph::BlockAttr>())
    return context.make<graph::BlockAttr>(blocks->format, tensor.shape, blocks->data);
  return context.intern(unknown_tensor(tensor, cast<graph::OpaqueAttr>(value)->data));
}

}  // namespace

graph::Model read_second_gguf(const Reading& reading) {
  graph::Model model = read_gguf(reading);
  Context context;
  auto weight = model.weights.begin();
  for (const InputFile& file : provenance_of(model).files) {
    for (const gguf::Header header(file); const gguf::Tensor& tensor : header.tensors) {
      const Bytes room = reading.options.structure_only ? Bytes() : file.slice(tensor.room);
      weight->value = tensor.type == eight_bit_float ? context.intern(unknown_tensor(tensor, room))
                                                     : with_stored_shape(context, weight->value, tensor);
      ++weight;
    }
  }
  Map<String, graph::Setting>& settings = model.settings.value();
  for (const auto& [key, setting] : settings) {
    if (key == "general.name" || key.view().starts_with("general.tensor_extra")) settings.erase(key);
  }
  return model;
}

}  // namespace congru::formats::old
