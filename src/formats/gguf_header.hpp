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

  /// These three give nothing for a key that is absent, or has another type.
  [[nodiscard]] std::optional<std::string_view> text(std::string_view key) const;
  [[nodiscard]] std::optional<std::vector<std::string_view>> texts(std::string_view key) const;
  /// A byte for each.
  [[nodiscard]] std::optional<std::string_view> booleans(std::string_view key) const;

  Map<std::string_view, graph::Setting> entries;
  std::vector<Tensor> tensors;
};

}  // namespace congru::formats::gguf
