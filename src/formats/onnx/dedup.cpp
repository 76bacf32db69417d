#include <fmt/format.h>

#include <congru/formats/dedup.hpp>

#include "formats/onnx/data_layout.hpp"
#include "formats/onnx/destination.hpp"

namespace congru::formats {
namespace {

using namespace onnx;

/// One run of dedup: several models, or one, into one folder.
class Job {
 public:
  Job(const DedupOptions& options, Destination destination, DataLayout::Inline large_tensors)
      : options_(options), destination_(std::move(destination)), large_tensors_(large_tensors) {
    report_.unmatched_keep = options.keep;
  }

  void add(const fs::path& input, const fs::path& output) {
    if (const Format format = format_of(input); format != Format::onnx) {
      throw Error(input.string() +
                  (format == Format::loops
                       ? ": a kernel cannot share data with other files"
                       : ": safetensors cannot be deduplicated, because its official reader rejects two "
                         "names on the same bytes; `congru stats` lists the duplicates"));
    }
    const MergedModel& model = models_.emplace_back(context_, input, options_, report_.unmatched_keep);
    report_.models.emplace_back(model.report()).output = output;
    layout_.add(model, large_tensors_);
  }

  DedupReport finish() && {
    Set<String> inputs;
    each_input([&](const InputFile& file) {
      if (inputs.insert(fs::canonical(file.path()).string())) report_.bytes_before += file.bytes().size();
    });
    refuse_overwriting_inputs();
    if (!add_unchanged()) add_rewritten();
    report_.bytes_after = destination_.bytes();
    report_.data_files = destination_.data_files();
    if (!options_.dry_run) {
      destination_.write(options_.progress,
                         [&] { each_input([](const InputFile& file) { file.require_unchanged(); }); });
    }
    return std::move(report_);
  }

 private:
  template <class F>
  void each_input(const F& f) const {
    for (const MergedModel& model : models_) {
      f(model.source.file);
      for (const InputFile& file : model.tensors.files) f(file);
    }
  }

  /// An output may replace its own input, and no other.
  void refuse_overwriting_inputs() const {
    for (std::size_t n = 0; n < models_.size(); ++n) {
      const fs::path& output = report_.models[n].output;
      each_input([&](const InputFile& file) {
        if (std::error_code absent; &file == &models_[n].source.file || !fs::equivalent(file.path(), output, absent))
          return;
        throw Error(fmt::format("{}: the output would overwrite a file that an input needs", output.string()));
      });
    }
  }

  /// With nothing to merge, the output is the input byte for byte, if its data can keep its names.
  bool add_unchanged() {
    const MergedModel& model = models_.front();
    if (large_tensors_ == DataLayout::Inline::moves_out || !model.edits.empty() || layout_.newly_shared() != 0)
      return false;
    const fs::path& output = report_.models.front().output;
    Map<String, const Contents*> data;
    for (const auto& [location, file] : model.tensors.locations) {
      Contents& contents = contents_.emplace_back();
      contents.add(model.tensors.files[file].bytes());
      const fs::path name = fs::path(location.view()).lexically_normal();
      if (name == output.filename() || !destination_.accepts(name.string(), contents)) return false;
      data.set(name.string(), &contents);
    }
    for (const auto& [name, contents] : data) destination_.add_data(name, *contents);
    destination_.add_model(output, contents_.emplace_back(patch(model.source.file, {})));
    return true;
  }

  void add_rewritten() {
    std::string location;
    if (layout_.is_used()) {
      location = destination_.own_name_for(layout_.contents());
      destination_.add_data(location, layout_.contents());
    }
    report_.shared_ranges = layout_.newly_shared();
    for (std::size_t n = 0; n < models_.size(); ++n) {
      std::vector<Edit> edits = std::move(models_[n].edits);
      std::ranges::copy(layout_.edits(n, location), std::back_inserter(edits));
      destination_.add_model(report_.models[n].output,
                             contents_.emplace_back(patch(models_[n].source.file, std::move(edits))));
    }
  }

  const DedupOptions& options_;
  Destination destination_;
  DataLayout::Inline large_tensors_;
  Context context_;
  std::deque<MergedModel> models_;
  DataLayout layout_;
  std::deque<Contents> contents_;
  DedupReport report_;
};

}  // namespace

DedupReport dedup_onnx(const fs::path& input, const fs::path& output, const DedupOptions& options) {
  return with_plain_errors([&] {
    const bool is_folder = names_folder(output);
    const fs::path file = is_folder ? output / input.filename() : output;
    Job job(options, {folder_of(file), file.filename()}, DataLayout::Inline::stays);
    job.add(input, file);
    if (is_folder && !options.dry_run) fs::create_directories(output);
    return std::move(job).finish();
  });
}

DedupReport dedup_onnx(std::span<const fs::path> inputs, const fs::path& folder, const DedupOptions& options) {
  return with_plain_errors([&] {
    if (inputs.empty()) throw Error("dedup needs at least one model");
    Job job(options, {folder, "shared"}, DataLayout::Inline::moves_out);
    Set<String> names;
    for (const fs::path& input : inputs) {
      if (!names.insert(input.filename().string())) {
        throw Error(
            fmt::format("{}: another input has the same file name, and one would replace the other", input.string()));
      }
      job.add(input, folder / input.filename());
    }
    if (!options.dry_run) fs::create_directories(folder);
    return std::move(job).finish();
  });
}

}  // namespace congru::formats
