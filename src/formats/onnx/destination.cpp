#include "formats/onnx/destination.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>

#include "formats/onnx/tensors.hpp"

namespace congru::formats::onnx {
namespace {

/// A few bytes of a tensor can parse as a model by chance, but not as one that gives an output the name of a value.
void require_defined_output(const Source& source) {
  const auto is_defined = [&](const Port& output) { return source.uses[output.index].value != none; };
  if (std::ranges::none_of(source.scopes[Source::main_scope].outputs, is_defined)) throw Error("it computes nothing");
}

/// Tells a file from any that a run could have put in its place.
auto version_of(const struct stat& status) { return std::pair(id_of(status), status.st_size); }

}  // namespace

void Destination::add_input(const InputFile& file) {
  const Input known = inputs_.get(id_of(file.status())).value_or(Input{&file, 0});
  inputs_.set(id_of(file.status()), {known.file, known.uses + 1});
  audience_.add(file);
  models_.back().audience.add(file);
}

void Destination::add_model(fs::path output, const InputFile* input, std::span<const InputFile> others) {
  const std::optional<struct stat> replaced = status_of(output);
  models_.push_back({std::move(output), input, replaced, {}});
  if (input) add_input(*input);
  for (const InputFile& file : others) add_input(file);
}

std::size_t Destination::add_data(Data data) {
  data_.push_back({std::move(data)});
  return data_.size() - 1;
}

bool Destination::Model::is_in_place() const { return replaced && input && id_of(*replaced) == id_of(input->status()); }

/// Refuses an output that must not be replaced, and returns the files that the others name.
Map<FileId, UnusedFile> Destination::inspect_replaced_models() const {
  Map<FileId, UnusedFile> named;
  if (folder_.empty()) return named;
  for (const Model& model : models_) {
    const Input* input = model.replaced ? inputs_.lookup(id_of(*model.replaced)) : nullptr;
    if (input && (input->uses > 1 || !model.is_in_place()))
      throw Error(model.output.string() + ": the output would overwrite a file that an input needs");
    if (input && !data_.empty() && !audience_.is_as_wide_as(model.audience))
      throw Error(model.output.string() + ": sharing data with a more private model would shut out its readers");
    if (input && inputs_.size() == models_.size()) continue;  // It names no other file.
    require_replaceable(model.output, ".onnx", [&] {
      const Source source{InputFile(model.output)};
      if (!input) require_defined_output(source);
      for (const std::string_view location : external_locations(source)) {
        const fs::path path = (folder_ / location).lexically_normal();
        if (const auto status = status_of(path); status && S_ISREG(status->st_mode))
          named.set(id_of(*status), {path, static_cast<std::size_t>(status->st_size)});
      }
    });
  }
  return named;
}

Destination::Place Destination::place_for(const std::string& name, const Contents& contents) const {
  if (folder_.empty()) return Place::free;
  fs::path path = folder_;
  for (const fs::path& part : fs::path(name)) {
    if (path != folder_ && fs::exists(fs::symlink_status(path)) && !fs::is_directory(fs::symlink_status(path)))
      return Place::taken;
    path /= part;
  }
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0) return Place::free;
  // Runtimes refuse data that is reached through a link, or that has a second name.
  const bool is_usable = S_ISREG(status.st_mode) && status.st_nlink == 1 && access(path.c_str(), R_OK) == 0 &&
                         (inputs_.contains(id_of(status)) || audience_.covers(status));
  return is_usable && contents.is_in(path) ? Place::holds_it : Place::taken;
}

std::vector<std::string> Destination::choose_names() {
  Set<String> reserved;
  for (const Model& model : models_) reserved.insert(model.output.filename().string());
  std::vector<std::string> names;
  for (PendingData& data : data_) {
    const auto take = [&](const std::string& name) {
      const Place place = name.empty() || reserved.contains(name) ? Place::taken : place_for(name, *data.contents);
      data.name = name;
      data.is_there = place == Place::holds_it;
      return place != Place::taken;
    };
    if (!data.is_there && !take(data.preferred) && !take(data.stem + data.extension)) {
      for (std::size_t n = 1; !take(fmt::format("{}.{}{}", data.stem, n, data.extension));) ++n;
    }
    reserved.insert(names.emplace_back(data.name));
  }
  return names;
}

