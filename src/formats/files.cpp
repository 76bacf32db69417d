#include <fmt/format.h>

#include <congru/formats/files.hpp>

#include "formats/kernel_file.hpp"

namespace congru::formats {

Format format_of(const fs::path& path) {
  if (has_extension(path, ".loops")) return Format::loops;
  if (has_extension(path, ".safetensors") || has_extension(path, ".json")) return Format::safetensors;
  if (has_extension(path, ".onnx")) return Format::onnx;
  const InputFile file(path);
  const bool is_safetensors = file.text().size() > 8 && file.text().substr(4, 5) == safetensors_mark;
  return is_safetensors ? Format::safetensors : Format::onnx;
}

graph::Model read_model(Context& context, const fs::path& path, const ReadOptions& options) {
  const Format format = format_of(path);
  if (format == Format::loops) throw Error(path.string() + ": this is a kernel, where a model is needed");
  return (format == Format::onnx ? read_onnx : read_safetensors)(context, path, options);
}

graph::Stats stats_of_file(const fs::path& path, const Progress& progress) {
  if (format_of(path) == Format::loops) return stats_of_kernel(path);
  Context context;
  return graph::stats(read_model(context, path, {.progress = progress}));
}

Fingerprint hash_file(const fs::path& path, graph::HashForm form, const Progress& progress) {
  if (format_of(path) == Format::loops && form != graph::HashForm::weights) return hash_kernel(path);
  Context context;
  const graph::Model model = read_model(context, path, {form == graph::HashForm::structure, progress});
  const Fingerprint digest = graph::hash(model, form);
  model.require_unchanged();
  return digest;
}

graph::ModelDiff diff_files(const fs::path& a, const fs::path& b, graph::Tolerance tolerance,
                            const Progress& progress) {
  if (format_of(a) == Format::loops && format_of(b) == Format::loops) return diff_kernels(a, b, tolerance);
  Context context;
  const graph::Model first = read_model(context, a, {.progress = progress});
  const graph::Model second = read_model(context, b, {.progress = progress, .similar = &first});
  graph::ModelDiff result = graph::diff(first, second, tolerance);
  first.require_unchanged();
  second.require_unchanged();
  return result;
}

}  // namespace congru::formats
