// The files of two folders that belong to none of their models. Any of them may change what a model does, as an
// adapter's configuration or a vocabulary does, so their bytes are compared.
#include <strings.h>

#include <algorithm>
#include <congru/formats/files.hpp>

#include "formats/folder_files.hpp"
#include "formats/format_table.hpp"
#include "formats/gguf_header.hpp"
#include "formats/onnx/tensors.hpp"

namespace congru::formats {
namespace {

bool is_for_people(const fs::path& path) {
  constexpr std::string_view extensions[] = {".md",   ".rst", ".pdf", ".png",  ".jpg",
                                             ".jpeg", ".gif", ".svg", ".webp", ".bmp"};
  constexpr const char* names[] = {"readme", "license", "licence", "notice", "copying", "changelog", "use_policy"};
  if (std::ranges::any_of(extensions, [&](std::string_view one) { return has_extension(path, one); })) return true;
  // Other text may be a vocabulary or a list of labels.
  if (path.has_extension() && !has_extension(path, ".txt")) return false;
  const std::string whole = path.stem();
  const std::string stem = path.has_extension() ? whole : whole.substr(0, whole.find('-'));  // As in LICENSE-MIT.
  return std::ranges::any_of(names, [&](const char* name) { return strcasecmp(stem.c_str(), name) == 0; });
}

/// The other files that a model is read from, by their names beside it.
std::vector<std::string> parts_of(const fs::path& model) {
  if (has_extension(model, ".json")) return shards_named_by(model);
  const InputFile file(model);
  std::vector<std::string> parts;
  if (format_of(file) == Format::onnx) {
    const onnx::Source source(file);
    for (const std::string_view location : onnx::external_locations(source)) parts.emplace_back(location);
  } else if (const std::optional<SplitName> split = split_name(model);
             split && format_of(file) == Format::gguf && gguf::Header(file).number("split.count") == split->count) {
    for (std::size_t number = 2; number <= split->count; ++number) parts.push_back(split->of_part(number));
  }
  return parts;
}

/// By their names in the folder.
std::set<fs::path> other_files(const fs::path& folder, std::span<const ModelPair> pairs,
                               ModelPair::Side ModelPair::* side) {
  std::set<fs::path> others;
  for (const fs::path& file : files_in(folder)) {
    if (!is_for_people(file)) others.insert(file.lexically_relative(folder));
  }
  std::vector<fs::path> models;
  for (const ModelPair& pair : pairs) std::ranges::copy((pair.*side).files, std::back_inserter(models));
  for (const fs::path& model : models) others.erase(model.lexically_relative(folder));
  for (const fs::path& model : models) {
    if (others.empty()) break;
    for (const std::string& part : parts_of(model))
      others.erase((model.lexically_relative(folder).parent_path() / part).lexically_normal());
  }
  return others;
}

}  // namespace

void diff_other_files(graph::ModelDiff& diff, const fs::path& a, const fs::path& b, std::span<const ModelPair> pairs,
                      const std::vector<std::string>& ignore) {
  if (!is_folder(a) || !is_folder(b)) return;
  using Kind = graph::Change::Kind;
  std::set<fs::path> names = other_files(a, pairs, &ModelPair::first);
  names.merge(other_files(b, pairs, &ModelPair::second));
  // A broken link is there, and reading it is an error.
  const auto is_there = [](const fs::path& path) {
    std::error_code absent;
    return !is_folder(path) && fs::exists(fs::symlink_status(path, absent));
  };
  for (const fs::path& name : names) {
    const Kind kind = !is_there(a / name) ? Kind::added : !is_there(b / name) ? Kind::removed : Kind::changed;
    const auto matches = [text = name.string()](const std::string& pattern) { return matches_glob(pattern, text); };
    if (std::ranges::any_of(ignore, matches)) {
      std::erase_if(diff.unmatched_ignore, matches);
    } else if (kind != Kind::changed && (diff.is_by_content || diff.is_conversion)) {
      // An export or a conversion takes in or leaves behind such files as a tokenizer's.
      diff.uncounted.push_back(name);
    } else if (kind != Kind::changed || InputFile(a / name).bytes() != InputFile(b / name).bytes()) {
      diff.changes.push_back({.subject = graph::Change::Subject::file, .kind = kind, .name = name});
    }
  }
}

}  // namespace congru::formats
