#include "formats/permissions.hpp"

#include "core/file.hpp"
#include "core/system.hpp"

namespace congru::formats {
namespace {

std::string acl_of(const fs::path& path) {
  std::optional<std::string> acl = detail::system::access_list(path.c_str());
  if (!acl) detail::fail_system(path);
  return *std::move(acl);
}

}  // namespace

void Permissions::apply(int descriptor, const fs::path& path) const {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) detail::fail_system(path);
  mode_t wanted = obeys_umask ? status.st_mode & 0777U : mode;
  const bool has_group = !group || *group == status.st_gid || fchown(descriptor, status.st_uid, *group) == 0;
  if (!has_group) wanted &= ~mode_t{S_IRWXG} | (wanted & S_IRWXO) << 3U;
  if (acl) detail::system::set_access_list(descriptor, has_group ? *acl : "");
  fchmod(descriptor, wanted);  // It fails only where a file system has one mode for all its files.
  if (owner && *owner != status.st_uid && fchown(descriptor, *owner, static_cast<gid_t>(-1)) != 0 && needs_owner)
    throw Error(path.string() + ": replacing it would take it from its owner; write to another name");
}

void Audience::add(const InputFile& input) {
  const struct stat& status = input.status();
  const bool group_reads = (status.st_mode & S_IRGRP) != 0;
  if (group_reads && (status.st_mode & S_IROTH) != 0) return;
  is_everyone_ = false;
  owners_.insert(status.st_uid);
  // With an access list, the group's bits are only a bound on its entries.
  has_group_ =
      has_group_ && group_reads && group_.value_or(status.st_gid) == status.st_gid && acl_of(input.path()).empty();
  group_ = has_group_ ? std::optional(status.st_gid) : std::nullopt;
}

Permissions Audience::of_new_file() const {
  return {.mode = 0666U & allowed(), .group = group_, .acl = is_everyone_ ? std::nullopt : std::optional("")};
}

Permissions Audience::like(const struct stat& other) const {
  Permissions permissions = of_new_file();
  permissions.mode = other.st_mode & allowed();
  permissions.obeys_umask = false;
  if (is_everyone_ || (owners_.size() == 1 && owners_.contains(other.st_uid))) permissions.owner = other.st_uid;
  if (!group_) permissions.group = other.st_gid;
  return permissions;
}

bool Audience::covers(const struct stat& file) const {
  return is_everyone_ ||
         ((file.st_mode & 0444U & ~allowed()) == 0 && ((file.st_mode & S_IRGRP) == 0 || group_ == file.st_gid));
}

bool Audience::is_as_wide_as(const Audience& part) const {
  return allowed() == part.allowed() && (has_group_ || owners_.size() == part.owners_.size());
}

Permissions permissions_of_output(const fs::path& output, const InputFile* input, const Audience& audience) {
  const std::optional<struct stat> replaced = status_of(output);
  if (!replaced) return audience.of_new_file();
  if (!S_ISREG(replaced->st_mode)) throw Error(output.string() + ": is not a regular file");
  if (!input || id_of(*replaced) != id_of(input->status())) return audience.like(*replaced);
  return {replaced->st_mode & 0777U, false,         replaced->st_uid, replaced->st_gid,
          !fs::is_symlink(output),   acl_of(output)};
}

}  // namespace congru::formats
