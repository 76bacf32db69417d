#pragma once

#include "formats/onnx/merged_model.hpp"
#include "formats/onnx/raw_data.hpp"

namespace congru::formats::onnx {

/// Where the tensors of merged models go in a new external data file.
class DataLayout {
 public:
  enum class Inline : std::uint8_t { stays, moves_out };

  /// Gives the model's tensors their ranges. The model must outlive this.
  void add(const MergedModel& model, Inline large_tensors);

  /// The edits that point the `n`th model's tensors at this file, once it has a name.
  std::vector<Edit> edits(std::size_t n, std::string_view location);

  [[nodiscard]] const Contents& contents() const { return file_.contents(); }
  /// How many tensors use another's bytes, and did not before.
  [[nodiscard]] std::size_t newly_shared() const { return file_.shared(); }
  [[nodiscard]] bool is_used() const { return is_used_; }

 private:
  struct Placement {
    const TensorSite* site;
    std::size_t offset;
    std::size_t length;
  };

  DataFile file_;
  Map<const std::byte*, std::size_t> known_ranges_;
  std::vector<const Source*> sources_;
  std::vector<std::vector<Placement>> placements_;
  std::deque<std::string> messages_;
  bool is_used_ = false;
};

}  // namespace congru::formats::onnx
