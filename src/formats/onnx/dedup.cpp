#include <fmt/format.h>

#include <algorithm>
#include <congru/formats/dedup.hpp>

#include "formats/onnx/data_layout.hpp"
#include "formats/onnx/destination.hpp"
#include "formats/onnx/tensor_proto.hpp"

namespace congru::formats {
namespace {

using namespace onnx;

/// One run of dedup: several models, or one, into one folder.
class Job {
 public:
  /// A new data file is called `STEM.data`.
  Job(const DedupOptions& options, fs::path folder, std::string stem, DataLayout::Inline large_tensors)
      : options_(options), destination_(std::move(folder)), stem_(std::move(stem)), large_tensors_(large_tensors) {
    report_.unmatched_keep = options.keep;
  }

  void add(const InputFile& input, const fs::path& output) {
    if (const Format format = format_of(input); format != Format::onnx) {
      throw Error(input.path().string() +
                  (format == Format::loops
                       ? ": a kernel is deduplicated alone, and from a file"
                       : fmt::format(": {} cannot be deduplicated, because its official reader rejects two "
                                     "names on the same bytes; `congru stats` lists the duplicates",
                                     format == Format::gguf ? "GGUF" : "safetensors")));
    }
    const MergedModel& model = models_.emplace_back(context_, input, options_, report_.unmatched_keep);
    outputs_.push_back(output);
    destination_.add_model(output, &model.source.stored, model.tensors.files);
  }

  DedupReport finish() && {
    lay_out();
    const MergedModel& first = models_.front();
    const bool keeps_data = large_tensors_ == DataLayout::Inline::stays && first.edits.empty() &&
                            layout_.newly_shared() == 0 && unnamed_bytes(first.tensors) == 0;
    std::optional<std::size_t> new_data;
    if (!keeps_data && layout_.is_used()) {
      new_data = destination_.add_data({{}, stem_, ".data", &layout_.contents()});
      report_.shared_ranges = layout_.newly_shared();
    }
    std::vector<std::vector<Mention>> carried;
    carried.reserve(models_.size());
    for (const MergedModel& model : models_) carried.push_back(carry_files(model, keeps_data));

    const auto contents_of = [&](std::size_t n, std::span<const std::string> names) {
      std::vector<Edit> edits = models_[n].edits;
      if (new_data) std::ranges::copy(layout_.edits(n, names[*new_data]), std::back_inserter(edits));
      for (const auto& [location, data] : carried[n]) {
        if (!still_names(location, names[data])) edits.push_back({location, names_.emplace_back(names[data])});
      }
      // With nothing to change, the output is the input byte for byte.
      const InputFile& file = edits.empty() ? models_[n].source.stored : models_[n].source.file;
      return patch(file, std::move(edits));
    };
    Destination::Outcome outcome = destination_.write(contents_of, {options_.progress, options_.dry_run});
    report_.bytes_before = outcome.input_bytes;
    report_.bytes_after = outcome.bytes + outcome.unused_input_bytes;
    report_.data_files = std::move(outcome.data_files);
    report_.unused_data = std::move(outcome.unused_data);
    return std::move(report_);
  }

 private:
  /// Where a model names a file that goes along whole.
  struct Mention {
    std::string_view location;
    std::size_t data;
  };

  void lay_out() {
    std::vector<Set<const Attr*>> held(models_.size());
    for (std::size_t i = 0; i < models_.size(); ++i) {
      for (const Tensor& tensor : models_[i].tensors.list) held[i].insert(tensor.value.get());
    }
    const auto stays_anyway = [&](const DenseAttr* tensor, const DenseAttr* twin) {
      return std::ranges::any_of(
          held, [&](const Set<const Attr*>& own) { return own.contains(tensor) && !own.contains(twin); });
    };
    for (std::size_t i = 0; i < models_.size(); ++i) {
      models_[i].find_twins(stays_anyway, options_.transposed);
      report_.models.emplace_back(models_[i].report()).output = outputs_[i];
      layout_.add(models_[i], large_tensors_);
    }
  }

  static bool still_names(const fs::path& location, const std::string& name) {
    return location.lexically_normal() == name && std::ranges::count(location, "..") == 0;
  }

  /// Adds a model's context files to the output, and its data files too if it keeps them.
  std::vector<Mention> carry_files(const MergedModel& model, bool keeps_data) {
    std::vector<Mention> mentions;
    const auto carry = [&](std::string_view location, std::string stem, std::string extension) {
      const InputFile& file = model.tensors.files[model.tensors.locations.at(location)];
      const std::pair key(id_of(file.status()), fs::path(location).lexically_normal().string());
      if (!carried_.contains(key)) {
        contents_.emplace_back().add(file.bytes());
        carried_.set(key,
                     destination_.add_data({key.second, std::move(stem), std::move(extension), &contents_.back()}));
      }
      mentions.push_back({location, carried_.at(key)});
    };
    for (const std::string_view location : model.source.context_files)
      carry(location, fs::path(location).stem(), fs::path(location).extension());
    for (std::size_t i = 0; keeps_data && i < model.tensors.list.size(); ++i) {
      if (model.tensors.list[i].is_external)
        carry(TensorProto(model.source.tensors[i].message).location, stem_, ".data");
    }
    return mentions;
  }

  const DedupOptions& options_;
  Destination destination_;
  std::string stem_;
  DataLayout::Inline large_tensors_;
  Context context_;
  std::deque<MergedModel> models_;
  std::vector<fs::path> outputs_;
  DataLayout layout_;
  Map<std::pair<FileId, std::string>, std::size_t> carried_;
  std::deque<Contents> contents_;
  std::deque<std::string> names_;
  DedupReport report_;
};

fs::path name_in_folder(const InputFile& input) {
  if (input.is_piped()) throw Error(input.path().string() + ": a pipe has no name to give its output in a folder");
  return input.path().filename();
}

}  // namespace

DedupReport dedup_onnx(const fs::path& path, const fs::path& output, const DedupOptions& options) {
  return with_plain_errors([&] {
    if (output.empty() && !options.dry_run) throw Error("dedup needs an output");
    const bool is_folder = names_folder(output);
    const InputFile input = open_model(path);
    const fs::path file = output.empty() ? input.path().filename()
                          : is_folder    ? output / name_in_folder(input)
                                         : output;
    Job job(options, output.empty() ? output : folder_of(file), file.filename(), DataLayout::Inline::stays);
    job.add(input, file);
    if (is_folder && !options.dry_run) fs::create_directories(output);
    return std::move(job).finish();
  });
}

DedupReport dedup_onnx(std::span<const fs::path> inputs, const fs::path& folder, const DedupOptions& options) {
  return with_plain_errors([&] {
    if (inputs.empty()) throw Error("dedup needs at least one model");
    Job job(options, folder, "shared", DataLayout::Inline::moves_out);
    Set<String> names;
    for (const fs::path& path : inputs) {
      const InputFile input = open_model(path);
      if (!names.insert(name_in_folder(input).string())) {
        throw Error(
            fmt::format("{}: another input has the same file name, and one would replace the other", path.string()));
      }
      job.add(input, folder / name_in_folder(input));
    }
    if (!options.dry_run) fs::create_directories(folder);
    return std::move(job).finish();
  });
}

}  // namespace congru::formats
