#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <congru/core/bytes.hpp>
#include <congru/core/ref.hpp>
#include <cstring>
#include <vector>

#include "core/file.hpp"
#include "core/parallel.hpp"
#include "core/system.hpp"

namespace congru {
namespace {

using detail::chunk_size;

constexpr std::size_t huge_page = std::size_t{2} << 20U;

std::byte* align_up(std::byte* address, std::size_t alignment) {
  return address + (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

std::shared_ptr<void> own_mapping(void* address, std::size_t size) {
  return {address, [size](void* mapping) { munmap(mapping, size); }};
}

template <class Owner>
struct MappedFile : Owner {
  Bytes::Span whole;
  std::shared_ptr<void> mapping;
};

std::byte* writable(const Bytes& fresh) { return const_cast<std::byte*>(fresh.data()); }

}  // namespace

Bytes Bytes::wrap(Span bytes, std::shared_ptr<const void> owner) {
  struct Wrapper : Owner {
    std::shared_ptr<const void> held;
  };
  return {bytes,
          new Wrapper{{{}, false, [](Owner* self) noexcept { delete static_cast<Wrapper*>(self); }}, std::move(owner)}};
}

Bytes Bytes::allocate(std::size_t size) {
  if (size == 0) return {};
  if (size < huge_page) {
    struct Block : Owner {
      std::size_t size;
    };
    const auto free = [](Owner* self) noexcept { detail::free_block(self, static_cast<Block*>(self)->size); };
    const std::size_t total = sizeof(Block) + alignment - alignof(Block) + size;
    auto* owner = new (detail::allocate_block(total)) Block{{{}, false, free}, total};
    return {{align_up(reinterpret_cast<std::byte*>(owner + 1), alignment), size}, owner};
  }
  // Huge pages make the first touch several times cheaper, and a mapping goes back to the system at once.
  const std::size_t padded = size + 2 * huge_page;
  if (padded < size) throw std::bad_alloc();
  std::byte* memory = detail::system::map_memory(padded);
  std::byte* data = align_up(memory, huge_page);
  detail::system::prefer_huge_pages(data, size + huge_page / 4);  // The last page too, if it is nearly full.
  return wrap({data, size}, own_mapping(memory, padded));
}

Bytes Bytes::copy(Span bytes) {
  Bytes result = allocate(bytes.size());
  const auto copy_part = [&](std::size_t offset, std::size_t length) {
    std::memcpy(writable(result) + offset, bytes.data() + offset, length);
    return true;
  };
  if (bytes.size() > chunk_size) {
    detail::all_chunks(bytes.size(), copy_part);
  } else if (!bytes.empty()) {
    copy_part(0, bytes.size());
  }
  return result;
}

Bytes Bytes::build(std::size_t size, FunctionRef<void(std::span<std::byte>)> write) {
  Bytes result = allocate(size);
  if (size != 0 && size < huge_page) std::memset(writable(result), 0, size);  // A new mapping is zero already.
  write({writable(result), size});
  return result;
}

Bytes Bytes::map_file(const std::string& path) {
  const detail::File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));  // A pipe must not block.
  struct stat status = {};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0) detail::fail_system(path);
  if (!S_ISREG(status.st_mode)) {
    throw Error(fmt::format("{}: is {}", path, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"));
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor, 0);
  if (memory == MAP_FAILED) detail::fail_system(path);
  const Span whole(static_cast<const std::byte*>(memory), size);
  using File = MappedFile<Owner>;
  std::shared_ptr<void> mapping = own_mapping(memory, size);
  return {
      whole,
      new File{{{}, true, [](Owner* self) noexcept { delete static_cast<File*>(self); }}, whole, std::move(mapping)}};
}

void Bytes::own() {
  if (!is_borrowed()) return;
  const std::uint64_t known_hash = hash_;
  *this = copy(span_);
  hash_ = known_hash;
}

Bytes Bytes::slice(std::size_t offset, std::size_t size) const {
  if (offset > span_.size() || size > span_.size() - offset) {
    throw Error(fmt::format("{} bytes at offset {} lie outside a payload of {}", size, offset, span_.size()));
  }
  Bytes result = *this;
  result.span_ = span_.subspan(offset, size);
  if (size != span_.size()) result.hash_ = 0;
  return result;
}

void Bytes::advise(Span part, bool is_needed) const noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (!owner_ || !owner_->is_file || part.size() < page) return;
  // One fault may map a whole huge page of the file, so reading a part also brings in its surroundings.
  const std::size_t unit = is_needed ? page : huge_page;
  const Span file = static_cast<const MappedFile<Owner>*>(owner_)->whole;
  const auto offset = static_cast<std::size_t>(part.data() - file.data());
  const std::size_t start = offset / unit * unit;
  const std::size_t end = std::min(file.size(), (offset + part.size() + unit - 1) / unit * unit);
  (is_needed ? detail::system::load_pages : detail::system::release_pages)(const_cast<std::byte*>(file.data()) + start,
                                                                           end - start);
}

bool Bytes::repeats_every(std::size_t period) const {
  if (size() <= period) return true;
  if (data()[0] != data()[period]) return false;
  // libc's memcmp is vectorised for the running CPU, and the overlap means memory is read only once.
  const auto repeats = [&](std::size_t offset, std::size_t length) {
    return std::memcmp(data() + offset, data() + offset + period, length) == 0;
  };
  const std::size_t compared = size() - period;
  if (!repeats(0, std::min<std::size_t>(compared, 4096))) return false;
  return compared <= 4096 || detail::all_chunks(compared, [&](std::size_t offset, std::size_t length) {
           const Visit part(*this, offset, length);
           return repeats(offset, length);
         });
}

std::uint64_t Bytes::first_hash() const {
  std::uint64_t result = 0;
  if (size() <= chunk_size) {
    result = hash_bytes(Visit(*this).data(), size());
  } else {
    std::vector<std::uint64_t> parts(detail::chunk_count(size()));
    detail::all_chunks(size(), [&](std::size_t offset, std::size_t length) {
      parts[offset / chunk_size] = hash_bytes(Visit(*this, offset, length).data(), length);
      return true;
    });
    result = hash_bytes(parts.data(), parts.size() * sizeof(std::uint64_t));
  }
  __atomic_store_n(&hash_, result, __ATOMIC_RELAXED);
  return result;
}

bool Bytes::equals_large(const Bytes& other) const {
  const Bytes& a = *this;
  const Bytes& b = other;
  if (a.data() == b.data()) return true;
  const bool are_equal = detail::all_chunks(a.size(), [&](std::size_t offset, std::size_t length) {
    return std::memcmp(Visit(a, offset, length).data(), Visit(b, offset, length).data(), length) == 0;
  });
  if (const std::uint64_t hash = a.cached_hash() | b.cached_hash(); are_equal && hash != 0) {
    for (const Bytes* payload : {&a, &b}) __atomic_store_n(&payload->hash_, hash, __ATOMIC_RELAXED);
  }
  return are_equal;
}

}  // namespace congru
