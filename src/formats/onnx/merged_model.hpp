#pragma once

#include "formats/onnx/patch.hpp"
#include "formats/onnx/transposed.hpp"

namespace congru::formats::onnx {

/// One model, read and planned, with the edits that carry the plan out. Its tensors have not moved yet.
struct MergedModel {
  /// Takes the patterns that protect a value out of `unmatched_keep`.
  MergedModel(Context& context, const InputFile& file, const DedupOptions& options,
              std::vector<std::string>& unmatched_keep);

  /// Fills `transposed`, and with `stores_once` adds the edits for them. Call it once.
  void find_twins(StaysAnyway stays_anyway, bool stores_once);

  [[nodiscard]] DedupReport::ModelReport report() const;
  [[nodiscard]] bool is_gone(std::size_t tensor) const { return plan.fates[source.tensors[tensor].definition].is_gone; }

  Source source;
  Tensors tensors;
  Lifted lifted;
  Plan plan;
  std::vector<Edit> edits;
  std::vector<TransposedTwin> transposed;

 private:
  std::string transposes_;
  std::size_t transpose_count_ = 0;
};

}  // namespace congru::formats::onnx
