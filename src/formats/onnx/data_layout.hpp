#pragma once

#include "formats/onnx/merged_model.hpp"

namespace congru::formats::onnx {

/// The contents of a new external data file, in which each distinct payload stands once.
class DataLayout {
 public:
  enum class Inline : std::uint8_t { stays, moves_out };

  /// Gives the model's tensors their ranges. The model must outlive this.
  void add(const MergedModel& model, Inline large_tensors);

  /// The edits that point the `n`th model's tensors at this file, once it has a name.
  std::vector<Edit> edits(std::size_t n, std::string_view location);

  [[nodiscard]] const Contents& contents() const { return contents_; }
  /// How many tensors use another's bytes, and did not before.
  [[nodiscard]] std::size_t newly_shared() const { return newly_shared_; }
  [[nodiscard]] bool is_used() const { return is_used_; }

 private:
  struct Placement {
    const TensorSite* site;
    std::size_t offset;
    std::size_t length;
  };

  std::size_t append(const Bytes& payload);

  Contents contents_;
  Map<Bytes, std::size_t> offsets_;
  Map<const std::byte*, std::size_t> known_ranges_;
  std::vector<const Source*> sources_;
  std::vector<std::vector<Placement>> placements_;
  std::deque<std::string> messages_;
  std::size_t newly_shared_ = 0;
  bool is_used_ = false;
};

/// Whether a model's data files hold nothing but its tensors and the zeros that align them.
bool names_all_its_data(const MergedModel& model);

}  // namespace congru::formats::onnx
