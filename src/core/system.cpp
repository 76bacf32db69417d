#include "core/system.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <new>

namespace congru::detail::system {
namespace {

constexpr const char* acl_attribute = "system.posix_acl_access";
/// MADV_POPULATE_READ, which came with Linux 5.14. A build on older headers may well run on a newer kernel.
constexpr int populate_read = 22;

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

std::size_t allowed_cores() {
  std::array<cpu_set_t, 8> allowed{};  // Linux supports up to 8,192 processors.
  sched_getaffinity(0, sizeof allowed, allowed.data());
  return static_cast<std::size_t>(CPU_COUNT_S(sizeof allowed, allowed.data()));
}

bool register_fences() { return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

bool fence_all_threads() { return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED); }

std::byte* map_memory(std::size_t size) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

void prefer_huge_pages(void* start, std::size_t size) noexcept { madvise(start, size, MADV_HUGEPAGE); }

void load_pages(void* start, std::size_t size) noexcept { madvise(start, size, populate_read); }

void release_pages(void* start, std::size_t size) noexcept { madvise(start, size, MADV_DONTNEED); }

int open_unnamed(const char* folder, mode_t mode) { return open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode); }

std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

bool rename_unless_taken(const char* from, const char* to) {
  return syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0;
}

void reserve_space(int descriptor, off_t size) noexcept { fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, size); }

void start_writing(int descriptor, off_t offset, off_t size) noexcept {
  sync_file_range(descriptor, offset, size, SYNC_FILE_RANGE_WRITE);
}

std::optional<std::string> access_list(const char* path) {
  std::string list(static_cast<std::size_t>(std::max<ssize_t>(0, getxattr(path, acl_attribute, nullptr, 0))), 0);
  if (!list.empty() && getxattr(path, acl_attribute, list.data(), list.size()) < 0) return std::nullopt;
  return list;
}

void set_access_list(int descriptor, const std::string& list) noexcept {
  list.empty() ? fremovexattr(descriptor, acl_attribute)
               : fsetxattr(descriptor, acl_attribute, list.data(), list.size(), 0);
}

timespec modified_at(const struct stat& status) noexcept { return status.st_mtim; }

}  // namespace congru::detail::system
