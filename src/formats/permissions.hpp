#pragma once

#include <congru/containers/set.hpp>

#include "formats/input_file.hpp"

namespace congru::formats {

/// Who owns an output, and who may read it.
struct Permissions {
  /// Gives them to a file that was created with `mode`. An error names `path`.
  void apply(int descriptor, const fs::path& path) const;

  mode_t mode = 0666;
  bool obeys_umask = true;
  std::optional<uid_t> owner;
  std::optional<gid_t> group;      ///< If it cannot be given, the file's own group gets no more than others do.
  bool needs_owner = false;        ///< Not being able to give it is an error.
  std::optional<std::string> acl;  ///< In place of the one that the folder hands down. Empty for none.
};

/// Those who may read every one of some inputs. No output is for anyone else.
class Audience {
 public:
  void add(const InputFile& input);

  [[nodiscard]] Permissions of_new_file() const;
  /// For a file that takes the place of another, or that goes with one.
  [[nodiscard]] Permissions like(const struct stat& other) const;
  /// Whether only this audience, and its owner, can read that file.
  [[nodiscard]] bool covers(const struct stat& file) const;
  /// Given the audience of some of the same inputs, whether the others shut none of them out.
  [[nodiscard]] bool is_as_wide_as(const Audience& part) const;

 private:
  [[nodiscard]] mode_t allowed() const { return is_everyone_ ? 0777 : has_group_ ? 0770 : 0700; }

  bool is_everyone_ = true;
  bool has_group_ = true;
  std::optional<gid_t> group_;
  Set<uid_t> owners_;  // Of the inputs that not everyone can read.
};

/// For the output that `input`, which may be null, becomes. It keeps all that it had if that is in place.
Permissions permissions_of_output(const fs::path& output, const InputFile* input, const Audience& audience);

}  // namespace congru::formats
