// All that congru asks of Linux beyond POSIX. A port to another system rewrites system.cpp, where a hint may do
// nothing.
#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <optional>
#include <string>

namespace congru::detail::system {

/// How many processors the calling thread's affinity allows.
std::size_t allowed_cores();

/// Whether `fence_all_threads` will work. It is slow once there are threads.
bool register_fences();
/// Makes every running thread of the process pass a full barrier.
[[nodiscard]] bool fence_all_threads();

/// Zeroed pages, for `munmap`. Throws `std::bad_alloc`.
std::byte* map_memory(std::size_t size);
/// These three are hints. Released pages read as their file, or as zeros.
void prefer_huge_pages(void* start, std::size_t size) noexcept;
void load_pages(void* start, std::size_t size) noexcept;
void release_pages(void* start, std::size_t size) noexcept;

/// A descriptor for a new file with no name, or -1.
int open_unnamed(const char* folder, mode_t mode);
/// The path by which an unnamed file can be linked.
std::string path_of(int descriptor);
/// Fails with EEXIST if the name is taken, and with another error on a file system that cannot tell.
bool rename_unless_taken(const char* from, const char* to);
/// These two are hints.
void reserve_space(int descriptor, off_t size) noexcept;
void start_writing(int descriptor, off_t offset, off_t size) noexcept;

/// A file's access list, which is empty if it has none. Null if it cannot be read.
std::optional<std::string> access_list(const char* path);
void set_access_list(int descriptor, const std::string& list) noexcept;

timespec modified_at(const struct stat& status) noexcept;

}  // namespace congru::detail::system
