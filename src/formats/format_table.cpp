#include "formats/format_table.hpp"

#include <algorithm>
#include <congru/formats/folders.hpp>

namespace congru::formats {
namespace {

bool starts_like_gguf(std::string_view content) { return content.starts_with("GGUF"); }

bool starts_like_kernel(std::string_view content) {
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  std::size_t at = 0;
  while ((at = content.find_first_not_of(" \t\r\n", at)) < content.size() && content[at] == '#')
    at = content.find_first_of("\r\n", at);
  return at < content.size() && content.substr(at).starts_with("kernel");
}

graph::Model refuse_kernel(const Reading& reading) {
  throw Error(reading.file.path().string() + ": this is a kernel, where a model is needed");
}

struct Row {
  Format format;
  std::string_view extension;
  bool (*starts_like)(std::string_view content);
  graph::Model (*read)(const Reading&);
};

/// ONNX has no signature, so it comes last.
constexpr Row table[] = {
    {Format::gguf, ".gguf", starts_like_gguf, read_gguf},
    {Format::safetensors, ".safetensors", starts_like_safetensors, read_safetensors},
    {Format::safetensors, ".json", starts_like_safetensors, read_safetensors},
    {Format::loops, ".loops", starts_like_kernel, refuse_kernel},
    {Format::onnx, ".onnx", [](std::string_view /*content*/) { return true; }, read_onnx},
};

graph::Model read_by(graph::Model (*read)(const Reading&), Context& context, const fs::path& path,
                     const ReadOptions& options) {
  return read({context, open_model(path, options.in_memory), options});
}

}  // namespace

std::optional<Format> named_format(const fs::path& path) {
  const Row* row = std::ranges::find_if(table, [&](const Row& one) { return has_extension(path, one.extension); });
  return row == std::end(table) ? std::nullopt : std::optional(row->format);
}

Format format_of(const InputFile& file) {
  // No file of another format can start as GGUF does.
  if (const std::optional<Format> named = named_format(file.path()); named && !starts_like_gguf(file.text()))
    return *named;
  return std::ranges::find_if(table, [&](const Row& row) { return row.starts_like(file.text()); })->format;
}

Format format_of(const fs::path& path) {
  if (std::error_code absent; path != "-" && (fs::is_regular_file(path, absent) || fs::is_directory(path, absent)))
    return format_of(open_model(path));
  return named_format(path).value_or(Format::onnx);
}

InputFile open_model(const fs::path& path, bool in_memory) {
  if (is_pipe(path)) return InputFile::from_pipe(path);
  return InputFile(sole_model_in(path), in_memory);
}

graph::Model read_model(const Reading& reading) {
  return std::ranges::find(table, format_of(reading.file), &Row::format)->read(reading);
}

graph::Model read_model(Context& context, const fs::path& path, const ReadOptions& options) {
  return read_by(read_model, context, path, options);
}

graph::Model read_onnx(Context& context, const fs::path& path, const ReadOptions& options) {
  return read_by(read_onnx, context, path, options);
}

graph::Model read_safetensors(Context& context, const fs::path& path, const ReadOptions& options) {
  return read_by(read_safetensors, context, path, options);
}

}  // namespace congru::formats
