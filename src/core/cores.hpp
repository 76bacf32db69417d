#pragma once

#include <cstddef>
#include <filesystem>

namespace congru::detail {

/// How many threads can run at once: those that the calling thread's affinity allows, within the process's CPU quota.
std::size_t usable_cores();

/// The tightest CPU quota of the process's control groups and their ancestors, in whole cores. `root` holds `proc` and
/// `sys`.
std::size_t quota_in_cores(const std::filesystem::path& root);

}  // namespace congru::detail
