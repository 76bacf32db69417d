#include "structure/stored/sha256.hpp"

// OpenSSL 3 deprecates these calls for its EVP interface, whose start-up crashes when memory runs out. They allocate
// nothing.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <endian.h>
#include <openssl/sha.h>

#include "core/parallel.hpp"

namespace congru::detail {

Digest sha256(const void* data, std::size_t size) noexcept {
  SHA256_CTX state;
  Digest digest;
  SHA256_Init(&state);
  SHA256_Update(&state, data, size);
  SHA256_Final(digest.data(), &state);
  return digest;
}

Digest sha256(const Bytes& payload) noexcept {
  SHA256_CTX state;
  Digest digest{};
  SHA256_Init(&state);
  for (std::size_t offset = 0; offset < payload.size(); offset += 8 * chunk_size) {
    const Bytes::Visit part(payload, offset, std::min(8 * chunk_size, payload.size() - offset));
    SHA256_Update(&state, part.data(), part.span().size());
  }
  SHA256_Final(digest.data(), &state);
  return digest;
}

Digest sha256_padding(TextBuffer& message) {
  // The padding of FIPS 180-4, 5.1.1. For a node's few bytes, SHA256_Final takes as long as the hashing.
  const std::uint64_t bits = htobe64(8 * message.size());
  const std::size_t padded = (message.size() + sizeof bits) / SHA256_CBLOCK * SHA256_CBLOCK + SHA256_CBLOCK;
  char* padding = message.extend(SHA256_CBLOCK + sizeof bits);
  std::memset(padding, 0, SHA256_CBLOCK);
  *padding = static_cast<char>(0x80);
  std::memcpy(message.data() + padded - sizeof bits, &bits, sizeof bits);

  SHA256_CTX state;
  SHA256_Init(&state);
  for (std::size_t i = 0; i < padded; i += SHA256_CBLOCK)
    SHA256_Transform(&state, reinterpret_cast<const unsigned char*>(message.data() + i));
  for (SHA_LONG& word : state.h) word = htobe32(word);
  return std::bit_cast<Digest>(state.h);
}

void PayloadDigests::add(const Bytes& payload) {
  const std::size_t index = indices_.get_or_set({payload.data(), payload.size()}, payloads_.size());
  if (index == payloads_.size()) payloads_.push_back(&payload);
}

void PayloadDigests::compute() {
  if (payloads_.empty()) return;
  struct Chunk {
    const Bytes* payload;
    Bytes::Span bytes;
  };
  std::vector<Chunk> chunks;
  std::vector<std::size_t> batch_ends;  // A batch is one thread's turn: a chunk, or many small payloads.
  std::size_t batched = 0;
  for (const Bytes* payload : payloads_) {
    for (std::size_t offset = 0; offset < payload->size(); offset += chunk_size) {
      chunks.push_back({payload, payload->span().subspan(offset, std::min(chunk_size, payload->size() - offset))});
      batched += chunks.back().bytes.size();
      if (batched < 2 * chunk_size) continue;
      batch_ends.push_back(chunks.size());
      batched = 0;
    }
  }
  batch_ends.push_back(chunks.size());

  std::vector<Digest> parts(chunks.size());
  parallel_for(batch_ends.size(), [&](std::size_t batch) {
    for (std::size_t i = batch == 0 ? 0 : batch_ends[batch - 1]; i < batch_ends[batch]; ++i) {
      parts[i] = sha256(Bytes::Visit(*chunks[i].payload, chunks[i].bytes).data(), chunks[i].bytes.size());
    }
  });

  const Digest* next = parts.data();
  for (const Bytes* payload : payloads_) {
    const std::size_t count = chunk_count(payload->size());
    digests_.push_back(sha256(std::exchange(next, next + count), count * sizeof(Digest)));
  }
}

const Digest& PayloadDigests::of(const Bytes& payload) const {
  return digests_[indices_.at({payload.data(), payload.size()})];
}

}  // namespace congru::detail
