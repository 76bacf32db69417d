#pragma once

#include <congru/attr/dense.hpp>

#include "formats/contents.hpp"

namespace congru::formats::onnx {

/// A tensor's elements as `raw_data` holds them. A splat or packed booleans are spread out only as they are written.
class RawData {
 public:
  explicit RawData(Bytes bytes) : bytes_(std::move(bytes)), size_(bytes_.size()) {}
  explicit RawData(const DenseAttr& tensor);

  [[nodiscard]] std::size_t size() const { return size_; }
  void add_to(Contents& contents) const;

  /// Equal ones have the same bytes.
  friend bool operator==(const RawData&, const RawData&) = default;
  friend std::uint64_t congru_hash(const RawData& data) { return hash_combine(data.bytes_.hash(), data.size_); }

 private:
  Bytes bytes_;
  std::size_t size_;
  Ref<DenseAttr> packed_;  // Set if `bytes_` is not yet the raw data.
};

/// The contents of a new external data file, in which each distinct payload stands once.
class DataFile {
 public:
  /// These return the offset. What may be written into needs a range of its own.
  std::size_t append(const RawData& payload);
  std::size_t share(const RawData& payload);

  [[nodiscard]] const Contents& contents() const { return contents_; }
  /// How many payloads use an earlier one's range.
  [[nodiscard]] std::size_t shared() const { return shared_; }

 private:
  Contents contents_;
  Map<RawData, std::size_t> offsets_;
  std::size_t shared_ = 0;
};

/// Whether a tensor is worth keeping in external data, and can be. Shape inference cannot read that, and follows any
/// list of integers in case it becomes a shape.
bool suits_external_data(const TensorType& type);

}  // namespace congru::formats::onnx
