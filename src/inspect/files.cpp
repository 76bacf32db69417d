#include <fmt/format.h>

#include <algorithm>
#include <congru/formats/files.hpp>
#include <congru/graph/words.hpp>
#include <congru/structure/equal.hpp>

#include "formats/format_table.hpp"
#include "formats/provenance.hpp"
#include "inspect/diff/elements.hpp"
#include "inspect/kernels.hpp"
#include "inspect/old_digests/old_digests.hpp"

namespace congru::formats {
namespace {

using graph::HashForm;
using graph::Model;

/// For a digest or a count, which need no names of operations.
Model read_plainly(const InputFile& file, const ReadOptions& options) {
  Context context;
  return read_model({context, file, options, Origins::left_out});
}

Fingerprint hash_of(const InputFile& file, HashForm form, const Progress& progress) {
  if (format_of(file) == Format::loops && form != HashForm::weights) return hash_kernel(file);
  const Model model = read_plainly(file, {form == HashForm::structure, progress});
  const Fingerprint digest = graph::hash(model, form);
  model.require_unchanged();
  return digest;
}

bool is_quantised(const Model& model) {
  return std::ranges::any_of(model.weights, [](const graph::Weight& weight) {
    const std::optional<TensorType> type = graph::tensor_type(weight.value);
    return weight.is_read && weight.bytes >= 1024 && type && bit_width(type->dtype) > 1 && bit_width(type->dtype) <= 8;
  });
}

/// The parts of an export, as one model that has all their weights. Of its program, only the presence counts.
/// A quantised copy beside the parts is no part: it cannot be checked, and it could hide what they lack.
Model joined(Context& context, const std::vector<fs::path>& paths, const ReadOptions& options,
             std::vector<std::string>& left_out) {
  std::vector<Model> parts;
  parts.reserve(paths.size());
  for (const fs::path& path : paths) parts.push_back(read_model(context, path, options));
  const bool has_floats = !std::ranges::all_of(parts, is_quantised);
  Model whole;
  graph::Provenance& all = edit_provenance(whole);
  StructuralSet<Ref<Attr>> tensors;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Model& part = parts[i];
    if (has_floats && is_quantised(part)) {
      left_out.push_back(paths[i]);
      continue;
    }
    const graph::Provenance& own = provenance_of(part);
    for (const auto& [name, place] : own.aliases) all.aliases.set(name, whole.weights.size() + place);
    for (const graph::Weight& weight : part.weights)
      whole.weights.emplace_back(weight).value = tensors.representative(weight.value);
    all.known_twins = merge(std::move(all.known_twins), own.known_twins);
    all.files.insert(all.files.end(), own.files.begin(), own.files.end());
    all.program = part.program;
    whole.program = part.program;
  }
  return whole;
}

graph::ModelDiff lone_model(const ModelPair& pair, const Progress& progress) {
  const bool is_added = pair.first.files.empty();
  const ModelPair::Side& side = is_added ? pair.second : pair.first;
  const graph::Stats stats = stats_of_file(side.files.at(0), progress);
  std::string details = graph::size_text(stats.file_bytes);
  if (stats.nodes != 0) details += ", " + graph::counted(stats.nodes, "node");
  if (stats.parameters != 0) details += ", " + graph::counted(stats.parameters, "parameter");
  return {{{.subject = graph::Change::Subject::interface,
            .kind = is_added ? graph::Change::Kind::added : graph::Change::Kind::removed,
            .name = side.name,
            .what = "model",
            .details = details}}};
}

}  // namespace

graph::Stats stats_of_file(const fs::path& path, const Progress& progress) {
  const InputFile file = open_model(path);
  if (format_of(file) == Format::loops) return stats_of_kernel(file);
  const Model model = read_plainly(file, {.progress = progress});
  graph::Stats stats = graph::stats(model);
  model.require_unchanged();
  return stats;
}

