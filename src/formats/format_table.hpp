// The formats, and what each one's reader is given.
#pragma once

#include <congru/formats/read.hpp>

#include "formats/input_file.hpp"

namespace congru::formats {

/// Without origins a program is quicker to make, and its equal terms are one object.
enum class Origins : std::uint8_t { kept, left_out };

struct Reading {
  /// Another file of the model.
  [[nodiscard]] InputFile open(const fs::path& path) const { return InputFile(path, options.in_memory); }

  Context& context;
  const InputFile& file;
  const ReadOptions& options;
  Origins origins = Origins::kept;
};

graph::Model read_onnx(const Reading& reading);
graph::Model read_safetensors(const Reading& reading);
/// The same, but it takes the headers that only the official reader refuses.
graph::Model read_lax_safetensors(const Reading& reading);
graph::Model read_gguf(const Reading& reading);
/// By the file's format.
graph::Model read_model(const Reading& reading);

/// By its extension alone.
std::optional<Format> named_format(const fs::path& path);
Format format_of(const InputFile& file);

/// What a user has named: a file, a pipe, `-`, or a folder with one model.
InputFile open_model(const fs::path& path, bool in_memory = false);

/// The files that an index of safetensors shards names. Empty if it is no such index.
std::vector<std::string> shards_named_by(const fs::path& index);

/// Such as `model-00002-of-00003.gguf`, or the same for safetensors.
struct SplitName {
  [[nodiscard]] std::string of_part(std::size_t other) const;

  std::string prefix, extension;
  std::size_t number, count;
};
std::optional<SplitName> split_name(const fs::path& path);

}  // namespace congru::formats
