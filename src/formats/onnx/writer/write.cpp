#include <fmt/format.h>

#include <congru/formats/write.hpp>

#include "formats/onnx/destination.hpp"
#include "formats/onnx/writer/model_writer.hpp"
#include "formats/weights.hpp"

namespace congru::formats {
namespace {

using namespace onnx;

/// Puts the output's name in front of an error.
template <class Work>
auto for_output(const fs::path& path, const Work& work) {
  try {
    return work();
  } catch (const protozero::exception&) {
    throw Error(path.string() + ": an origin holds fields that are not valid protobuf");
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path.string(), error.what()));
  }
}

WriteReport write_model(const graph::Model& model, const fs::path& path, const WriteOptions& options) {
  if (!model.program) throw Error(path.string() + ": the model has only weights, and no graph to write");
  if (names_folder(path)) throw Error(path.string() + ": is a folder, where a file's name is needed");
  const std::span<const InputFile> files = provenance_of(model).files;
  const ModelWriter writer = for_output(path, [&] { return ModelWriter(model); });

  // A first draft finds what goes into other files, which then get their names.
  const auto draft = [&](std::span<const std::string> names) {
    return for_output(path, [&] { return writer.draft(options.external_data, names); });
  };
  ModelWriter::Draft first = draft({});
  const FileTensorWriter* tensors = first.tensors.get();

  Destination destination(folder_of(path));
  destination.add_model(path, files.empty() ? nullptr : &files.back(),
                        files.first(files.size() - (files.empty() ? 0 : 1)));
  for (const auto& [location, bytes] : tensors->context_files) {
    const fs::path name = fs::path(location).filename();
    destination.add_data({name, name.stem(), name.extension(), &bytes});
  }
  if (tensors->data) destination.add_data({{}, path.filename(), ".data", &tensors->data->contents()});
  const auto contents_of = [&](std::size_t /*model*/, std::span<const std::string> names) {
    return names.empty() ? std::move(first.contents) : draft(names).contents;
  };
  return destination.write(contents_of, {.progress = options.progress, .needs_current_inputs = false});
}

}  // namespace

WriteReport write_onnx(const graph::Model& model, const fs::path& path, const WriteOptions& options) {
  if (has_extension(path, ".safetensors") || has_extension(path, ".gguf"))
    throw Error(path.string() + ": congru writes only ONNX, and this is the name of another format");
  return with_plain_errors([&] { return write_model(model, path, options); });
}

}  // namespace congru::formats
