#include "core/cores.hpp"

#include <algorithm>
#include <atomic>
#include <fstream>

#include "core/system.hpp"

namespace congru::detail {
namespace {

constexpr std::size_t unlimited = ~std::size_t{0};

/// Version 2 has both numbers in one file, and `max` for no limit. Version 1 has two files, and -1.
std::size_t quota_of(const std::filesystem::path& group) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<std::size_t>((quota + period - 1) / period) : unlimited;
}

}  // namespace

std::size_t quota_in_cores(const std::filesystem::path& root) {
  std::size_t cores = unlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(std::getline(std::getline(groups, id, ':'), controllers, ':'), path)) {
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    // A container may see its own group as the top one.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (const std::filesystem::path& part : std::filesystem::path(path))
      cores = std::min(cores, quota_of(group /= part.relative_path()));
  }
  return cores;
}

std::size_t usable_cores() {
  static constinit std::atomic<std::size_t> quota = 0;  // It has no guard that a fork could leave locked.
  if (quota == 0) quota = quota_in_cores("/");
  return std::clamp<std::size_t>(system::allowed_cores(), 1, quota);
}

}  // namespace congru::detail
