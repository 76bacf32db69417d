#include <congru/formats/files.hpp>
#include <map>
#include <ranges>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

using graph::Change;
using graph::ModelDiff;

/// The lines for changes, shared among the subjects, so that a report fits one screen.
constexpr std::size_t line_budget = 24;

Json to_json(const ModelDiff& diff) {
  Json changes = Json::array();
  for (const Change& change : diff.changes) {
    Json entry{{"subject", to_string(change.subject)}, {"change", to_string(change.kind)}, {"name", change.name}};
    for (const auto& [key, text] : {std::pair("old_name", &change.old_name),
                                    {"what", &change.what},
                                    {"part", &change.part},
                                    {"before", &change.before},
                                    {"after", &change.after}}) {
      if (!text->empty()) entry[key] = *text;
    }
    if (const auto& elements = change.elements) {
      entry["elements"] = {
          {"differing", elements->differing}, {"total", elements->total}, {"largest", elements->largest}};
    }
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

/// Exporters make names very long, and their ends say the most.
std::string short_name(const std::string& name, bool in_full) {
  constexpr std::size_t limit = 44;
  if (in_full || name.size() <= limit) return name;
  std::size_t start = name.size() - limit;
  while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
  return "..." + name.substr(start);
}

void say_change(Change::Kind kind, const std::string& text) {
  const auto index = static_cast<std::size_t>(kind);
  say_in(std::array{Colour::green, Colour::red, Colour::yellow}[index], fmt::format("  {} {}", "+-~"[index], text));
}

void show(const Change& change, bool in_full) {
  std::string line =
      fmt::format("{}{}{}", change.what, change.what.empty() ? "" : " ", short_name(change.name, in_full));
  // An old name helps to find a weight. For a node it is mostly noise.
  if (!change.old_name.empty() && (in_full || change.subject == Change::Subject::weight))
    line += fmt::format(" (was {})", short_name(change.old_name, in_full));
  std::vector<std::string> details;
  const bool names_values = change.subject == Change::Subject::edge;
  std::string sides = fmt::format("{}{}{}", short_name(change.before, in_full || !names_values),
                                  change.before.empty() || change.after.empty() ? "" : " -> ",
                                  short_name(change.after, in_full || !names_values));
  if (!change.part.empty()) sides = change.part + (sides.empty() ? "" : " ") + sides;
  if (!sides.empty()) details.push_back(sides);
  if (const auto& elements = change.elements) {
    details.push_back(fmt::format("{} of {} differ{}, by at most {:.3g}", with_commas(elements->differing),
                                  counted(elements->total, "element"), elements->differing == 1 ? "s" : "",
                                  elements->largest));
  }
  if (change.subject == Change::Subject::node && change.kind != Change::Kind::changed && !change.reads.empty()) {
    details.push_back("reads " + short_name(change.reads[0], in_full));
  }
  if (!details.empty()) line += fmt::format(": {}", fmt::join(details, "; "));
  say_change(change.kind, line);
}

/// Such as `2 Relu, 1 Cast`.
std::string common_operators(std::span<const Change* const> changes) {
  std::map<std::string_view, std::size_t> counts;
  for (const Change* change : changes) ++counts[change->what];
  std::vector<std::pair<std::string_view, std::size_t>> common(counts.begin(), counts.end());
  std::ranges::stable_sort(common, std::greater{}, &decltype(common)::value_type::second);
  std::vector<std::string> parts;
  for (const auto& [name, count] : common | std::views::take(3)) parts.push_back(fmt::format("{} {}", count, name));
  return fmt::format("{}{}", fmt::join(parts, ", "), common.size() > 3 ? ", ..." : "");
}

/// Such as `3 added, 1 removed`.
std::string tally(std::span<const Change> changes) {
  std::vector<std::string> parts;
  for (const Change::Kind kind : {Change::Kind::changed, Change::Kind::added, Change::Kind::removed}) {
    const auto count = static_cast<std::size_t>(std::ranges::count(changes, kind, &Change::kind));
    if (count != 0) parts.push_back(fmt::format("{} {}", with_commas(count), to_string(kind)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// One change, or a region of nodes that came or went together.
using Line = std::vector<const Change*>;

std::vector<Line> lines_of(std::span<const Change> changes, bool in_full) {
  std::vector<Line> lines;
  Map<std::size_t, std::size_t> by_region;
  for (const Change& change : changes) {
    const std::size_t line =
        change.region == 0 || in_full ? lines.size() : by_region.get_or_set(change.region, lines.size());
    (line == lines.size() ? lines.emplace_back() : lines[line]).push_back(&change);
  }
  std::ranges::stable_sort(lines, std::greater{}, &Line::size);
  return lines;
}

void show_line(const Line& line, bool in_full) {
  if (line.size() == 1) return show(*line[0], in_full);
  say_change(line[0]->kind, fmt::format("{} ({}) that lead to {}", counted(line.size(), "node"), common_operators(line),
                                        short_name(line.back()->name, in_full)));
}

void show_summary(const Arguments& arguments, const ModelDiff& diff) {
  const std::string& a = arguments.files[0];
  const std::string& b = arguments.files[1];
  if (!diff.changes.empty()) {
    say_in(Colour::bold, fmt::format("{} and {} differ: {}", a, b, counted(diff.changes.size(), "change")));
  } else {
    say_in(Colour::bold, fmt::format("{} and {} {}", a, b,
                                     diff.is_by_content ? "agree: the graph reads every weight" : "are the same"));
  }
  if (diff.same_weights != 0 && (diff.is_by_content || !diff.changes.empty())) {
    const std::string transposed = fmt::format(", {} of them transposed", with_commas(diff.transposed_weights));
    say("the same in both: {} ({}){}", counted(diff.same_weights, "tensor"), size_text(diff.same_bytes),
        diff.transposed_weights == 0 ? "" : transposed);
  }
  if (diff.within_tolerance != 0) say("within the tolerance: {}", counted(diff.within_tolerance, "value"));
  if (diff.ignored != 0) say("ignored: {}", counted(diff.ignored, "weight"));
  if (!diff.uncounted.empty()) say("different, but not counted: {}", some_of(diff.uncounted));
  if (!diff.is_by_content) return;
  std::vector<std::string> unchecked{"what the graph computes"};
  if (diff.renamed_weights != 0)
    unchecked.push_back(fmt::format("where it uses {} that it has renamed", counted(diff.renamed_weights, "weight")));
  if (diff.small_in_graph != 0) unchecked.push_back(counted(diff.small_in_graph, "other tensor") + " under 1 KiB");
  say("not checked: {}", fmt::join(unchecked, "; "));
  std::vector<std::string> names;
  names.reserve(diff.only_in_graph.size());
  for (const std::string& name : diff.only_in_graph) names.push_back(short_name(name, arguments.all));
  if (!names.empty()) say("only in the graph, and unread or not floats: {}", some_of(names));
}

void show(const Arguments& arguments, const ModelDiff& diff) {
  show_summary(arguments, diff);
  std::vector<std::pair<std::span<const Change>, std::vector<Line>>> sections;
  for (std::span<const Change> rest = diff.changes; !rest.empty(); rest = rest.subspan(sections.back().first.size())) {
    const std::span<const Change> section(rest.begin(),
                                          std::ranges::upper_bound(rest, rest[0].subject, {}, &Change::subject));
    sections.emplace_back(section, lines_of(section, arguments.all));
  }
  const auto lines_at = [&](std::size_t most) {
    std::size_t count = 0;
    for (const auto& [section, lines] : sections) count += std::min(most, lines.size());
    return count;
  };
  std::size_t limit = arguments.all ? diff.changes.size() : line_budget;
  while (!arguments.all && lines_at(limit) > line_budget) --limit;

  for (const auto& [section, lines] : sections) {
    const Change::Subject subject = section[0].subject;
    const bool is_mass_noun = subject == Change::Subject::interface || subject == Change::Subject::code;
    say_in(Colour::bold, fmt::format("{}{}: {}", to_string(subject), is_mass_noun ? "" : "s", tally(section)));
    show_first(lines, limit, [&](const Line& line) { show_line(line, arguments.all); });
  }
  if (lines_at(limit) < diff.changes.size()) say("--all lists every change");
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
