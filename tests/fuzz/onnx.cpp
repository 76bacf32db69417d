// A model that can be read can be deduplicated, and keeps its hash. So does one that can be written back.
#include <congru/models.hpp>

#include "fuzz/target.hpp"
#include "support/scratch.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace congru;
  static const test::Scratch scratch;
  static const auto weights = scratch.write("w.bin", std::string(100, '\1') + std::string(100, '\0'));
  const auto input = scratch.write("in.onnx", fuzz::as_text(data, size));
  Context context;
  graph::Model model;
  try {
    (void)formats::hash_file(input, graph::HashForm::structure);
    model = formats::read_onnx(context, input);
  } catch (const Error&) {
    return 0;
  }
  (void)graph::stats(model);
  std::filesystem::remove_all(scratch.path("out"));
  try {
    formats::dedup_onnx(input, scratch.path("out/"));
  } catch (const Error& error) {
    // Data is not moved from under a key that might name other bytes.
    fuzz::require(std::string_view(error.what()).find("external_data has the unknown key") != std::string_view::npos);
    return 0;
  }
  const graph::Model result = formats::read_onnx(context, scratch.path("out/in.onnx"));
  fuzz::require(graph::hash(result) == graph::hash(model) && graph::diff(model, result).changes.empty());

  bool is_written = true;
  try {
    formats::write_onnx(model, scratch.path("out/written.onnx"));
  } catch (const Error&) {
    is_written = false;
  }
  fuzz::require(!is_written || formats::hash_file(scratch.path("out/written.onnx")) == graph::hash(model));

  // Against the input before, which is often a near miss.
  static std::string previous(fuzz::as_text(data, size));
  const graph::Model other = formats::read_onnx(context, scratch.write("other.onnx", previous));
  const graph::ModelDiff changes = graph::diff(model, other);
  fuzz::require(changes.changes.empty() == (graph::hash(model) == graph::hash(other)) &&
                !graph::to_dot(changes).empty());
  previous = fuzz::as_text(data, size);
  return 0;
}
