// The digests that earlier releases printed, where they differ from today's. They let some different models share a
// digest, and serve only to verify the lists that users stored. No reader knows of them: each function here runs fewer
// of a reader's stages, or undoes a part of its work.
#pragma once

#include <congru/graph/hash.hpp>

#include "formats/format_table.hpp"

namespace congru::formats::old {

/// The versions of the model digests before today's, newest first.
enum class Version : std::uint8_t { second, first };
inline constexpr Version versions[] = {Version::second, Version::first};

/// It is an error if that version refused the file.
Fingerprint digest(const InputFile& file, graph::HashForm form, Version version, const Progress& progress);

// Each of these gives a model that hashes as the file did then.
graph::Model read_first_onnx(const Reading& reading);
graph::Model read_second_onnx(const Reading& reading);
graph::Model read_second_gguf(const Reading& reading);

}  // namespace congru::formats::old
