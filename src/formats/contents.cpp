#include "formats/contents.hpp"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

namespace congru::formats {

void Contents::add(std::string_view part, const Bytes* source) {
  if (part.empty()) return;
  size_ += part.size();
  if (Part* last = parts_.empty() ? nullptr : &parts_.back();
      last && last->data && last->source == source && last->data + last->size == part.data()) {
    last->size += part.size();
  } else {
    parts_.push_back({part.data(), part.size(), source});
  }
}

void Contents::add_copy(std::string_view part) {
  // A buffer never grows, since parts point into it.
  if (copies_.empty() || copies_.back().capacity() - copies_.back().size() < part.size())
    copies_.emplace_back().reserve(std::max(part.size(), std::clamp<std::size_t>(size_, 256, 64 << 10U)));
  const std::size_t start = copies_.back().size();
  add(std::string_view(copies_.back() += part).substr(start));
}

void Contents::add(std::size_t size, Producer produce) {
  size_ += size;
  parts_.push_back({nullptr, size, nullptr, &producers_.emplace_back(std::move(produce))});
}

void Contents::add(std::shared_ptr<const Contents> other) {
  size_ += other->size_;
  parts_.insert(parts_.end(), other->parts_.begin(), other->parts_.end());
  others_.push_back(std::move(other));
}

std::size_t Contents::reserve_varint() {
  parts_.push_back({nullptr, 0, nullptr});
  return parts_.size() - 1;
}

void Contents::fill_varint(std::size_t gap, std::size_t value) {
  parts_[gap].size = value;
  size_ += static_cast<std::size_t>(protozero::length_of_varint(value));
}

Bytes Contents::bytes() const {
  return Bytes::build(size_, [&](std::span<std::byte> bytes) {
    auto* next = reinterpret_cast<char*>(bytes.data());
    each_block([&](std::string_view block) { next += block.copy(next, block.size()); });
  });
}

void Contents::each_block(FunctionRef<void(std::string_view)> f) const {
  constexpr std::size_t gathered_size = std::size_t{256} << 10U;
  std::string gathered;
  const auto flush = [&] {
    if (!gathered.empty()) f(gathered);
    gathered.clear();
  };
  for (const Part& part : parts_) {
    if (part.produce) {
      flush();
      (*part.produce)(f);
      continue;
    }
    if (!part.data) {
      protozero::add_varint_to_buffer(&gathered, part.size);
      continue;
    }
    for (std::size_t offset = 0; offset < part.size; offset += block_size) {
      const std::string_view block(part.data + offset, std::min(block_size, part.size - offset));
      std::optional<Bytes::Visit> visit;
      if (part.source) visit.emplace(*part.source, as_bytes(block));
      if (block.size() < gathered_size) {
        gathered += block;
      } else {
        flush();
        if (visit) visit->load();  // A fault inside write() is slow.
        f(block);
      }
    }
    if (gathered.size() >= gathered_size) flush();
  }
  flush();
}

bool Contents::is_in(const fs::path& path) const {
  if (!fs::is_regular_file(path) || fs::file_size(path) != size_) return false;
  const Bytes file = Bytes::map_file(path);
  bool same = true;
  std::size_t offset = 0;
  each_block([&](std::string_view block) {
    same = same && file.slice(offset, block.size()) == Bytes::borrow(as_bytes(block));
    offset += block.size();
  });
  return same;
}

}  // namespace congru::formats
