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

/// The folder that holds a file, which is `.` for a bare name.
inline fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

}  // namespace congru::formats
