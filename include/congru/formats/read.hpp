#pragma once

#include <congru/graph/model.hpp>
#include <filesystem>
#include <functional>

namespace congru::formats {

/// Told now and then how many bytes of a stage, such as "reading", are done. May be empty.
using Progress = std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

struct ReadOptions {
  /// Leaves out the contents of floating-point and quantised weights, and does not open files that hold
  /// nothing else.
  bool structure_only = false;
  Progress progress;
  /// A model that probably has many of these weights under the same names. It changes only the speed: those
  /// weights are compared without being hashed first.
  const graph::Model* similar = nullptr;
  /// Copies the files into memory, so that the model is safe from whatever happens to them.
  bool in_memory = false;
  /// Leaves out the contents of an ONNX model's external tensors, whose files then need not be there.
  bool without_external_data = false;
};

/// Reads an ONNX model, with one object for each node and initializer. Tensors stay in the mapped files, which must
/// not change while the model is in use. They are not interned in `context`, so a model depends on its own files
/// alone. An error names the file and the cause.
[[nodiscard]] graph::Model read_onnx(Context& context, const std::filesystem::path& path,
                                     const ReadOptions& options = {});

/// Reads a safetensors file, or a sharded set by its `*.index.json`. The same promises hold.
[[nodiscard]] graph::Model read_safetensors(Context& context, const std::filesystem::path& path,
                                            const ReadOptions& options = {});

enum class Format : std::uint8_t { onnx, safetensors, loops, gguf };

/// By the extension, in either case, or else by how the file starts. It does not read a pipe.
[[nodiscard]] Format format_of(const std::filesystem::path& path);

/// Reads ONNX, safetensors or GGUF. Here and above, `path` may be a folder with one model, a pipe, or `-` for stdin.
[[nodiscard]] graph::Model read_model(Context& context, const std::filesystem::path& path,
                                      const ReadOptions& options = {});

}  // namespace congru::formats
