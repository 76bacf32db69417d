#include "formats/onnx/data_layout.hpp"

#include <congru/attr/dense.hpp>

#include "formats/onnx/tensor_proto.hpp"

namespace congru::formats::onnx {
namespace {

constexpr std::size_t page_size = 4096;       // Lets a runtime map a range.
constexpr std::size_t small_alignment = 16;   // Suits every element type.
constexpr std::size_t smallest_moved = 1024;  // Shapes and axes must stay inline.

bool may_move_out(const MergedModel& model, std::size_t index) {
  const Tensor& tensor = model.tensors.list[index];
  const Index definition = model.source.tensors[index].definition;
  const auto* constant = model.lifted.definitions[definition].term.as<graph::Constant>();
  const Scope& scope = model.source.scopes[model.source.definitions[definition].scope];
  return tensor.size >= smallest_moved && constant && constant->value.as<DenseAttr>() && scope.function == none;
}

}  // namespace

std::size_t DataLayout::append(const Bytes& payload) {
  static constexpr char zeros[page_size] = {};
  const std::size_t alignment = payload.size() >= page_size ? page_size : small_alignment;
  if (!payload.empty()) contents_.add({zeros, -contents_.size() % alignment});
  const std::size_t offset = contents_.size();
  contents_.add(payload);
  return offset;
}

void DataLayout::add(const MergedModel& model, Inline large_tensors) {
  std::vector<Placement>& placements = placements_.emplace_back();
  for (std::size_t i = 0; i < model.tensors.list.size(); ++i) {
    const Tensor& tensor = model.tensors.list[i];
    const TensorSite& site = model.source.tensors[i];
    if (model.is_gone(i) || !(tensor.is_external || (large_tensors == Inline::moves_out && may_move_out(model, i))))
      continue;

    const Bytes& payload = tensor.payload;
    std::size_t offset = 0;
    if (const std::size_t* known = known_ranges_.lookup(payload.data()); known && !payload.empty()) {
      offset = *known;
    } else if (payload.empty() || model.lifted.definitions[site.definition].reason == Reason::kept) {
      offset = append(payload);
    } else if (const std::size_t* equal = offsets_.lookup(payload)) {
      offset = *equal;
      ++newly_shared_;
    } else {
      offset = append(payload);
      offsets_.set(payload, offset);
    }
    if (!payload.empty()) known_ranges_.set(payload.data(), offset);
    placements.push_back({site.message, offset, payload.size()});
    is_used_ = true;
  }
}

std::vector<Edit> DataLayout::edits(std::size_t n, std::string_view location) {
  std::vector<Edit> edits;
  for (const auto& [message, offset, length] : placements_[n]) {
    edits.push_back({message, messages_.emplace_back(with_external_data(message, location, offset, length))});
  }
  return edits;
}

}  // namespace congru::formats::onnx
