#pragma once

#include "formats/contents.hpp"
#include "formats/meter.hpp"

namespace congru::formats {

/// A file that is written and synced under a temporary name, and takes its real one only in `commit`.
class OutputFile {
 public:
  OutputFile(fs::path path, const Contents& contents, Meter& meter);

  void commit();

 private:
  /// A file name that is unlinked at the end of its scope, or by `discard_unfinished_files`.
  class Temporary {
   public:
    explicit Temporary(const fs::path& beside);
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;
    ~Temporary();

    const std::string name;
  };

  fs::path path_;
  Temporary temporary_;
};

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
