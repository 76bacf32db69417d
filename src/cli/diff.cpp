#include <congru/formats/files.hpp>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

using graph::Change;
using graph::ModelDiff;

Json to_json(const ModelDiff& diff) {
  Json changes = Json::array();
  for (const Change& change : diff.changes) {
    Json entry{{"subject", to_string(change.subject)}, {"change", to_string(change.kind)}, {"name", change.name}};
    for (const auto& [key, text] : {std::pair("old_name", &change.old_name),
                                    {"what", &change.what},
                                    {"part", &change.part},
                                    {"before", &change.before},
                                    {"after", &change.after},
                                    {"details", &change.details}}) {
      if (!text->empty()) entry[key] = *text;
    }
    if (const auto& elements = change.elements) {
      entry["elements"] = {{"differing", elements->differing},
                           {"total", elements->total},
                           {"largest", elements->largest},
                           {"relative", elements->relative}};
    }
    if (change.is_dequantised) entry["dequantised"] = true;
    if (!change.removed.empty()) entry["removed"] = change.removed;
    if (!change.added.empty()) entry["added"] = change.added;
    changes.push_back(std::move(entry));
  }
  Json document{
      {"same", diff.changes.empty()}, {"same_weights", diff.same_weights}, {"within_tolerance", diff.within_tolerance}};
  document["ignored"] = diff.ignored;
  document["uncounted"] = diff.uncounted;
  if (diff.is_by_content || diff.is_conversion) document["renamed_weights"] = diff.renamed_weights;
  if (diff.is_conversion) {
    document["reordered_weights"] = diff.reordered_weights;
    document["computed"] = diff.computed;
  }
  if (diff.is_by_content) {
    document["quantised_copies"] = diff.quantised_copies;
    document["small_in_graph"] = diff.small_in_graph;
    document["transposed_weights"] = diff.transposed_weights;
    document["only_in_graph"] = diff.only_in_graph;
  }
  document["changes"] = std::move(changes);
  return document;
}

}  // namespace

void show_diff(const formats::ModelPair& pair, const ModelDiff& diff, bool in_full) {
  using Tone = graph::ReportLine::Tone;
  for (const auto& [tone, text] : graph::report(diff, pair.first.name, pair.second.name, in_full)) {
    if (tone == Tone::plain) {
      say("{}", text);
    } else {
      say_in(tone == Tone::heading   ? Colour::bold
             : tone == Tone::added   ? Colour::green
             : tone == Tone::removed ? Colour::red
                                     : Colour::yellow,
             text);
    }
  }
}

Exit run_diff(const Arguments& arguments) {
  now_reading(some_of(arguments.files));
  const std::string& a = arguments.files[0];
  const std::string& b = arguments.files[1];
  const std::vector<formats::ModelPair> pairs = formats::pair_models(a, b);
  Json documents = Json::array();
  Exit exit = Exit::success;
  const auto present = [&](const formats::ModelPair& pair, const ModelDiff& diff) {
    if (!diff.changes.empty()) exit = Exit::different;
    if (arguments.json) {
      Json& document = documents.emplace_back(
          pairs.size() == 1 ? Json::object() : Json{{"a", pair.first.name}, {"b", pair.second.name}});
      document.update(to_json(diff));
    } else if (arguments.dot) {
      fmt::print("{}", graph::to_dot(diff));
    } else if (!arguments.quiet) {
      show_diff(pair, diff, arguments.all);
    }
  };
  std::vector<std::string> unmatched = arguments.ignore;
  const auto keep_unmatched = [&](const ModelDiff& diff) {
    std::erase_if(unmatched,
                  [&](const std::string& pattern) { return std::ranges::count(diff.unmatched_ignore, pattern) == 0; });
  };
  for (const formats::ModelPair& pair : pairs) {
    ModelDiff diff =
        formats::diff_files(pair, {{arguments.atol, arguments.rtol}, arguments.ignore, ProgressBar().callback()});
    if (pairs.size() == 1) formats::diff_other_files(diff, a, b, pairs, arguments.ignore);
    if (!pair.first.files.empty() && !pair.second.files.empty()) keep_unmatched(diff);
    present(pair, diff);
  }
  if (pairs.size() > 1) {
    ModelDiff rest;
    rest.unmatched_ignore = unmatched;
    formats::diff_other_files(rest, a, b, pairs, arguments.ignore);
    keep_unmatched(rest);
    if (!rest.changes.empty()) present({{a, {}}, {b, {}}}, rest);
  }
  for (const std::string& pattern : unmatched) complain(fmt::format("--ignore {} matches no weight", quote(pattern)));
  if (arguments.json)
    print_json(pairs.size() == 1 ? documents[0] : Json{{"same", exit == Exit::success}, {"models", documents}});
  return exit;
}

}  // namespace congru::cli
