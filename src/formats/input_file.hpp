#pragma once

#include <sys/stat.h>

#include <congru/core/bytes.hpp>
#include <congru/core/error.hpp>
#include <congru/core/text.hpp>
#include <filesystem>
#include <vector>

#include "formats/file_text.hpp"

namespace congru::formats {

namespace fs = std::filesystem;

inline std::string_view as_text(Bytes::Span bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
inline Bytes::Span as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

/// Whether a file starts with a length under 4 GiB and then a JSON object.
bool starts_like_safetensors(std::string_view content);

/// The same for every name of one file.
using FileId = std::pair<dev_t, ino_t>;
inline FileId id_of(const struct stat& status) { return {status.st_dev, status.st_ino}; }

/// Through any links. Null if there is no such file.
std::optional<struct stat> status_of(const fs::path& path);

/// Also `-`, for stdin.
bool is_pipe(const fs::path& path);

/// A mapped file.
class InputFile {
 public:
  /// `in_memory` copies it, and what happens to the file then does not matter.
  explicit InputFile(fs::path path, bool in_memory = false);
  /// Takes all of a pipe, or of stdin for `-`, into an unnamed temporary file.
  static InputFile from_pipe(const fs::path& path);
  /// Bytes that are in no file. `name` is for errors.
  InputFile(fs::path name, Bytes bytes);
  /// The same file, to be read as if it held other bytes.
  InputFile(const InputFile& stored, Bytes bytes);

  [[nodiscard]] const struct stat& status() const { return status_; }
  [[nodiscard]] bool is_piped() const { return is_piped_; }
  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] const Bytes& bytes() const { return contents_->bytes; }
  [[nodiscard]] std::string_view text() const { return as_text(bytes().span()); }
  /// A part of `text()`, as a payload.
  [[nodiscard]] Bytes slice(std::string_view part) const;

  /// A part of `text()`, in its first 2 GiB, for an index to keep.
  [[nodiscard]] FileText keep(std::string_view part) const { return {*contents_, part}; }

  /// Throws if the file has been written to since it was opened, as what was read may then be wrong.
  void require_unchanged() const;
  /// The same, but it may have been removed, or replaced by another file.
  void require_whole() const;

 private:
  fs::path path_;
  struct stat status_;
  std::shared_ptr<TouchedRegions> contents_;
  bool is_copy_ = false;
  bool is_piped_ = false;
};

/// Where a model's other file really is. It must stay inside the model's folder, by its name and through
/// any links. The exception is a Hugging Face cache, whose snapshots link into its `blobs` folders.
fs::path resolve_beside(const fs::path& model, std::string_view location);

/// What a file is, if it is one of the things that people mistake for a model.
std::string_view mistaken_for_model(std::string_view content);

/// For a file of NumPy or PyTorch, a line of Python that reads it. Otherwise it is empty.
std::string python_line_for(const fs::path& path);

/// Runs `work`, and puts the file's name in front of any error. If the file is a common mistake, the error says that.
void explaining_errors(const InputFile& file, FunctionRef<void()> work);

/// `extension` is in lower case, and the path's may be in either.
bool has_extension(const fs::path& path, std::string_view extension);

}  // namespace congru::formats
