#pragma once

#include "formats/onnx/patch.hpp"
#include "formats/onnx/plan.hpp"

namespace congru::formats::onnx {

/// One model, read and planned, with the edits that carry the plan out. Its tensors have not moved yet.
struct MergedModel {
  /// Takes the patterns that protect a value out of `unmatched_keep`.
  MergedModel(Context& context, const fs::path& path, const DedupOptions& options,
              std::vector<std::string>& unmatched_keep);

  [[nodiscard]] DedupReport::ModelReport report() const;
  [[nodiscard]] bool is_gone(std::size_t tensor) const { return plan.fates[source.tensors[tensor].definition].is_gone; }

  Source source;
  Tensors tensors;
  Lifted lifted;
  Plan plan;
  std::vector<Edit> edits;
};

}  // namespace congru::formats::onnx
