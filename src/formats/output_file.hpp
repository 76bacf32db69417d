#pragma once

#include <csignal>

#include "core/file.hpp"
#include "formats/contents.hpp"
#include "formats/meter.hpp"
#include "formats/permissions.hpp"

namespace congru::formats {

/// A file that is written and synced before it has a name, so that no end of the process leaves a part of it behind.
class OutputFile {
 public:
  /// `path` is where it is meant to go, which says which file system to use and what to call it in an error.
  OutputFile(const fs::path& path, const Contents& contents, Permissions permissions, Meter& meter);

  /// Gives it that name, unless a file has it already.
  [[nodiscard]] bool publish(const fs::path& path);
  /// Gives it that name, in place of any file that has it.
  void replace(const fs::path& path);

 private:
  /// A file name that is unlinked at the end of its scope, or by `discard_unfinished_files`.
  class Temporary {
   public:
    explicit Temporary(const fs::path& folder);
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;
    ~Temporary();

    const std::string name;
  };

  void write_temporary(const fs::path& path, const Contents& contents, Meter& meter);
  /// For an unnamed file that turns out to be on a file system without links.
  void copy_to_temporary(const fs::path& path);
  void fill(const detail::File& file, const fs::path& path, const Contents& contents, Meter& meter) const;

  Permissions permissions_;
  // It is known by one of the two.
  std::optional<detail::File> file_;
  std::optional<Temporary> temporary_;
};

/// Puts the names that were given in a folder on the disk.
void sync_folder(const fs::path& folder);

/// Keeps signals waiting while files are given their names.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t before_{};
};

/// Refuses to replace a file that may be some model's data, whatever its name: one that is not empty, and that `read`
/// throws on. `extension` names the kind of output in the error.
void require_replaceable(const fs::path& output, std::string_view extension, FunctionRef<void()> read);

/// Whether an output is a folder, which may not exist yet, for the input's file name to go into.
inline bool names_folder(const fs::path& output) { return fs::is_directory(output) || !output.has_filename(); }

/// Makes the file system's errors read like congru's own.
template <class Work>
auto with_plain_errors(const Work& work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    throw Error(error.path1().string() + ": " + error.code().message());
  }
}

/// The folder that holds a file, which is `.` for a bare name.
inline fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

}  // namespace congru::formats
