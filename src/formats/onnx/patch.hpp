#pragma once

#include <optional>

#include "formats/contents.hpp"

namespace congru::formats::onnx {

/// A change to one length-delimited field, at any depth of a protobuf.
struct Edit {
  std::string_view payload;                     ///< Says which field, by where it lies in the file.
  std::optional<std::string_view> replacement;  ///< Null removes the field.
  bool goes_before =
      false;  ///< The replacement is whole fields, to insert. It must be listed before that field's other edits.
};

/// The file with those edits, and the lengths around them corrected. Every other byte is kept. An edit
/// inside a field that is itself edited is passed over. The result points into the file and the replacements.
Contents patch(const InputFile& file, std::vector<Edit> edits);

}  // namespace congru::formats::onnx
