// Which keys of a GGUF file can change what a model does. The rules are llama.cpp's.
#pragma once

#include "formats/gguf_header.hpp"

namespace congru::formats::gguf {

/// Any key that congru does not know is one, unless it is under `general` or `quantize`. Where only a part of a key
/// matters, its setting has that part alone. Digests rest on this: see docs/formats.md.
Map<String, graph::Setting> settings_of(const Header& header);

/// The keys that describe the model.
Map<String, String> metadata_of(const Header& header);

}  // namespace congru::formats::gguf
