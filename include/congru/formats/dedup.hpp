#pragma once

#include <congru/formats/write.hpp>

namespace congru::formats {

/// Why a node or initializer stays although it looks like another.
enum class Reason : std::uint8_t {
  none,
  // These leave the value equal to its twin, so what reads them may still merge.
  other_scope,
  external_twin,
  longer_name,
  output,
  shadowed,
  overridable,
  // These make the value distinct, for dedup alone.
  sparse,
  annotated,
  quantization,
  operand,
  fusion,
  ambiguous,
  kept,
  // These make it distinct for every purpose.
  trained,
  not_understood,
  random,
};

/// A stable identifier, such as `random`.
[[nodiscard]] std::string_view to_string(Reason reason);
/// A phrase for people.
[[nodiscard]] std::string_view explain(Reason reason);

struct DedupOptions {
  std::vector<std::string> keep;  ///< Shell-style patterns. A value whose name matches takes part in no merge.
  bool dry_run = false;           ///< With an empty output, it reports as for a new folder.
  Progress progress;
  /// Stores a matrix once where another is its transpose, behind a Transpose node. That changes the model's digest.
  bool transposed = false;
};

struct DedupReport {
  struct Merge {
    std::string removed;
    std::string kept;
    std::string kind;       ///< The operator, or `initializer`.
    std::size_t bytes = 0;  ///< Of a tensor.
  };
  struct LeftAlone {
    std::string name;
    std::string kind;
    Reason reason = Reason::none;
  };
  struct TransposedTwin {
    std::string name, twin;
    std::size_t bytes = 0;
    bool can_go = false;  ///< With `DedupOptions::transposed` it is gone, and a Transpose of `twin` has its name.
  };
  struct ModelReport {
    std::filesystem::path input;
    std::filesystem::path output;
    std::size_t nodes_before = 0;
    std::size_t nodes_after = 0;
    std::size_t initializers_before = 0;
    std::size_t initializers_after = 0;
    std::vector<Merge> merged;
    std::vector<LeftAlone> left_alone;
    std::vector<TransposedTwin> transposed;
  };

  std::vector<ModelReport> models;
  std::size_t bytes_before = 0;   ///< Of the models and their external data.
  std::size_t bytes_after = 0;    ///< The same, and any data that a model left behind when it was replaced in place.
  std::size_t shared_ranges = 0;  ///< Tensors that now use another's bytes in external data.
  std::vector<std::filesystem::path> data_files;  ///< The external data that the output uses.
  /// What a replaced model used and the output does not. It is never removed, since any other model may name it.
  std::vector<UnusedFile> unused_data;
  std::vector<std::string> unmatched_keep;  ///< Patterns that protected nothing.
};

/// Merges what is structurally the same in an ONNX model, and writes the result, which computes the same
/// bits. `output` may be `input`, or a folder. After a failure or a kill, the input and any earlier output
/// are whole. No file is deleted, and no data file is replaced.
DedupReport dedup_onnx(const std::filesystem::path& input, const std::filesystem::path& output,
                       const DedupOptions& options = {});

/// Dedups each model into `folder`, under its own file name, with one data file for all their weights.
DedupReport dedup_onnx(std::span<const std::filesystem::path> inputs, const std::filesystem::path& folder,
                       const DedupOptions& options = {});

struct KernelDedupReport {
  std::size_t temporaries = 0;
  std::size_t reuses = 0;
};

/// Eliminates the common subexpressions of a .loops file. Without an output, it only counts them.
/// If there are none, the output is the input, byte for byte. Otherwise comments and layout are not kept.
KernelDedupReport dedup_kernel(const std::filesystem::path& input, const std::optional<std::filesystem::path>& output);

}  // namespace congru::formats
