// The input is tried as a file of weights, as an index of shards, and as a list of checksums.
#include <congru/models.hpp>

#include "fuzz/target.hpp"
#include "support/scratch.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace congru;
  static const test::Scratch scratch;
  const std::string header = R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})";
  static const auto shard =
      scratch.write("s.safetensors", static_cast<char>(header.size()) + std::string(7, '\0') + header + "xy");
  const std::string_view text = fuzz::as_text(data, size);
  try {
    const auto path = scratch.write(text.starts_with('{') ? "in.index.json" : "in.safetensors", text);
    (void)formats::stats_of_file(path);
    const bool same = formats::hash_file(path) == formats::hash_file(shard);
    fuzz::require(formats::diff_files(shard, path).changes.empty() == same);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  try {
    for (const formats::Checksum& sum : formats::parse_checksums(text))
      fuzz::require(formats::parse_checksums(sum.line())[0].path == sum.path);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
