// The header of one GGUF file, of version 2 or 3: typed keys, and then where each tensor lies.
#pragma once

#include <congru/graph/model.hpp>

#include "formats/input_file.hpp"

namespace congru::formats::gguf {

struct Tensor {
  std::string_view name;
  Array<std::int64_t> shape;  ///< Outermost first, which is the reverse of the file's order.
  std::uint32_t type;
  std::uint64_t offset;
  std::string_view room = {};  ///< From its start to the next tensor's, or to the end of the file.
};

struct Header {
  explicit Header(const InputFile& file);

  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view key) const {
    return entries.contains(key) ? entries.at(key).number : std::nullopt;
  }

  Map<std::string_view, graph::Setting> entries;
  std::vector<Tensor> tensors;
};

}  // namespace congru::formats::gguf
