#include <congru/core/ref.hpp>
#include <congru/core/string.hpp>
#include <cstring>
#include <limits>

namespace congru {

String::Text String::header_for(std::string_view text) {
  if (text.size() > std::numeric_limits<std::uint32_t>::max()) throw Error("a String holds less than 4 GiB");
  return {{}, static_cast<std::uint32_t>(text.size()), hash_bytes(text.data(), text.size()), text.data()};
}

const String::Text* String::allocate(std::string_view text) {
  return text.empty() ? nullptr : allocate(header_for(text));
}

const String::Text* String::allocate(const Text& header) {
  auto* memory = static_cast<char*>(detail::allocate_block(sizeof(Text) + header.size + 1));
  char* characters = memory + sizeof(Text);
  std::memcpy(characters, header.characters, header.size);
  characters[header.size] = '\0';
  return new (memory) Text{{}, header.size, header.hash, characters};
}

void String::free(const Text* text) noexcept {
  detail::free_block(const_cast<Text*>(text), sizeof(Text) + text->size + 1);
}

void String::own() {
  if (is_borrowed()) text_ = allocate(*text_);
}

}  // namespace congru
