#pragma once

#include <congru/containers/map.hpp>
#include <congru/structure/fingerprint.hpp>

#include "core/text_buffer.hpp"

namespace congru::detail {

using Digest = decltype(Fingerprint::bytes);

Digest sha256(const void* data, std::size_t size) noexcept;
/// The same, letting go of mapped pages as it passes them.
Digest sha256(const Bytes& payload) noexcept;
/// The same, but faster for a short message, which it pads in place.
Digest sha256_padding(TextBuffer& message);

/// The digest of a payload is the SHA-256 of the SHA-256s of its chunks, so all cores can share the work.
class PayloadDigests {
 public:
  /// The payload must outlive this.
  void add(const Bytes& payload);
  void compute();
  [[nodiscard]] const Digest& of(const Bytes& payload) const;

 private:
  std::vector<const Bytes*> payloads_;
  Map<std::pair<const std::byte*, std::size_t>, std::size_t> indices_;
  std::vector<Digest> digests_;
};

}  // namespace congru::detail