/// Data goes with the model that is replaced, so that its owner can still run it.
Permissions Destination::data_permissions() const {
  const std::optional<struct stat> replaced = status_of(models_.front().output);
  return replaced ? audience_.like(*replaced) : audience_.of_new_file();
}

/// Another run may have given the name to its data since it was inspected. A name that holds a model keeps holding one.
void Destination::Model::put_in_place(OutputFile& file) const {
  if (file.publish(output)) return;
  const std::optional<struct stat> now = status_of(output);
  if (now && (!replaced || version_of(*now) != version_of(*replaced))) {
    if (now->st_size == 0) throw Error(output.string() + ": another run has just taken this name");
    require_replaceable(output, ".onnx", [&] { require_defined_output(Source(InputFile(output))); });
  }
  file.replace(output);
}

bool Destination::try_to_write(std::span<const Contents> models, const Options& options) {
  const auto is_due = [](const PendingData& data) { return !data.is_there && !data.file; };
  std::size_t total = 0;
  for (const PendingData& data : data_) total += is_due(data) ? data.contents->size() : 0;
  for (const Contents& contents : models) total += contents.size();

  Meter meter(options.progress, "writing", total);
  for (PendingData& data : data_) {
    if (!is_due(data)) continue;
    const fs::path path = folder_ / fs::path(data.name).filename();
    data.file = std::make_unique<OutputFile>(path, *data.contents, data_permissions(), meter);
  }
  std::list<OutputFile> files;
  for (const Model& model : models_) {
    const Contents& contents = models[files.size()];
    files.emplace_back(model.output, contents, permissions_of_output(model.output, model.input, audience_), meter);
  }
  for (const auto& [id, input] : inputs_)
    options.needs_current_inputs ? input.file->require_unchanged() : input.file->require_whole();

  const SignalsHeld held;
  for (PendingData& data : data_) {
    if (data.is_there) continue;
    const fs::path path = folder_ / data.name;
    fs::create_directories(folder_of(path));
    if (!data.file->publish(path)) return false;
    data.is_there = true;
    data.file.reset();
    sync_folder(folder_of(path));  // It must reach the disk before a model that names it.
  }
  auto model = models_.begin();
  for (OutputFile& file : files) (model++)->put_in_place(file);
  sync_folder(folder_);
  return true;
}

Destination::Outcome Destination::write(ModelContents contents_of, const Options& options) {
  Map<FileId, UnusedFile> unused = inspect_replaced_models();
  std::vector<Contents> models;
  do {
    const std::vector<std::string> names = choose_names();
    models.clear();
    models.reserve(models_.size());
    for (const Model& model : models_) {
      if (models.emplace_back(contents_of(models.size(), names)).size() > protobuf_size_limit)
        throw Error(model.output.string() + ": the model would pass protobuf's limit of 2 GiB");
    }
  } while (!options.is_dry_run && !try_to_write(models, options));

  Outcome report;
  for (const auto& [id, input] : inputs_) report.input_bytes += input.file->bytes().size();
  for (const Contents& contents : models) report.bytes += contents.size();
  for (const PendingData& data : data_) {
    report.bytes += data.contents->size();
    const fs::path& path = report.data_files.emplace_back((folder_ / data.name).lexically_normal());
    if (const std::optional<struct stat> status = status_of(path)) unused.erase(id_of(*status));
  }
  for (const auto& [id, file] : unused) {
    if (inputs_.contains(id)) report.unused_input_bytes += file.bytes;
    report.unused_data.push_back(file);
  }
  return report;
}

}  // namespace congru::formats::onnx
