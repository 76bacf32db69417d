#pragma once

#include <congru/attr/types.hpp>

namespace congru::detail {

/// Such as `i32[3]{1, 2, 3}` or `f32[64,64]{all 0.0}`. Only the first few elements are shown.
inline std::string tensor_text(const TensorType& type, bool splat, FunctionRef<std::string(std::size_t)> element) {
  constexpr std::size_t most_shown = 8;
  const std::size_t count = type.element_count();
  if (splat && count > 1) return to_string(type) + "{all " + element(0) + '}';
  std::string text = to_string(type) + '{';
  for (std::size_t i = 0; i < count && i < most_shown; ++i) text += (i == 0 ? "" : ", ") + element(i);
  return text + (count > most_shown ? ", ...}" : "}");
}

}  // namespace congru::detail
