#include "structure/sha256.hpp"

#include <atomic>

#include "core/parallel.hpp"

namespace congru::detail {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Looking the algorithm up costs more than hashing a node.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  if (!context_ || EVP_DigestInit_ex2(context_.get(), algorithm, nullptr) != 1) fail("OpenSSL provides no SHA-256");
}

Digest Sha256::operator()(const void* data, std::size_t size) {
  Digest digest;
  if (EVP_DigestUpdate(context_.get(), data, size) != 1 ||
      EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) != 1 ||
      EVP_DigestInit_ex2(context_.get(), nullptr, nullptr) != 1) {
    fail("OpenSSL failed to compute a SHA-256");
  }
  return digest;
}

void PayloadDigests::add(const Bytes& payload) {
  const std::size_t index = indices_.get_or_set({payload.data(), payload.size()}, payloads_.size());
  if (index == payloads_.size()) payloads_.push_back(&payload);
}

void PayloadDigests::compute() {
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
  std::atomic<bool> failed = false;
  parallel_for(batch_ends.size(), [&](std::size_t batch) {
    try {
      Sha256 sha256;
      for (std::size_t i = batch == 0 ? 0 : batch_ends[batch - 1]; i < batch_ends[batch]; ++i) {
        parts[i] = sha256(chunks[i].bytes.data(), chunks[i].bytes.size());
        chunks[i].payload->done_with(chunks[i].bytes);
      }
    } catch (const std::exception&) {
      failed = true;
    }
  });
  if (failed) fail("OpenSSL failed to compute a SHA-256");

  Sha256 sha256;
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
