#include "formats/output_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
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

enum class Linked : std::uint8_t { yes, name_is_taken, not_possible };

Linked link_to(const std::string& existing, const fs::path& path, const fs::path& named_in_errors) {
  if (linkat(AT_FDCWD, existing.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return Linked::yes;
  if (errno == EEXIST) return Linked::name_is_taken;
  // File systems and sandboxes have many ways to say that they allow no links.
  constexpr std::array refusals = {EPERM, EACCES, EOPNOTSUPP, ENOSYS, EINVAL, EXDEV, EMLINK};
  if (std::ranges::count(refusals, errno) == 0) fail_system(named_in_errors);
  return Linked::not_possible;
}

/// Takes the name with an empty file, as only one run can, and renames over that. Returns false if the name is taken.
bool claim_and_rename(const std::string& existing, const fs::path& path) {
  if (File(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)).descriptor < 0) {
    if (errno != EEXIST) fail_system(path);
    return false;
  }
  if (rename(existing.c_str(), path.c_str()) == 0) return true;
  const int cause = errno;
  unlink(path.c_str());
  errno = cause;
  fail_system(path);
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

OutputFile::OutputFile(const fs::path& path, const Contents& contents, Permissions permissions, Meter& meter)
    : permissions_(std::move(permissions)) {
  if (can_stay_unnamed(file_.emplace(os::open_unnamed(folder_of(path).c_str(), permissions_.mode)))) {
    fill(*file_, path, contents, meter);
  } else {
    write_temporary(path, contents, meter);  // NFS and FAT have no unnamed files.
  }
}

void OutputFile::write_temporary(const fs::path& path, const Contents& contents, Meter& meter) {
  file_.reset();
  const std::string& name = temporary_.emplace(folder_of(path)).name;
  const File file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions_.mode));
  if (file.descriptor < 0) fail_system(path);
  fill(file, path, contents, meter);
}

void OutputFile::copy_to_temporary(const fs::path& path) {
  Contents contents;
  contents.add(Bytes::map_file(os::path_of(file_->descriptor)));
  const Progress silent;
  Meter meter(silent, "writing", contents.size());
  write_temporary(path, contents, meter);
}

void OutputFile::fill(const File& file, const fs::path& path, const Contents& contents, Meter& meter) const {
  permissions_.apply(file.descriptor, path);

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
}

bool OutputFile::publish(const fs::path& path) {
  if (file_) {
    const Linked linked = link_to(os::path_of(file_->descriptor), path, path);
    if (linked != Linked::not_possible) return linked == Linked::yes;
    copy_to_temporary(path);
  }
  if (os::rename_unless_taken(temporary_->name.c_str(), path.c_str())) return true;
  if (errno == EEXIST) return false;
  // NFS has links, but not that kind of rename. Many FUSE file systems have neither.
  const Linked linked = link_to(temporary_->name, path, path);
  return linked == Linked::not_possible ? claim_and_rename(temporary_->name, path) : linked == Linked::yes;
}

void OutputFile::replace(const fs::path& path) {
  if (file_ && publish(path)) return;
  if (file_ && link_to(os::path_of(file_->descriptor), temporary_.emplace(folder_of(path)).name, path) != Linked::yes)
    copy_to_temporary(path);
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
    throw Error(fmt::format("{}: it does not read as a {} file, and may be a model's data; remove it to write there",
                            output.string(), extension));
  }
}

}  // namespace congru::formats
