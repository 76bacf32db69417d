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
  if (diff.is_by_content) {
    document["renamed_weights"] = diff.renamed_weights;
    document["small_in_graph"] = diff.small_in_graph;
    document["transposed_weights"] = diff.transposed_weights;
    document["only_in_graph"] = diff.only_in_graph;
  }
  document["changes"] = std::move(changes);
  return document;
}

void show(const Arguments& arguments, const ModelDiff& diff) {
  using Tone = graph::ReportLine::Tone;
  for (const auto& [tone, text] : graph::report(diff, arguments.files[0], arguments.files[1], arguments.all)) {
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

}  // namespace

Exit run_diff(const Arguments& arguments) {
  now_reading(some_of(arguments.files));
  const ModelDiff diff = formats::diff_files(arguments.files[0], arguments.files[1], {arguments.atol, arguments.rtol},
                                             ProgressBar().callback(), arguments.ignore);
  for (const std::string& pattern : diff.unmatched_ignore)
    complain(fmt::format("--ignore {} matches no weight", quote(pattern)));
  if (arguments.json) {
    print_json(to_json(diff));
  } else if (arguments.dot) {
    fmt::print("{}", graph::to_dot(diff));
  } else {
    show(arguments, diff);
  }
  return diff.changes.empty() ? Exit::success : Exit::different;
}

}  // namespace congru::cli
