#include "formats/onnx/data_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/dense.hpp>

#include "formats/onnx/reach.hpp"
#include "formats/onnx/tensor_proto.hpp"

namespace congru::formats::onnx {
namespace {

bool may_move_out(const MergedModel& model, std::size_t index, const std::vector<bool>& decides_shape) {
  const Index definition = model.source.tensors[index].definition;
  const auto* constant = model.lifted.definitions[definition].term.as<graph::Constant>();
  const auto* dense = constant ? constant->value.as<DenseAttr>() : nullptr;
  const Scope& scope = model.source.scopes[model.source.definitions[definition].scope];
  return dense && suits_external_data(dense->type) && scope.function == none && !decides_shape[definition];
}

}  // namespace

void DataLayout::add(const MergedModel& model, Inline large_tensors) {
  sources_.push_back(&model.source);
  std::vector<Placement>& placements = placements_.emplace_back();
  const bool moves_out = large_tensors == Inline::moves_out;
  const std::vector<bool> decides_shape = moves_out ? find_shape_values(model.source) : std::vector<bool>();
  for (std::size_t i = 0; i < model.tensors.list.size(); ++i) {
    const Tensor& tensor = model.tensors.list[i];
    const TensorSite& site = model.source.tensors[i];
    if (model.is_gone(i) || !(tensor.is_external || (moves_out && may_move_out(model, i, decides_shape)))) continue;

    const Reason reason = model.lifted.definitions[site.definition].reason;
    const Bytes& payload = tensor.payload;
    std::size_t offset = 0;
    if (const std::size_t* known = known_ranges_.lookup(payload.data()); known && !payload.empty()) {
      offset = *known;
    } else {
      const bool is_own = reason == Reason::kept || reason == Reason::trained;
      offset = is_own ? file_.append(RawData(payload)) : file_.share(RawData(payload));
    }
    if (!payload.empty()) known_ranges_.set(payload.data(), offset);
    placements.push_back({&site, offset, payload.size()});
    is_used_ = true;
  }
}

std::vector<Edit> DataLayout::edits(std::size_t n, std::string_view location) {
  std::vector<Edit> edits;
  for (const auto& [site, offset, length] : placements_[n]) {
    try {
      edits.push_back(
          {site->message, messages_.emplace_back(with_external_data(site->message, location, offset, length))});
    } catch (const Error& error) {
      const Source& source = *sources_[n];
      throw Error(fmt::format("{}: tensor {}: {}", source.file.path().string(),
                              quote(source.name_of(source.definitions[site->definition])), error.what()));
    }
  }
  return edits;
}

}  // namespace congru::formats::onnx
