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
  if (diff.is_by_content) {
    document["transposed_weights"] = diff.transposed_weights;
    document["only_in_graph"] = diff.only_in_graph;
  }
  document["changes"] = std::move(changes);
  return document;
}

/// Exporters make names very long, and their ends say the most.
std::string short_name(const std::string& name, bool in_full) {
  constexpr std::size_t limit = 56;
  if (in_full || name.size() <= limit) return name;
  std::size_t start = name.size() - limit;
  while (start < name.size() && (name[start] & 0xC0) == 0x80) ++start;
  return "..." + name.substr(start);
}

void show(const Change& change, bool in_full) {
  std::string line =
      fmt::format("{}{}{}", change.what, change.what.empty() ? "" : " ", short_name(change.name, in_full));
  if (!change.old_name.empty()) line += fmt::format(" (was {})", short_name(change.old_name, in_full));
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
  const auto kind = static_cast<std::size_t>(change.kind);
  say_in(std::array{Colour::green, Colour::red, Colour::yellow}[kind], fmt::format("  {} {}", "+-~"[kind], line));
}

/// Such as `3 added (2 Relu, 1 Cast), 1 removed (1 Add)`.
std::string tally(std::span<const Change> changes) {
  std::vector<std::string> parts;
  for (const Change::Kind kind : {Change::Kind::changed, Change::Kind::added, Change::Kind::removed}) {
    std::map<std::string, std::size_t> by_operator;
    for (const Change& change : changes) by_operator[change.what] += change.kind == kind ? 1 : 0;
    std::vector<std::pair<std::string, std::size_t>> common(by_operator.begin(), by_operator.end());
    std::erase_if(common, [](const auto& entry) { return entry.second == 0; });
    std::ranges::stable_sort(common, std::greater{}, &decltype(common)::value_type::second);
    const auto count = static_cast<std::size_t>(std::ranges::count(changes, kind, &Change::kind));
    if (count == 0) continue;
    parts.push_back(fmt::format("{} {}", with_commas(count), to_string(kind)));
    if (changes[0].subject != Change::Subject::node || count < 4) continue;
    std::vector<std::string> kinds;
    for (const auto& [name, number] : common | std::views::take(3)) kinds.push_back(fmt::format("{} {}", number, name));
    parts.back() += fmt::format(" ({}{})", fmt::join(kinds, ", "), common.size() > 3 ? ", ..." : "");
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

void show_summary(const Arguments& arguments, const ModelDiff& diff) {
  const std::string& a = arguments.files[0];
  const std::string& b = arguments.files[1];
  if (!diff.changes.empty()) {
    say_in(Colour::bold, fmt::format("{} and {} differ: {}", a, b, counted(diff.changes.size(), "change")));
  } else {
    say_in(Colour::bold, fmt::format("{} and {} {}", a, b,
                                     diff.is_by_content ? "agree: the graph has every weight" : "are the same"));
  }
  if (diff.same_weights != 0 && (diff.is_by_content || !diff.changes.empty())) {
    const std::string transposed = fmt::format(", {} of them transposed", with_commas(diff.transposed_weights));
    say("the same in both: {}{}", counted(diff.same_weights, "tensor"), diff.transposed_weights == 0 ? "" : transposed);
  }
  if (diff.within_tolerance != 0) say("within the tolerance: {}", counted(diff.within_tolerance, "value"));
  if (!diff.only_in_graph.empty()) {
    std::vector<std::string> names;
    for (const std::string& name : diff.only_in_graph) names.push_back(short_name(name, arguments.all));
    say("only in the graph, which is no change: {}", some_of(names));
  }
}

void show(const Arguments& arguments, const ModelDiff& diff) {
  show_summary(arguments, diff);
  std::vector<std::span<const Change>> sections;
  for (std::span<const Change> rest = diff.changes; !rest.empty(); rest = rest.subspan(sections.back().size())) {
    sections.emplace_back(rest.begin(), std::ranges::upper_bound(rest, rest[0].subject, {}, &Change::subject));
  }
  std::size_t limit = line_budget;
  const auto lines_at = [&](std::size_t most) {
    std::size_t lines = 0;
    for (const auto& section : sections) lines += std::min(most, section.size());
    return lines;
  };
  while (lines_at(limit) > line_budget) --limit;
  if (arguments.all) limit = diff.changes.size();

  for (const std::span<const Change> section : sections) {
    const Change::Subject subject = section[0].subject;
    const bool is_mass_noun = subject == Change::Subject::interface || subject == Change::Subject::code;
    say_in(Colour::bold, fmt::format("{}{}: {}", to_string(subject), is_mass_noun ? "" : "s", tally(section)));
    show_first(section, limit, [&](const Change& change) { show(change, arguments.all); });
  }
  if (lines_at(limit) < diff.changes.size()) say("--all lists every change");
}

}  // namespace

Exit run_diff(const Arguments& arguments) {
  now_reading(some_of(arguments.files));
  const ModelDiff diff = formats::diff_files(arguments.files[0], arguments.files[1], {arguments.atol, arguments.rtol},
                                             ProgressBar().callback());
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
