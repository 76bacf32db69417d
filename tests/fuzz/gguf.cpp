// Two files differ exactly when their hashes do, and comparing them decodes their blocks.
#include <congru/models.hpp>

#include "fuzz/target.hpp"
#include "support/scratch.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace congru;
  static const test::Scratch scratch;
  const std::string_view text = fuzz::as_text(data, size);
  if (!text.starts_with("GGUF")) return 0;
  const auto path = scratch.write("in.gguf", text);
  try {
    (void)formats::hash_file(path, graph::HashForm::structure);
  } catch (const Error&) {
    return 0;
  }
  (void)formats::stats_of_file(path);
  // Against the input before, which is often a near miss.
  static std::string previous(text);
  const auto other = scratch.write("other.gguf", std::exchange(previous, text));
  const graph::ModelDiff changes = formats::diff_files(other, path);
  fuzz::require(changes.changes.empty() == (formats::hash_file(other) == formats::hash_file(path)) &&
                !graph::report(changes, "a", "b").empty());
  return 0;
}
