#include <fmt/ranges.h>

#include <algorithm>
#include <congru/formats/folders.hpp>
#include <congru/graph/words.hpp>
#include <map>
#include <ranges>
#include <set>

#include "formats/folder_files.hpp"
#include "formats/format_table.hpp"

namespace congru::formats {
namespace {

using Paths = std::vector<fs::path>;

[[noreturn]] void fail_empty(const fs::path& folder, const std::set<fs::path>& files) {
  for (const fs::path& file : files) {
    if (const std::string line = python_line_for(file); !line.empty())
      throw Error(fmt::format("{}: this folder holds no model that the command reads; in Python, try {}",
                              folder.string(), line));
  }
  throw Error(folder.string() + ": this folder holds no ONNX, safetensors, GGUF or .loops file");
}

std::string choices(const fs::path& folder, const Paths& models) {
  constexpr std::size_t most = 40;
  std::vector<std::string> names;
  for (const fs::path& model : models | std::views::take(most)) names.push_back(model.lexically_relative(folder));
  if (models.size() > most) names.push_back(fmt::format("and {} more", models.size() - most));
  return fmt::format("{}: this folder holds {}; name one of {}", folder.string(),
                     graph::counted(models.size(), "model"), fmt::join(names, ", "));
}

/// The same whether the model is whole, sharded or split.
fs::path name_of_whole(const fs::path& model) {
  if (const std::optional<SplitName> split = split_name(model))
    return model.parent_path() / (split->prefix + split->extension);
  return has_extension(model.stem(), ".index") ? model.parent_path() / model.stem().stem() : model;
}

/// Empty unless some name is in both.
std::vector<ModelPair> pair_by_name(const fs::path& a, const Paths& first, const fs::path& b, const Paths& second) {
  std::map<fs::path, ModelPair> by_name;
  for (const auto& [folder, models, side] :
       {std::tuple(&a, &first, &ModelPair::first), {&b, &second, &ModelPair::second}}) {
    for (const fs::path& model : *models) {
      const bool is_sole =
          name_of_whole(model) != model && std::ranges::count(*models, name_of_whole(model), name_of_whole) == 1;
      by_name[(is_sole ? name_of_whole(model) : model).lexically_relative(*folder)].*side = {model, {model}};
    }
  }
  std::vector<ModelPair> pairs;
  for (auto& [name, pair] : by_name) {
    if (pair.first.files.empty()) pair.first.name = a / name;
    if (pair.second.files.empty()) pair.second.name = b / name;
    pairs.push_back(pair);
  }
  return pairs.size() == first.size() + second.size() ? std::vector<ModelPair>() : pairs;
}

/// What one model is held against, in a folder of several.
ModelPair::Side partner_of(const fs::path& model, const fs::path& folder, const Paths& models) {
  const auto is_onnx = [](const fs::path& path) { return named_format(path) == Format::onnx; };
  if (const Format format = format_of(model);
      (is_pipe(model) || format == Format::safetensors || format == Format::gguf) &&
      std::ranges::all_of(models, is_onnx))
    return {fmt::format("{} ({})", folder.string(), graph::counted(models.size(), "file")), models};
  Paths namesakes;
  std::ranges::copy_if(models, std::back_inserter(namesakes),
                       [&](const fs::path& path) { return path.filename() == model.filename(); });
  if (namesakes.size() != 1 || namesakes[0] == model) throw Error(choices(folder, models));
  return {namesakes[0], namesakes};
}

}  // namespace

Paths models_in(const fs::path& path) {
  if (!is_folder(path)) return {path};
  const std::set<fs::path> files = files_in(path);
  std::set<fs::path> parts;
  std::set<fs::path> indexed_folders;
  Paths models;
  for (const fs::path& file : files) {
    if (has_extension(file, ".json")) {
      const auto shards = file.filename().string().find(".index.") != std::string::npos ? shards_named_by(file)
                                                                                        : std::vector<std::string>();
      for (const std::string& shard : shards) parts.insert((file.parent_path() / shard).lexically_normal());
      if (shards.empty()) continue;
      indexed_folders.insert(file.parent_path());
    }
    const std::optional<SplitName> split = split_name(file);
    const bool is_later_part = split && split->number != 1 && has_extension(file, ".gguf") &&
                               files.contains(file.parent_path() / split->of_part(1));
    if (named_format(file) && !is_later_part) models.push_back(file);
  }
  const auto is_shard = [](const fs::path& file) { return split_name(file) && has_extension(file, ".safetensors"); };
  // Loaders go by the index, and pass over the shards that an earlier upload has left beside it.
  std::erase_if(models, [&](const fs::path& model) {
    return parts.contains(model.lexically_normal()) ||
           (is_shard(model) && indexed_folders.contains(model.parent_path()));
  });
  for (const fs::path& model : models) {
    if (is_shard(model)) throw Error(model.string() + ": it is one shard of a model, and its folder has no index");
  }
  if (models.empty()) fail_empty(path, files);
  return models;
}

fs::path sole_model_in(const fs::path& path) {
  const Paths models = models_in(path);
  if (models.size() != 1) throw Error(choices(path, models));
  return models[0];
}

std::vector<ModelPair> pair_models(const fs::path& a, const fs::path& b) {
  const Paths first = models_in(a);
  const Paths second = models_in(b);
  if (first.size() == 1 && second.size() == 1) return {{{a, first}, {b, second}}};
  if (is_folder(a) && is_folder(b)) {
    if (std::vector<ModelPair> pairs = pair_by_name(a, first, b, second); !pairs.empty()) return pairs;
  }
  if (first.size() == 1) return {{{a, first}, partner_of(first[0], b, second)}};
  if (second.size() == 1) return {{partner_of(second[0], a, first), {b, second}}};
  throw Error(fmt::format("no model has one name in both folders. {}. {}", choices(a, first), choices(b, second)));
}

}  // namespace congru::formats
