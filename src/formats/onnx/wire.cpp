#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

void skip_group(Key start, std::string_view& message) {
  constexpr std::size_t deepest = 100;  // Protobuf's own limit.
  std::vector<std::uint32_t> open;
  for (Key key = start;; key = next_token(message).key) {
    if ((key & 7U) == wire_type::group_start) open.push_back(number_of(key));
    if (open.size() > deepest) throw protozero::invalid_tag_exception();
    if ((key & 7U) != wire_type::group_end) continue;
    if (open.empty() || open.back() != number_of(key)) throw protozero::invalid_tag_exception();
    open.pop_back();
    if (open.empty()) return;
  }
}

void add_entry(std::string& message, Key key, std::string_view name, std::string_view value) {
  std::string entry;
  add_field(entry, entry_field::key, name);
  add_field(entry, entry_field::value, value);
  add_field(message, key, entry);
}

}  // namespace congru::formats::onnx
