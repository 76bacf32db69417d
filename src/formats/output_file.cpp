#include "formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <congru/formats/dedup.hpp>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <random>

namespace congru::formats {
namespace {

using congru::detail::fail_system;
using congru::detail::File;

constexpr std::size_t gathered_size = std::size_t{256} << 10U;
constexpr std::size_t block_size = std::size_t{8} << 20U;

/// A fixed array, because a signal handler reads it. Names past its size are left behind on a signal.
std::array<std::atomic<const char*>, 1024> unfinished;

void replace_unfinished(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : unfinished) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

std::string temporary_name(const fs::path& beside) {
  std::random_device random;
  return folder_of(beside) / fmt::format(".congru-{:08x}{:08x}.tmp", random(), random());
}

void write_all(const File& file, std::string_view block, const fs::path& path) {
  while (!block.empty()) {
    const ssize_t written = write(file.descriptor, block.data(), block.size());
    if (written < 0 && errno == EFAULT)
      throw Error(path.string() + ": an input was cut short while it was being copied");
    if (written < 0 && errno != EINTR) fail_system(path);
    if (written > 0) block.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace

void discard_unfinished_files() noexcept {
  for (const std::atomic<const char*>& slot : unfinished) {
    if (const char* name = slot) unlink(name);
  }
}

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

std::size_t Contents::reserve_varint() {
  parts_.push_back({nullptr, 0, nullptr});
  return parts_.size() - 1;
}

void Contents::fill_varint(std::size_t gap, std::size_t value) {
  parts_[gap].size = value;
  size_ += static_cast<std::size_t>(protozero::length_of_varint(value));
}

void Contents::each_block(FunctionRef<void(std::string_view)> f) const {
  std::string gathered;
  const auto flush = [&] {
    if (!gathered.empty()) f(gathered);
    gathered.clear();
  };
  for (const Part& part : parts_) {
    if (!part.data) {
      protozero::add_varint_to_buffer(&gathered, part.size);
      continue;
    }
    for (std::size_t offset = 0; offset < part.size; offset += block_size) {
      const std::string_view block(part.data + offset, std::min(block_size, part.size - offset));
      if (block.size() < gathered_size) {
        gathered += block;
      } else {
        flush();
        if (part.source) part.source->will_read(as_bytes(block));  // A fault inside write() is slow.
        f(block);
      }
      if (part.source) part.source->done_with(as_bytes(block));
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

OutputFile::Temporary::Temporary(const fs::path& beside) : name(temporary_name(beside)) {
  replace_unfinished(nullptr, name.c_str());
}

OutputFile::Temporary::~Temporary() {
  unlink(name.c_str());
  replace_unfinished(name.c_str(), nullptr);
}

OutputFile::OutputFile(fs::path path, const Contents& contents, Meter& meter)
    : path_(std::move(path)), temporary_(path_) {
  struct stat replaced = {};
  const bool replaces = stat(path_.c_str(), &replaced) == 0;
  if (replaces && !S_ISREG(replaced.st_mode)) throw Error(path_.string() + ": is not a regular file");
  const mode_t mode = replaces ? replaced.st_mode & 0777U : 0666U;
  const File file(open(temporary_.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file.descriptor < 0) fail_system(path_);
  if (replaces) fchmod(file.descriptor, mode);  // Undoes the umask.

  // Only a hint: it speeds the writes up, and they report a full disk themselves.
  fallocate(file.descriptor, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(contents.size()));

  off_t offset = 0;
  off_t started = 0;
  contents.each_block([&](std::string_view block) {
    write_all(file, block, path_);
    offset += static_cast<off_t>(block.size());
    // The disk works on what is written while the rest is being copied, which leaves fsync little to do.
    if (offset - started >= static_cast<off_t>(block_size)) {
      sync_file_range(file.descriptor, started, offset - started, SYNC_FILE_RANGE_WRITE);
      started = offset;
    }
    meter.advance(block.size());
  });
  if (fsync(file.descriptor) != 0) fail_system(path_);
}

void OutputFile::commit() {
  if (rename(temporary_.name.c_str(), path_.c_str()) != 0) fail_system(path_);
  // Renames must reach the disk in order: data before the model that names it.
  const File folder(open(folder_of(path_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.descriptor >= 0 && fsync(folder.descriptor) != 0 && errno != EINVAL) fail_system(path_);
}

}  // namespace congru::formats
