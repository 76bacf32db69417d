#pragma once

#include <congru/attr/dense.hpp>
#include <vector>

namespace congru {

struct NonFinite {
  std::size_t nans = 0, infinities = 0;
};

/// Floats among other bytes: `count` of them side by side, at `offset` of each record.
struct StoredFloats {
  /// A complex element is two floats. A tensor of anything else has none.
  static StoredFloats of(const DenseAttr& tensor);

  DType type = DType::f32;
  Bytes records = {};
  std::size_t record_size = 1, offset = 0, count = 0;
  std::size_t copies = 1;  ///< How many elements each stands for.
};

/// For each of them. All cores share the work.
[[nodiscard]] std::vector<NonFinite> count_non_finite(std::span<const StoredFloats> all);

}  // namespace congru
