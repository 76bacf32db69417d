// What the command does to files of any format that congru reads: ONNX, safetensors, GGUF and .loops.
#pragma once

#include <congru/formats/dedup.hpp>
#include <congru/formats/folders.hpp>
#include <congru/formats/read.hpp>
#include <congru/graph/diff.hpp>
#include <congru/graph/hash.hpp>
#include <congru/graph/stats.hpp>

namespace congru::formats {

/// For a kernel, the operators are its kinds of node.
[[nodiscard]] graph::Stats stats_of_file(const std::filesystem::path& path, const Progress& progress = {});

[[nodiscard]] Fingerprint hash_file(const std::filesystem::path& path, graph::HashForm form = graph::HashForm::full,
                                    const Progress& progress = {});

struct TensorDigest {
  std::string name, type;
  Fingerprint digest;  ///< Of its type and elements, whatever its name and its file's format.
};

[[nodiscard]] std::vector<TensorDigest> hash_tensors(const std::filesystem::path& path, const Progress& progress = {});

struct DiffOptions {
  graph::Tolerance tolerance = {};
  std::vector<std::string> ignore = {};
  Progress progress = {};
  /// As in `ReadOptions`.
  bool structure_only = false, without_external_data = false;
};

/// Compares two models, or two kernels.
[[nodiscard]] graph::ModelDiff diff_files(const ModelPair& pair, const DiffOptions& options = {});

/// The same, for the one pair that `pair_models` finds, with the other files of two folders. Several are an error.
[[nodiscard]] graph::ModelDiff diff_files(const std::filesystem::path& a, const std::filesystem::path& b,
                                          const DiffOptions& options);

/// The same, with no option but a tolerance.
[[nodiscard]] graph::ModelDiff diff_files(const std::filesystem::path& a, const std::filesystem::path& b,
                                          graph::Tolerance tolerance = {});

/// If `a` and `b` are both folders, this adds a change for each file that differs and belongs to no model of `pairs`,
/// documentation and pictures aside. `ignore` has shell-style patterns for the names of files in the folders. Where
/// `diff` is between two formats, a file that only one folder has does not count.
void diff_other_files(graph::ModelDiff& diff, const std::filesystem::path& a, const std::filesystem::path& b,
                      std::span<const ModelPair> pairs, const std::vector<std::string>& ignore = {});

/// A line of a list such as `sha256sum` writes.
struct Checksum {
  std::string digest;  ///< 64 lower-case digits.
  std::string path;
  std::optional<graph::HashForm> form = {};  ///< Set if the line has a tag that says it.
  std::size_t start = 0, offset = 0;         ///< Of its line and of its digest, in the text that it was parsed from.

  /// `DIGEST  PATH`, as `sha256sum` writes it: if the path has a backslash or a line end, those are escaped, and the
  /// line starts with a backslash. With a form it is `CONGRU (PATH) = DIGEST`, or `CONGRU-STRUCTURE` or
  /// `CONGRU-WEIGHTS`.
  [[nodiscard]] std::string line() const;
};

enum class Verdict : std::uint8_t {
  same,
  same_by_old_digest,  ///< The listed digest is one that an earlier release gave this file, and maybe others too.
  different,
};

/// Whether a file has the listed digest. One that cannot be read is an error.
[[nodiscard]] Verdict verify(const Checksum& listed, graph::HashForm form = graph::HashForm::full,
                             const Progress& progress = {});

struct Verification {
  Verdict verdict = Verdict::different;
  std::string digest = {};   ///< Today's. Empty for a file that only an earlier release could read.
  std::string refusal = {};  ///< Why it cannot be read today.
};

/// The same, with the digest that the line would have now.
[[nodiscard]] Verification verify_any_version(const Checksum& listed, graph::HashForm form = graph::HashForm::full,
                                              const Progress& progress = {});

/// For a line that failed: what its digest is instead, such as `the --structure digest`. Empty if it is of no form.
[[nodiscard]] std::string explain_mismatch(const Checksum& listed, graph::HashForm form = graph::HashForm::full);

/// Reads such lines. Blank lines, blanks around a line, and lines that start with `#` are passed over.
/// An error names the line.
[[nodiscard]] std::vector<Checksum> parse_checksums(std::string_view text);

}  // namespace congru::formats
