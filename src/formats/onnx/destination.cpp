#include "formats/onnx/destination.hpp"

#include <fmt/format.h>

#include <list>

namespace congru::formats::onnx {
namespace {

/// The data files that a model names. Null if it cannot be read.
std::optional<Set<String>> data_named_by(const fs::path& model) {
  try {
    const Source source(model);
    Set<String> names;
    for (const std::string_view location : external_locations(source))
      names.insert(fs::path(location).lexically_normal().string());
    return names;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

bool Destination::accepts(std::string_view location, const Contents& contents) {
  fs::path path = folder_;
  for (const fs::path& part : fs::path(location)) {
    if (path != folder_ && fs::exists(fs::symlink_status(path)) && !fs::is_directory(fs::symlink_status(path)))
      return false;
    path /= part;
  }
  const fs::file_status status = fs::symlink_status(path);
  if (!fs::exists(status)) return true;
  // Runtimes refuse data that is reached through a link.
  if (fs::is_symlink(status) || !contents.is_in(path)) return false;
  already_there_.insert(location);
  return true;
}

std::string Destination::own_name_for(const Contents& contents) {
  std::string name = stem_ + ".data";
  for (int n = 1; !accepts(name, contents); ++n) name = fmt::format("{}.{}.data", stem_, n);
  return name;
}

bool Destination::is_own_name(std::string_view name) const {
  if (!name.starts_with(stem_ + '.')) return false;
  name.remove_prefix(stem_.size() + 1);
  const std::size_t digits = name.find_first_not_of("0123456789");
  return digits != std::string_view::npos && name.substr(digits) == (digits == 0 ? "data" : ".data");
}

void Destination::add_data(std::string_view location, const Contents& contents) {
  data_files_.push_back((folder_ / location).lexically_normal());
  bytes_ += contents.size();
  if (!already_there_.contains(location)) data_.push_back({data_files_.back(), &contents});
}

void Destination::add_model(const fs::path& path, const Contents& contents) {
  if (contents.size() > protobuf_size_limit)
    throw Error(path.string() + ": the model would pass protobuf's limit of 2 GiB");
  bytes_ += contents.size();
  models_.push_back({path, &contents});
}

Set<String> Destination::data_of_replaced_models() const {
  Set<String> names;
  for (const Pending& model : models_) {
    for (const String& name : data_named_by(model.path).value_or(Set<String>())) {
      if (is_own_name(name)) names.insert(name);
    }
  }
  for (const fs::path& path : data_files_) names.erase(path.filename().string());
  return names;
}

/// A copy of the replaced model may stand in the folder, and still need its data.
void Destination::remove_if_unused(Set<String> names) const {
  if (names.empty()) return;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    for (const String& name : data_named_by(entry.path()).value_or(Set<String>())) names.erase(name);
  }
  for (const String& name : names) fs::remove(folder_ / name.view(), ignored);
}

void Destination::write(const Progress& progress, FunctionRef<void()> before_commit) {
  std::vector<Pending> pending = data_;
  pending.insert(pending.end(), models_.begin(), models_.end());
  std::size_t total = 0;
  for (const Pending& file : pending) total += file.contents->size();

  Meter meter(progress, "writing", total);
  std::list<OutputFile> files;
  for (const Pending& file : pending) {
    if (files.size() < data_.size() && fs::is_directory(folder_)) fs::create_directories(folder_of(file.path));
    files.emplace_back(file.path, *file.contents, meter);
  }
  before_commit();
  Set<String> replaced_data = data_of_replaced_models();
  for (OutputFile& file : files) file.commit();
  remove_if_unused(std::move(replaced_data));
}

}  // namespace congru::formats::onnx
