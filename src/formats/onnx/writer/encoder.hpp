#pragma once

#include "formats/contents.hpp"
#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

/// A protobuf message that is being written. Small fields go into `text`, and payloads stay where they lie.
class Encoder {
 public:
  template <class Fill>
  void nested(Key key, const Fill& fill) {
    add_varint(text, key);
    const std::size_t gap = contents().reserve_varint();
    const std::size_t start = contents_.size();
    fill();
    contents_.fill_varint(gap, contents().size() - start);
  }

  /// Leaves out an empty one.
  void add_text(Key key, std::string_view value) {
    if (!value.empty()) add_field(text, key, value);
  }

  /// All that is written so far.
  Contents& contents() {
    if (!text.empty()) contents_.add_copy(text);
    text.clear();
    return contents_;
  }

  std::string text;

 private:
  Contents contents_;
};

}  // namespace congru::formats::onnx
