#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <congru/formats/write.hpp>

#include "formats/onnx/destination.hpp"
#include "formats/onnx/metadata.hpp"
#include "formats/onnx/writer/graph_writer.hpp"
#include "formats/weights.hpp"

namespace congru::formats {
namespace {

using namespace onnx;

/// That of the first ONNX release with the program's opset, and at least one with functions.
std::int64_t fitting_ir_version(const graph::Program& program) {
  constexpr std::int64_t oldest = 8;
  constexpr std::int64_t first_opsets[] = {19, 21, 23, 24, 25, 28};  // Of versions 9 and on.
  const auto is_overloaded = [](const auto& function) { return !function.first->overload.empty(); };
  const std::int64_t opset = program.opsets.get(default_domain).value_or(0);
  return std::max(oldest + (std::ranges::upper_bound(first_opsets, opset) - first_opsets),
                  std::ranges::any_of(program.functions, is_overloaded) ? 10 : oldest);
}

void write_opsets(Encoder& out, Key key, const Opsets& opsets) {
  const auto write = [&](std::string_view domain, std::int64_t version) {
    out.nested(key, [&] {
      add_field(out.text, opset_field::domain, domain == default_domain ? "" : domain);
      add_integer(out.text, opset_field::version, version);
    });
  };
  for (const auto& [domain, version] : opsets) {
    if (const std::int64_t* last = opsets.lookup(domain.str() + "#last")) {
      write(domain, opsets.get(domain.str() + "#highest").value_or(*last));
      write(domain, *last);
    } else if (!domain.view().ends_with("#last") && !domain.view().ends_with("#highest")) {
      write(domain, version);
    }
  }
}

class ModelWriter {
 public:
  explicit ModelWriter(const graph::Model& model) : program_(*model.program), metadata_(model.metadata) {
    // A file may have had no version. One that was made in memory needs one.
    if (!program_.origin || !model.files)
      metadata_.get_or_set("ir_version", std::to_string(fitting_ir_version(program_)));
    const String version = metadata_.get("ir_version").value_or("");
    std::from_chars(version.begin(), version.end(), ir_version_);
    bodies_.emplace_back(program_.graph, program_.opsets, &program_);
    for (const auto& [op, function] : program_.functions)
      bodies_.emplace_back(function->body, function->opsets, nullptr);
  }

  /// Null if it would pass protobuf's limit.
  std::optional<Contents> write(TensorWriter& tensors) const try {
    Encoder out;
    out.text = metadata_fields(metadata_);
    write_body(out, bodies_.front(), tensors, ir_version_);
    const bool predates_opsets = ir_version_ < 3 && program_.opsets == Opsets{{default_domain, 1}};
    if (!predates_opsets) write_opsets(out, model_field::opset_import, program_.opsets);
    auto body = bodies_.begin();
    for (const auto& [op, function] : program_.functions)
      out.nested(model_field::function, [&, &op = op] { write_function(out, *op, *++body, tensors); });
    if (program_.origin) out.text += program_.origin->fields;
    return out.contents().size() <= protobuf_size_limit ? std::optional(std::move(out.contents())) : std::nullopt;
  } catch (const TooLarge&) {
    return std::nullopt;
  }

 private:
  void write_function(Encoder& out, const graph::Operator& op, const Body& body, TensorWriter& tensors) const {
    using namespace function_field;
    add_field(out.text, name, op.name);
    write_body(out, body, tensors, ir_version_);
    write_opsets(out, opset_import, body.opsets);
    if (op.dialect->name != default_domain) add_field(out.text, domain, op.dialect->name);
    // The reader numbers a function that repeats another's name.
    const graph::Origin* origin = origin_of(*body.placement.flow[body.placement.root].node);
    out.add_text(overload, origin && op.overload.view().starts_with('#') ? last_payload(origin->fields, overload)
                                                                         : op.overload.view());
  }

  const graph::Program& program_;
  Map<String, String> metadata_;
  std::int64_t ir_version_ = 0;
  std::deque<Body> bodies_;
};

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
  const std::span<const InputFile> files = model.files ? std::span(model.files->all) : std::span<const InputFile>();
  const ModelWriter writer = for_output(path, [&] { return ModelWriter(model); });

  // A first draft finds what goes into other files, which then get their names.
  ExternalData policy = options.external_data;
  std::optional<TensorWriter> tensors;
  const auto draft = [&](std::optional<TensorWriter>& into, std::span<const std::string> names) {
    return for_output(path, [&] { return writer.write(into.emplace(policy, files.size() > 1, names)); });
  };
  const auto required = [&](std::optional<Contents> contents) {
    if (!contents) throw Error(path.string() + ": the model would pass protobuf's limit of 2 GiB");
    return *std::move(contents);
  };
  std::optional<Contents> first = draft(tensors, {});
  if (!first && policy == ExternalData::as_read) {
    policy = ExternalData::large;
    first = draft(tensors, {});
  }
  Contents contents = required(std::move(first));

  Destination destination(folder_of(path));
  destination.add_model(path, files.empty() ? nullptr : &files.back(),
                        files.first(files.size() - (files.empty() ? 0 : 1)));
  for (const auto& [location, bytes] : tensors->context_files) {
    const fs::path name = fs::path(location).filename();
    destination.add_data({name, name.stem(), name.extension(), &bytes});
  }
  if (tensors->data) destination.add_data({{}, path.filename(), ".data", &tensors->data->contents()});
  const auto contents_of = [&](std::size_t /*model*/, std::span<const std::string> names) {
    std::optional<TensorWriter> again;
    return names.empty() ? std::move(contents) : required(draft(again, names));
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