Fingerprint hash_file(const fs::path& path, HashForm form, const Progress& progress) {
  return hash_of(open_model(path), form, progress);
}

std::vector<TensorDigest> hash_tensors(const fs::path& path, const Progress& progress) {
  const Model model = read_plainly(open_model(path), {.progress = progress});
  std::vector<TensorDigest> digests;
  Map<Ref<Attr>, Fingerprint> known;
  for (const graph::Weight& weight : model.weights) {
    if (!known.contains(weight.value)) known.set(weight.value, fingerprint(weight.value));
    digests.push_back({weight.name, graph::type_text(weight.value), known.at(weight.value)});
  }
  model.require_unchanged();
  return digests;
}

Verification verify_any_version(const Checksum& listed, HashForm given, const Progress& progress) {
  const InputFile file = open_model(listed.path);
  const HashForm form = listed.form.value_or(given);
  const auto had_it = [&](old::Version version) {
    try {
      return old::digest(file, form, version, progress).hex() == listed.digest;
    } catch (const Error&) {
      return false;  // That version refused the file.
    }
  };
  Verification found;
  try {
    found.digest = hash_of(file, form, progress).hex();
  } catch (const Error& error) {
    if (std::ranges::none_of(old::versions, had_it)) throw;
    return {Verdict::same_by_old_digest, {}, error.what()};
  }
  if (found.digest == listed.digest) {
    found.verdict = Verdict::same;
  } else if (std::ranges::any_of(old::versions, had_it)) {
    found.verdict = Verdict::same_by_old_digest;
  }
  return found;
}

Verdict verify(const Checksum& listed, HashForm form, const Progress& progress) {
  return verify_any_version(listed, form, progress).verdict;
}

graph::ModelDiff diff_files(const ModelPair& pair, const DiffOptions& options) {
  const auto& [a, b] = std::tie(pair.first.files, pair.second.files);
  if (a.empty() || b.empty()) return lone_model(pair, options.progress);
  const InputFile first_file = open_model(a[0]);
  const InputFile second_file = open_model(b[0]);
  if (format_of(first_file) == Format::loops && format_of(second_file) == Format::loops) {
    if (!options.ignore.empty()) throw Error(pair.first.name + ": a kernel has no weights to ignore");
    return diff_kernels(first_file, second_file, options.tolerance);
  }
  Context context;
  std::vector<std::string> left_out;
  const auto read = [&](const std::vector<fs::path>& paths, const InputFile& file, const Model* similar) {
    const ReadOptions how{.structure_only = options.structure_only,
                          .progress = options.progress,
                          .similar = similar,
                          .without_external_data = options.without_external_data};
    return paths.size() == 1 ? read_model({context, file, how}) : joined(context, paths, how, left_out);
  };
  const Model first = read(a, first_file, nullptr);
  const Model second = read(b, second_file, &first);
  if (first.program && second.program && a.size() + b.size() != 2)
    throw Error("the parts of an export are held only against a checkpoint");
  graph::ModelDiff result = graph::diff(first, second, options.tolerance, options.ignore);
  result.quantised_copies = std::move(left_out);
  first.require_unchanged();
  second.require_unchanged();
  return result;
}

graph::ModelDiff diff_files(const fs::path& a, const fs::path& b, const DiffOptions& options) {
  const std::vector<ModelPair> pairs = pair_models(a, b);
  if (pairs.size() != 1)
    throw Error(fmt::format("{} and {} hold {} to compare; name one", a.string(), b.string(),
                            graph::counted(pairs.size(), "model")));
  graph::ModelDiff result = diff_files(pairs[0], options);
  diff_other_files(result, a, b, pairs, options.ignore);
  return result;
}

graph::ModelDiff diff_files(const fs::path& a, const fs::path& b, graph::Tolerance tolerance) {
  return diff_files(a, b, DiffOptions{.tolerance = tolerance});
}

}  // namespace congru::formats
