#include "formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <congru/formats/write.hpp>
#include <random>

#include "core/system.hpp"

namespace congru::formats {
namespace {

using congru::detail::fail_system;
using congru::detail::File;
namespace os = congru::detail::system;

/// A fixed array, because a signal handler reads it. Each output has a mapped input, and Linux allows a process
/// fewer mappings than this by default.
std::array<std::atomic<const char*>, std::size_t{1} << 16U> unfinished;

void replace_unfinished(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : unfinished) {
    if (const char* expected = before; slot == before && slot.compare_exchange_strong(expected, after)) return;
  }
}

std::string temporary_name(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format(".congru-{:08x}{:08x}.tmp", random(), random());
}

/// An unnamed file stays open until it is linked.
bool can_stay_unnamed(const File& file) {
  rlimit open_files = {};
  getrlimit(RLIMIT_NOFILE, &open_files);
  return file.descriptor >= 0 && static_cast<rlim_t>(file.descriptor) < open_files.rlim_cur / 2 &&
         access(os::path_of(file.descriptor).c_str(), F_OK) == 0;
}

/// Returns false if the name is taken.
bool link_to(const std::string& existing, const fs::path& path, const fs::path& named_in_errors) {
  if (linkat(AT_FDCWD, existing.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  if (errno != EEXIST) fail_system(named_in_errors);
  return false;
}

}  // namespace

void discard_unfinished_files() noexcept {
  for (const std::atomic<const char*>& slot : unfinished) {
    if (const char* name = slot) unlink(name);
  }
}

OutputFile::Temporary::Temporary(const fs::path& folder) : name(temporary_name(folder)) {
  replace_unfinished(nullptr, name.c_str());
}

OutputFile::Temporary::~Temporary() {
  unlink(name.c_str());
  replace_unfinished(name.c_str(), nullptr);
}

void OutputFile::create(const fs::path& path, mode_t mode) {
  if (can_stay_unnamed(file_.emplace(os::open_unnamed(folder_of(path).c_str(), mode)))) return;
  // NFS and FAT have no unnamed files.
  file_.reset();
  file_.emplace(open(temporary_.emplace(folder_of(path)).name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (file_->descriptor < 0) fail_system(path);
}

OutputFile::OutputFile(const fs::path& path, const Contents& contents, const Permissions& permissions, Meter& meter) {
  create(path, permissions.mode);
  const File& file = *file_;
  permissions.apply(file.descriptor, path);

  // Only a hint: it speeds the writes up, and they report a full disk themselves.
  os::reserve_space(file.descriptor, static_cast<off_t>(contents.size()));

  off_t offset = 0;
  off_t started = 0;
  contents.each_block([&](std::string_view block) {
    detail::write_all(file, block, path);
    offset += static_cast<off_t>(block.size());
    // The disk works on what is written while the rest is being copied, which leaves fsync little to do.
    if (offset - started >= static_cast<off_t>(Contents::block_size)) {
      os::start_writing(file.descriptor, started, offset - started);
      started = offset;
    }
    meter.advance(block.size());
  });
  if (fsync(file.descriptor) != 0) fail_system(path);
  if (temporary_) file_.reset();
}

bool OutputFile::publish(const fs::path& path) {
  if (!temporary_) return link_to(os::path_of(file_->descriptor), path, path);
  if (os::rename_unless_taken(temporary_->name.c_str(), path.c_str())) return true;
  if (errno == EEXIST) return false;
  return link_to(temporary_->name, path, path);  // NFS has links, but not that kind of rename.
}

void OutputFile::replace(const fs::path& path) {
  if (!temporary_) {
    if (publish(path)) return;
    link_to(os::path_of(file_->descriptor), temporary_.emplace(folder_of(path)).name, path);
  }
  if (rename(temporary_->name.c_str(), path.c_str()) != 0) fail_system(path);
}

void sync_folder(const fs::path& folder) {
  const File opened(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (opened.descriptor >= 0 && fsync(opened.descriptor) != 0 && errno != EINVAL) fail_system(folder);
}

SignalsHeld::SignalsHeld() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before_);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void require_replaceable(const fs::path& output, std::string_view extension, FunctionRef<void()> read) {
  if (!fs::is_regular_file(output) || fs::file_size(output) == 0) return;
  try {
    read();
  } catch (const Error&) {
    if (has_extension(output, extension)) return;
    throw Error(fmt::format("{}: it is not a {} file, and may be a model's data; remove it to write there",
                            output.string(), extension));
  }
}

}  // namespace congru::formats
