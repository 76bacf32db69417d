#include "formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <congru/formats/dedup.hpp>
#include <random>

#include "core/file.hpp"

namespace congru::formats {
namespace {

using congru::detail::fail_system;
using congru::detail::File;

/// A fixed array, because a signal handler reads it. Each output has a mapped input, and Linux allows a process
/// fewer mappings than this by default.
std::array<std::atomic<const char*>, std::size_t{1} << 16U> unfinished;

void replace_unfinished(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : unfinished) {
    if (const char* expected = before; slot == before && slot.compare_exchange_strong(expected, after)) return;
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
    if (offset - started >= static_cast<off_t>(Contents::block_size)) {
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
