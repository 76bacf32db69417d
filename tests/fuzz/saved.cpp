// Saved IR that loads is a sound term. The header is corrected first, or nothing would get past the checksum.
#include <congru/loops.hpp>

#include "fuzz/target.hpp"
#include "structure/stored/saved_format.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace congru;
  std::string saved(fuzz::as_text(data, size));
  if (detail::saved::Header header{}; size >= sizeof header) {
    std::memcpy(&header, data, sizeof header);
    header.file_size = size;
    header.message_size = std::min(header.message_size, size - sizeof header);
    std::memcpy(saved.data(), &header, sizeof header);
    header.checksum = detail::saved::checksum(Bytes::borrow(std::as_bytes(std::span(saved))));
    std::memcpy(saved.data(), &header, sizeof header);
  }
  Ref<> term;
  try {
    term = load(saved);
    fuzz::require(!to_string(term).empty() && !to_dot(term).empty());
  } catch (const Error&) {
    return 0;
  }
  const Ref<> again = load(save(term));
  fuzz::require(to_string(again) == to_string(term));
  fuzz::require(fingerprint(again, free_variables(again)) == fingerprint(term, free_variables(term)));
  fuzz::require(diff(again, term).empty() == structural_equal(again, term));
  return 0;
}
