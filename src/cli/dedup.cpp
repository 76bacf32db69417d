#include <congru/formats/dedup.hpp>
#include <congru/formats/files.hpp>
#include <map>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

using formats::DedupReport;

Json to_json(const DedupReport& report, bool dry_run) {
  Json models = Json::array();
  for (const DedupReport::ModelReport& model : report.models) {
    Json merged = Json::array();
    Json left_alone = Json::array();
    for (const auto& merge : model.merged) {
      merged.push_back(
          {{"removed", merge.removed}, {"kept", merge.kept}, {"kind", merge.kind}, {"bytes", merge.bytes}});
    }
    for (const auto& left : model.left_alone) {
      left_alone.push_back({{"name", left.name}, {"kind", left.kind}, {"reason", to_string(left.reason)}});
    }
    Json transposed = Json::array();
    for (const auto& [name, twin, bytes, can_go] : model.transposed)
      transposed.push_back({{"name", name}, {"twin", twin}, {"bytes", bytes}, {"can_go", can_go}});
    models.push_back({{"input", model.input.string()},
                      {"output", model.output.string()},
                      {"nodes_before", model.nodes_before},
                      {"nodes_after", model.nodes_after},
                      {"initializers_before", model.initializers_before},
                      {"initializers_after", model.initializers_after},
                      {"merged", std::move(merged)},
                      {"left_alone", std::move(left_alone)},
                      {"transposed", std::move(transposed)}});
  }
  Json unused_data = Json::array();
  for (const auto& [path, bytes] : report.unused_data)
    unused_data.push_back({{"file", path.string()}, {"bytes", bytes}});
  return {{"dry_run", dry_run},
          {"bytes_before", report.bytes_before},
          {"bytes_after", report.bytes_after},
          {"shared_ranges", report.shared_ranges},
          {"data_files", std::vector<std::string>(report.data_files.begin(), report.data_files.end())},
          {"unused_data", std::move(unused_data)},
          {"models", std::move(models)}};
}

void show_merges(const DedupReport::ModelReport& model) {
  struct Group {
    std::size_t count = 0;
    std::size_t bytes = 0;
    const DedupReport::Merge* largest = nullptr;
  };
  std::map<std::string_view, Group> by_kind;
  for (const DedupReport::Merge& merge : model.merged) {
    Group& group = by_kind[merge.kind];
    ++group.count;
    group.bytes += merge.bytes;
    if (!group.largest || merge.bytes > group.largest->bytes) group.largest = &merge;
  }
  std::vector<Group> groups;
  groups.reserve(by_kind.size());
  for (const auto& [kind, group] : by_kind) groups.push_back(group);
  std::ranges::stable_sort(groups, std::greater{},
                           [](const Group& group) { return std::pair(group.bytes, group.count); });

  say("merged:");
  show_first(groups, 8, [](const Group& group) {
    const DedupReport::Merge& example = *group.largest;
    say("  {:>7}  {:<14} {:>9}  {}{} into {}", with_commas(group.count), example.kind,
        group.bytes == 0 ? "" : size_text(group.bytes), group.count == 1 ? "" : "such as ", example.removed,
        example.kept);
  });
}

void show_left_alone(const DedupReport::ModelReport& model) {
  std::map<formats::Reason, std::vector<std::string>> by_reason;
  for (const DedupReport::LeftAlone& left : model.left_alone) by_reason[left.reason].push_back(left.name);
  say("left alone, although they look like another:");
  for (const auto& [reason, names] : by_reason)
    say("  {:>7}  {}: {}", with_commas(names.size()), explain(reason), some_of(names));
}

void show_transposed(const DedupReport::ModelReport& model, bool are_merged) {
  say("transposed twins:");
  show_first(model.transposed, 5, [&](const DedupReport::TransposedTwin& one) {
    say("  {:>9}  {} {} {}{}", size_text(one.bytes), one.name,
        are_merged && one.can_go ? "is now a Transpose of" : "is the transpose of", one.twin,
        !one.can_go  ? "; both must stay"
        : are_merged ? ""
                     : "; --transposed stores it once");
  });
}

void show(const DedupReport& report, const Arguments& arguments) {
  for (const DedupReport::ModelReport& model : report.models) {
    say("{}: nodes {} -> {}, initializers {} -> {}", model.input.string(), with_commas(model.nodes_before),
        with_commas(model.nodes_after), with_commas(model.initializers_before), with_commas(model.initializers_after));
    if (!model.merged.empty()) show_merges(model);
    if (!model.left_alone.empty()) show_left_alone(model);
    if (!model.transposed.empty()) show_transposed(model, arguments.transposed);
  }
  if (report.shared_ranges != 0) say("{} now share another's bytes", counted(report.shared_ranges, "external tensor"));

  const std::size_t before = report.bytes_before;
  const std::size_t after = report.bytes_after;
  if (after < before) {
    say("saved {} of {} ({:.1f}%)", size_text(before - after), size_text(before),
        100 * static_cast<double>(before - after) / static_cast<double>(before));
  } else {
    say("saved nothing: {} -> {}", size_text(before), size_text(after));
  }
  for (const auto& [path, bytes] : report.unused_data)
    say("no longer used: {} ({}); remove it if no other model names it", path.string(), size_text(bytes));
  if (arguments.dry_run) return say("dry run: wrote nothing");
  for (const DedupReport::ModelReport& model : report.models) say("wrote {}", model.output.string());
  if (!report.data_files.empty())
    say("external data: {}", some_of({report.data_files.begin(), report.data_files.end()}));
}

void dedup_kernel(const Arguments& arguments) {
  if (!arguments.keep.empty()) throw Error("--keep names values of a model, and a kernel has none");
  const auto output = arguments.dry_run ? std::nullopt : std::optional<std::filesystem::path>(arguments.output);
  const auto [temporaries, reuses] = formats::dedup_kernel(arguments.files[0], output);
  if (arguments.json)
    return print_json({{"dry_run", arguments.dry_run}, {"temporaries", temporaries}, {"reuses", reuses}});
  say("{}: {} computed once, and reused in {}", arguments.files[0], counted(temporaries, "value"),
      counted(reuses, "place"));
  arguments.dry_run ? say("dry run: wrote nothing") : say("wrote {}", arguments.output);
}

}  // namespace

Exit run_dedup(const Arguments& arguments) {
  if (arguments.output.empty() && !arguments.dry_run) throw Error("dedup needs -o OUT, or --dry-run");
  if (arguments.output == "-")
    throw Error("-o -: a model may be several files, so it cannot go to stdout; name a file, such as ./-");
  now_reading(some_of(arguments.files));
  if (arguments.files.size() == 1 && formats::format_of(arguments.files[0]) == formats::Format::loops) {
    dedup_kernel(arguments);
    return Exit::success;
  }
  const DedupReport report = [&] {
    ProgressBar bar;
    const formats::DedupOptions options{arguments.keep, arguments.dry_run, bar.callback(), arguments.transposed};
    const std::vector<std::filesystem::path> inputs(arguments.files.begin(), arguments.files.end());
    if (inputs.size() > 1) return formats::dedup_onnx(inputs, arguments.output, options);
    return formats::dedup_onnx(inputs[0], arguments.output, options);
  }();
  for (const std::string& pattern : report.unmatched_keep)
    complain(fmt::format("--keep {} matches no value", quote(pattern)));
  arguments.json ? print_json(to_json(report, arguments.dry_run)) : show(report, arguments);
  return Exit::success;
}

}  // namespace congru::cli
