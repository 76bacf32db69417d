#pragma once

#include <congru/formats/read.hpp>

namespace congru::formats {

struct UnusedFile {
  std::filesystem::path path;
  std::size_t bytes = 0;
};

/// Which tensors go to `FILE.data`, beside the model.
enum class ExternalData : std::uint8_t {
  /// Those that were read from external data. If there are any, so do new ones of 1 KiB or more. If the model would
  /// still pass 2 GiB, it is as for `large`.
  as_read,
  large,  ///< Also all others of 1 KiB or more, except what shape inference reads.
  none,   ///< A model that passes 2 GiB is then an error.
};

struct WriteOptions {
  ExternalData external_data = ExternalData::as_read;
  Progress progress = {};
};

struct WriteReport {
  std::size_t bytes = 0;                          ///< Of the model and its data.
  std::vector<std::filesystem::path> data_files;  ///< The other files that it uses.
  /// What a replaced model used and this one does not. It is never removed, since any other model may name it.
  std::vector<UnusedFile> unused_data;
};

/// Writes a model's program and metadata. `path` may be the file that it was read from. After a failure or a kill,
/// every earlier file is whole. No file is deleted, no data file is replaced, and the output is no more readable than
/// the model's own files. Tensors are streamed from where they lie.
WriteReport write_onnx(const graph::Model& model, const std::filesystem::path& path, const WriteOptions& options = {});

/// Removes the temporary files of writes that are under way. They have names only on a file system without unnamed
/// files, or in a run with hundreds of outputs. For a signal handler: it is async-signal-safe.
void discard_unfinished_files() noexcept;

}  // namespace congru::formats
