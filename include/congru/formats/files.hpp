// What the command does to files of any format that congru reads: ONNX, safetensors and .loops.
#pragma once

#include <congru/formats/read.hpp>
#include <congru/graph/diff.hpp>
#include <congru/graph/hash.hpp>
#include <congru/graph/stats.hpp>

namespace congru::formats {

/// For a kernel, the operators are its kinds of node.
[[nodiscard]] graph::Stats stats_of_file(const std::filesystem::path& path, const Progress& progress = {});

[[nodiscard]] Fingerprint hash_file(const std::filesystem::path& path, graph::HashForm form = graph::HashForm::full,
                                    const Progress& progress = {});

/// Compares two models, or two kernels.
[[nodiscard]] graph::ModelDiff diff_files(const std::filesystem::path& a, const std::filesystem::path& b,
                                          graph::Tolerance tolerance = {}, const Progress& progress = {},
                                          const std::vector<std::string>& ignore = {});

struct KernelDedupReport {
  std::size_t temporaries = 0;
  std::size_t reuses = 0;
};

/// Eliminates the common subexpressions of a .loops file. Without an output, it only counts them.
/// If there are none, the output is the input, byte for byte. Otherwise comments and layout are not kept.
KernelDedupReport dedup_kernel(const std::filesystem::path& input, const std::optional<std::filesystem::path>& output);

/// A line of a list such as `sha256sum` writes.
struct Checksum {
  std::string digest;  ///< 64 lower-case digits.
  std::string path;

  /// `DIGEST  PATH`, as `sha256sum` writes it: if the path has a backslash or a line end, those are escaped, and the
  /// line starts with a backslash.
  [[nodiscard]] std::string line() const;
};

enum class Verdict : std::uint8_t {
  same,
  same_by_old_digest,  ///< The listed digest is the one that 0.1 gave this file, and it has another now.
  different,
};

/// Whether a file has the listed digest. One that cannot be read is an error.
[[nodiscard]] Verdict verify(const Checksum& listed, graph::HashForm form = graph::HashForm::full,
                             const Progress& progress = {});

/// Reads such lines. Blank lines, blanks around a line, and lines that start with `#` are passed over.
/// An error names the line.
[[nodiscard]] std::vector<Checksum> parse_checksums(std::string_view text);

}  // namespace congru::formats
