// Where the weights of a checkpoint belong in GGUF. The facts are those of llama.cpp's converter.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace congru::graph {

/// How a weight is stored in its place.
enum class Storing : std::uint8_t {
  as_it_is,
  interleaved,  ///< The two halves of each head's rows alternate.
  transposed,
  plus_one,        ///< The checkpoint's norm multiplies by one more than its weight, and ggml's by the weight.
  from_third_row,  ///< RoBERTa counts positions from two, and ggml from zero.
};

struct GgufPlace {
  std::string name;
  Storing storing = Storing::as_it_is;
  std::optional<std::size_t> expert = {};  ///< The experts of a layer are stacked in one tensor.
};

[[nodiscard]] bool knows_architecture(std::string_view architecture);

/// Null if the table lacks that architecture, or that name.
[[nodiscard]] std::optional<GgufPlace> gguf_place(std::string_view architecture, std::string_view name);

/// Whether a tensor of a checkpoint or of GGUF is a table that follows from the model's settings, such as a mask.
[[nodiscard]] bool is_computed_table(std::string_view architecture, std::string_view name);

}  // namespace congru::graph
