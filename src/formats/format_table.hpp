#pragma once

#include <congru/formats/read.hpp>

namespace congru::formats {

/// The rules by which a file is read. The first are those of version 1 of the model digests: they let some different
/// models share a digest, and serve only to verify the lists that users stored.
enum class Edition : std::uint8_t { first, current };

/// Without origins a program is quicker to make, and its equal terms are one object.
enum class Origins : std::uint8_t { kept, left_out };

graph::Model read_onnx(Context& context, const std::filesystem::path& path, const ReadOptions& options, Edition edition,
                       Origins origins);
graph::Model read_safetensors(const std::filesystem::path& path, const ReadOptions& options, Edition edition);

}  // namespace congru::formats
