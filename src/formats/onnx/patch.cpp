#include "formats/onnx/patch.hpp"

#include <algorithm>

#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

Contents patch(const InputFile& file, std::vector<Edit> edits) {
  // Edits mostly come in order already, which a merge sort turns to account.
  std::ranges::stable_sort(edits, std::less{}, [](const Edit& edit) { return edit.payload.data(); });

  struct Message {
    FileText rest;
    std::size_t length_gap;
    std::size_t start;
  };
  Contents contents;
  std::vector<Message> open{{file.keep(file.text()), 0, 0}};
  auto edit = edits.begin();
  const auto has_edit_in = [&](std::string_view bytes) {
    return edit != edits.end() && edit->payload.data() <= bytes.data() + bytes.size();
  };
  // A new name lies anywhere in the file, so it is read now, while that is counted.
  const auto add_replacement = [&](std::string_view text) {
    const bool is_in_file =
        std::less_equal{}(file.text().begin(), text.begin()) && std::less{}(text.begin(), file.text().end());
    is_in_file ? contents.add_copy(file.keep(text)) : contents.add(text);
  };
  while (true) {
    Message& message = open.back();
    if (message.rest.empty() || !has_edit_in(message.rest)) {
      contents.add(message.rest, &file.bytes());
      if (open.size() == 1) return contents;
      contents.fill_varint(message.length_gap, contents.size() - message.start);
      open.pop_back();
      continue;
    }
    const WireField field = next_field(message.rest);
    if (edit->goes_before && edit->payload.data() == field.payload.data())
      contents.add(edit++->replacement.value_or(""));
    if (!has_edit_in(field.whole)) {
      contents.add(field.whole, &file.bytes());
      continue;
    }
    const Edit& first = *edit;
    const bool is_target = first.payload.data() == field.payload.data();
    while (is_target && has_edit_in(field.whole)) ++edit;
    if (is_target && !first.replacement) continue;

    const char* tag_end = field.whole.data();
    protozero::skip_varint(&tag_end, field.payload.begin());
    contents.add({field.whole.begin(), tag_end}, &file.bytes());
    const std::size_t gap = contents.reserve_varint();
    if (is_target) {
      contents.fill_varint(gap, first.replacement->size());
      add_replacement(*first.replacement);
    } else {
      open.push_back({file.keep(field.payload), gap, contents.size()});
    }
  }
}

}  // namespace congru::formats::onnx
