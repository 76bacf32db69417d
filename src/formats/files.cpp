#include <fmt/format.h>

#include <congru/formats/files.hpp>

#include "formats/edition.hpp"
#include "formats/kernel_file.hpp"

namespace congru::formats {

Format format_of(const fs::path& path) {
  if (has_extension(path, ".loops")) return Format::loops;
  if (has_extension(path, ".safetensors") || has_extension(path, ".json")) return Format::safetensors;
  if (has_extension(path, ".onnx")) return Format::onnx;
  return starts_like_safetensors(InputFile(path).text()) ? Format::safetensors : Format::onnx;
}

namespace {

graph::Model read_model(Context& context, const fs::path& path, const ReadOptions& options, Edition edition,
                        Origins origins) {
  const Format format = format_of(path);
  if (format == Format::loops) throw Error(path.string() + ": this is a kernel, where a model is needed");
  return format == Format::onnx ? read_onnx(context, path, options, edition, origins)
                                : read_safetensors(path, options, edition);
}

Fingerprint hash_file(const fs::path& path, graph::HashForm form, const Progress& progress, Edition edition) {
  if (format_of(path) == Format::loops && form != graph::HashForm::weights) return hash_kernel(path);
  Context context;
  const graph::Model model =
      read_model(context, path, {form == graph::HashForm::structure, progress}, edition, Origins::left_out);
  const Fingerprint digest = graph::hash(model, form, edition == Edition::first ? Ties::as_given : Ties::by_use);
  model.require_unchanged();
  return digest;
}

}  // namespace

graph::Model read_model(Context& context, const fs::path& path, const ReadOptions& options) {
  return read_model(context, path, options, Edition::current, Origins::kept);
}

graph::Model read_onnx(Context& context, const fs::path& path, const ReadOptions& options) {
  return read_onnx(context, path, options, Edition::current, Origins::kept);
}

graph::Model read_safetensors(Context& /*context*/, const fs::path& path, const ReadOptions& options) {
  return read_safetensors(path, options, Edition::current);
}

graph::Stats stats_of_file(const fs::path& path, const Progress& progress) {
  if (format_of(path) == Format::loops) return stats_of_kernel(path);
  Context context;
  return graph::stats(read_model(context, path, {.progress = progress}, Edition::current, Origins::left_out));
}

Fingerprint hash_file(const fs::path& path, graph::HashForm form, const Progress& progress) {
  return hash_file(path, form, progress, Edition::current);
}

Verdict verify(const Checksum& listed, graph::HashForm form, const Progress& progress) {
  const auto holds = [&](Edition edition) {
    return hash_file(listed.path, form, progress, edition).hex() == listed.digest;
  };
  try {
    if (holds(Edition::current)) return Verdict::same;
  } catch (const Error&) {
    // The first edition took some files that are now refused. If it refuses too, it gives the cause.
    if (!holds(Edition::first)) throw;
    return Verdict::same_by_old_digest;
  }
  try {
    return holds(Edition::first) ? Verdict::same_by_old_digest : Verdict::different;
  } catch (const Error&) {
    return Verdict::different;
  }
}

graph::ModelDiff diff_files(const fs::path& a, const fs::path& b, graph::Tolerance tolerance, const Progress& progress,
                            const std::vector<std::string>& ignore) {
  if (format_of(a) == Format::loops && format_of(b) == Format::loops) {
    if (!ignore.empty()) throw Error(a.string() + ": a kernel has no weights to ignore");
    return diff_kernels(a, b, tolerance);
  }
  Context context;
  const graph::Model first = read_model(context, a, {.progress = progress});
  const graph::Model second = read_model(context, b, {.progress = progress, .similar = &first});
  graph::ModelDiff result = graph::diff(first, second, tolerance, ignore);
  first.require_unchanged();
  second.require_unchanged();
  return result;
}

}  // namespace congru::formats
