// A diff for people. Changes that say the same become one line, and the sections then share one screen.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <congru/core/text.hpp>
#include <congru/graph/diff.hpp>
#include <congru/graph/words.hpp>
#include <ranges>

#include "inspect/diff/renaming.hpp"

namespace congru::graph {
namespace {

using Tone = ReportLine::Tone;
using Group = std::vector<const Change*>;

constexpr std::size_t line_budget = 22;

ReportLine line(Tone tone, std::string_view text) { return {tone, printable(text)}; }

ReportLine line(Change::Kind kind, std::string_view text) {
  const auto index = static_cast<std::size_t>(kind);
  return line(std::array{Tone::added, Tone::removed, Tone::changed, Tone::changed}[index],
              fmt::format("  {} {}", "+-~?"[index], text));
}

/// Exporters make names very long, and their ends say the most.
std::string shortened(const std::string& name) {
  constexpr std::size_t limit = 44;
  if (name.size() <= limit + 3) return name;
  std::size_t start = name.size() - limit;
  while (start < name.size() && ((name[start] & 0xC0) == 0x80 || name[start] == '.')) ++start;
  return "..." + name.substr(start);
}

/// Its first few entries.
std::string shortened_list(const std::string& list) {
  constexpr std::size_t enough = 30;
  int depth = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    depth += list[i] == '[' ? 1 : list[i] == ']' ? -1 : 0;
    if (i >= enough && depth == 0 && list[i] == ',') return list.substr(0, i) + ", ...";
  }
  return list;
}

std::string error_text(double largest, double relative) {
  const std::string absolute = fmt::format("by at most {:.3g}", largest);
  return std::isfinite(relative) && relative != 0 ? fmt::format("{} (relative {:.2g})", absolute, relative) : absolute;
}

std::string elements_text(const ElementChanges& elements) {
  constexpr std::size_t many = 1000;
  if (elements.differing == 0 && elements.largest == 0) return "the same values";
  const std::string error = error_text(elements.largest, elements.relative);
  std::string count = fmt::format("{} of {} differ{}", with_commas(elements.differing),
                                  counted(elements.total, "element"), elements.differing == 1 ? "s" : "");
  if (elements.largest == 0) return count;  // Strings, or zeros of two signs.
  if (elements.differing == elements.total || (elements.differing >= many && elements.differing >= elements.total / 2))
    return "off " + error;
  return count + ", " + error;
}

bool is_renaming(const Change& change) { return change.what == "tensor" && change.part == "name"; }
bool is_port(const Change& change) {
  return change.subject == Change::Subject::interface && change.kind != Change::Kind::changed && !change.what.empty();
}
bool shows_values(const Change& change) {
  return change.elements && !change.after.empty() && change.after != change.what;
}
/// Whether the cause of a weight's change is known, as when it is in another's place.
bool has_cause(const Change& change) {
  return change.kind == Change::Kind::unchecked ||
         (change.subject == Change::Subject::weight && change.elements && !change.part.empty());
}
bool is_region(const Change& change) { return !change.removed.empty() || !change.added.empty(); }

/// Groups by a key, in the order in which each first appears. A change with an empty key stays alone.
template <class KeyOf>
std::vector<Group> grouped(const Group& changes, const KeyOf& key_of) {
  std::vector<Group> groups;
  Map<std::string, std::size_t> places;
  for (const Change* change : changes) {
    const std::string key = key_of(*change);
    const std::size_t place = key.empty() ? groups.size() : places.get_or_set(key, groups.size());
    (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(change);
  }
  return groups;
}

/// Lines that are cut short together.
struct Section {
  void add(ReportLine entry, std::size_t count) {
    lines.push_back(std::move(entry));
    counts.push_back(count);
  }

  std::string heading;  // Empty if it goes on from the last.
  std::vector<ReportLine> lines = {};
  std::vector<std::size_t> counts = {};  // Of the changes that each stands for.
};

class Reporter {
 public:
  Reporter(const ModelDiff& diff, bool in_full) : diff_(diff), in_full_(in_full) {}

  std::vector<ReportLine> write(std::string_view a, std::string_view b) && {
    if (diff_.changes.size() == 1 && diff_.changes[0].what == "model") {
      const Change& lone = diff_.changes[0];
      return {line(Tone::heading, fmt::format("{} was {}: {}", lone.name, to_string(lone.kind), lone.details))};
    }
    summarize(a, b);
    Group all;
    for (const Change& change : diff_.changes) all.push_back(&change);
    for (const Group& changes :
         grouped(all, [](const Change& change) { return std::string(to_string(change.subject)); })) {
      sections_.push_back({heading(changes)});
      if (in_full_) {
        for (const Change* change : changes) add_alone(*change);
      } else {
        changes[0]->subject == Change::Subject::weight ? add_weights(changes) : add_repeats(changes);
      }
    }
    fit_sections();
    return std::move(lines_);
  }

 private:
  void say(std::string_view text) { lines_.push_back(line(Tone::plain, text)); }
  [[nodiscard]] std::string name(const std::string& text) const { return in_full_ ? text : shortened(text); }

  [[nodiscard]] std::string verdict() const {
    const auto unchecked =
        static_cast<std::size_t>(std::ranges::count(diff_.changes, Change::Kind::unchecked, &Change::kind));
    if (diff_.changes.size() > unchecked) return "differ: " + counted(diff_.changes.size() - unchecked, "change");
    if (unchecked != 0) return "cannot be said to agree: the place of a tensor cannot be told";
    if (diff_.is_by_content) return "agree: the graph reads every weight";
    return diff_.is_conversion ? "agree: they hold the same weights, each in its place" : "are the same";
  }

  void summarize_conversion() {
    if (diff_.reordered_weights != 0)
      say("with each head's rows interleaved in GGUF: " + counted(diff_.reordered_weights, "tensor"));
    std::vector<std::string> unchecked{"the settings and the tokenizer"};
    if (diff_.renamed_weights != 0) unchecked.push_back("the places of " + counted(diff_.renamed_weights, "tensor"));
    if (!diff_.computed.empty()) unchecked.push_back("computed tables: " + some_of(diff_.computed));
    say(fmt::format("not checked: {}", fmt::join(unchecked, "; ")));
  }

  void summarize(std::string_view a, std::string_view b) {
    lines_.push_back(line(Tone::heading, fmt::format("{} and {} {}", a, b, verdict())));
    if (diff_.same_weights != 0 && (diff_.is_by_content || diff_.is_conversion || !diff_.changes.empty())) {
      const std::string transposed = fmt::format(", {} of them transposed", with_commas(diff_.transposed_weights));
      say(fmt::format("the same in both: {} ({}){}", counted(diff_.same_weights, "tensor"), size_text(diff_.same_bytes),
                      diff_.transposed_weights == 0 ? "" : transposed));
    }
    if (diff_.within_tolerance != 0) say("within the tolerance: " + counted(diff_.within_tolerance, "value"));
    if (diff_.ignored != 0) say("ignored: " + counted(diff_.ignored, "weight"));
    if (!diff_.uncounted.empty()) say("different, but not counted: " + some_of(diff_.uncounted));
    if (diff_.is_conversion) summarize_conversion();
    if (!diff_.is_by_content) return;
    if (!diff_.quantised_copies.empty()) say("left out, as quantised copies: " + some_of(diff_.quantised_copies));
    std::vector<std::string> unchecked{"what the graph computes"};
    if (diff_.renamed_weights != 0)
      unchecked.push_back(
          fmt::format("where it uses {} that it has renamed", counted(diff_.renamed_weights, "weight")));
    if (diff_.small_in_graph != 0) unchecked.push_back(counted(diff_.small_in_graph, "other tensor") + " under 1 KiB");
    say(fmt::format("not checked: {}", fmt::join(unchecked, "; ")));
    std::vector<std::string> names;
    names.reserve(diff_.only_in_graph.size());
    for (const std::string& text : diff_.only_in_graph) names.push_back(name(text));
    if (!names.empty()) say("only in the graph, and unread or not floats: " + some_of(names));
  }

  /// Such as `nodes: 3 added, 1 removed`.
  static std::string heading(const Group& changes) {
    std::vector<std::string> parts;
    for (const Change::Kind kind :
         {Change::Kind::changed, Change::Kind::added, Change::Kind::removed, Change::Kind::unchecked}) {
      const auto count = static_cast<std::size_t>(std::ranges::count(changes, kind, &Change::kind));
      if (count != 0) parts.push_back(fmt::format("{} {}", with_commas(count), to_string(kind)));
    }
    const Change::Subject subject = changes[0]->subject;
    const bool is_mass_noun = subject == Change::Subject::interface || subject == Change::Subject::code;
    return fmt::format("{}{}: {}", to_string(subject), is_mass_noun ? "" : "s", fmt::join(parts, ", "));
  }

  /// What happened, apart from where.
  [[nodiscard]] std::string sides_text(const Change& change) const {
    const bool names_values = change.subject == Change::Subject::edge;
    std::string sides = fmt::format("{}{}{}", names_values ? name(change.before) : change.before,
                                    change.before.empty() || change.after.empty() ? "" : " -> ",
                                    names_values ? name(change.after) : change.after);
    if (change.part.empty() || change.part == "region") return sides;
    return change.part + (sides.empty() ? "" : " ") + sides;
  }

  /// `is_cast_known` says that an earlier line has given its change of type.
  void add_alone(const Change& change, bool is_cast_known = false) {
    const bool is_replaced = change.part == "region";
    std::string text = is_replaced ? sides_text(change) + " at " : change.what + (change.what.empty() ? "" : " ");
    text += name(change.name);
    // An old name helps to find a weight, unless a line has said how they all changed. For a node it is mostly noise.
    const bool is_weight = change.subject == Change::Subject::weight;
    if (!change.old_name.empty() &&
        (in_full_ || (is_weight && !is_systematic(change) && !change.name.starts_with(change.old_name))))
      text += fmt::format(" (was {})", name(change.old_name));
    std::vector<std::string> details;
    if (!is_replaced && (!is_cast_known || shows_values(change)) && !sides_text(change).empty())
      details.push_back(sides_text(change));
    if (change.elements && !(shows_values(change) && change.elements->total == 1))
      details.push_back(elements_text(*change.elements));
    if (!change.details.empty()) details.push_back(in_full_ ? change.details : shortened_list(change.details));
    if (is_region(change) && change.kind != Change::Kind::changed && !change.reads.empty())
      details.push_back("reads " + name(change.reads[0]));
    if (in_full_ && change.removed.size() > 1)
      details.push_back(fmt::format("removed {}", fmt::join(change.removed, ", ")));
    if (in_full_ && change.added.size() > 1) details.push_back(fmt::format("added {}", fmt::join(change.added, ", ")));
    if (!details.empty()) text += fmt::format(": {}", fmt::join(details, "; "));
    sections_.back().add(line(change.kind, text), 1);
  }

  [[nodiscard]] bool is_systematic(const Change& change) const {
    return renamings_.get(Renaming(change.old_name, change.name).text()).value_or(0) > 1;
  }

  /// What makes two changes repeats. Empty for one that is worth a line of its own.
  [[nodiscard]] std::string gist(const Change& change) const {
    if (is_renaming(change)) return Renaming(change.before, change.after).text();
    if (is_port(change)) return change.what;
    if (has_cause(change)) return change.part;
    if (change.subject == Change::Subject::code || change.subject == Change::Subject::file ||
        (change.elements && !shows_values(change)))
      return {};
    if (is_region(change))
      return change.kind == Change::Kind::changed ? change.before + " -> " + change.after : change.what;
    if (change.subject == Change::Subject::edge)
      return fmt::format("{} {} {}", change.what, change.part,
                         change.before == "nothing"  ? "is new"
                         : change.after == "nothing" ? "is gone"
                                                     : "has another source");
    return fmt::format("{} {}", change.what, sides_text(change));
  }

  void add_repeats(const Group& changes) {
    std::vector<Group> groups = grouped(changes, [&](const Change& change) {
      const std::string text = gist(change);
      return text.empty() ? text : fmt::format("{} {}", to_string(change.kind), text);
    });
    std::ranges::stable_sort(groups, std::greater{}, [](const Group& group) {
      return group.size() * std::max<std::size_t>(1, group[0]->removed.size() + group[0]->added.size());
    });
    for (const Group& group : groups) {
      constexpr std::size_t few = 4;  // So many changes are better seen one by one.
      const Change& first = *group[0];
      if (group.size() == 1 || (changes.size() <= few && !is_renaming(first))) {
        for (const Change* change : group) add_alone(*change);
        continue;
      }
      add_repeat(group);
    }
  }

  void add_repeat(const Group& group) {
    const Change& first = *group[0];
    std::vector<std::string> names;
    names.reserve(group.size());
    for (const Change* change : group) names.push_back(name(change->name));
    std::string text = fmt::format("{} times, {}: such as {}", with_commas(group.size()), gist(first), names[0]);
    if (has_cause(first) && !first.details.empty()) text += ", where " + first.details;
    if (is_port(first)) text = fmt::format("{}: {}", counted(group.size(), first.what), some_of(names));
    if (is_renaming(first)) text = fmt::format("{} renamed: {}", counted(group.size(), "tensor"), gist(first));
    sections_.back().add(line(first.kind, text), group.size());
    is_abridged_ = true;
  }

  /// Returns whether the group was worth a line. Its members that were only rounded then need none.
  bool add_cast(const Group& group) {
    if (group.size() == 1) return false;
    std::size_t rounded = 0;
    double largest = 0;
    double relative = 0;
    for (const Change* change : group) {
      if (!change->elements || !change->elements->is_rounding) continue;
      ++rounded;
      largest = std::max(largest, change->elements->largest);
      relative = std::max(relative, change->elements->relative);
    }
    const Change& first = *group[0];
    std::string text =
        fmt::format("{}: {} -> {}", counted(group.size(), "tensor"), first.cast->first, first.cast->second);
    if (first.is_dequantised) text += ", compared by the values that the codes stand for";
    const std::string which = rounded == group.size() ? "" : with_commas(rounded) + " of them ";
    if (rounded != 0)
      text += largest == 0 ? fmt::format("; {}with the same values", which)
                           : fmt::format("; {}only rounded, {}", which, error_text(largest, relative));
    sections_.back().add(line(Change::Kind::changed, text), rounded);
    return is_abridged_ = true;
  }

  void add_weights(const Group& changes) {
    for (const Change* change : changes) {
      const std::string text = change->old_name.empty() ? "" : Renaming(change->old_name, change->name).text();
      if (!text.empty()) renamings_.set(text, renamings_.get(text).value_or(0) + 1);
    }
    const auto cast_of = [](const Change& change) {
      return change.cast ? fmt::format("{} {} {}", change.cast->first, change.cast->second, change.is_dequantised) : "";
    };
    Map<std::string, bool> has_line;
    for (const Group& group : grouped(changes, cast_of)) has_line.set(cast_of(*group[0]), add_cast(group));
    Group listed;
    std::ranges::copy_if(changes, std::back_inserter(listed), [&](const Change* change) {
      return change->kind != Change::Kind::added && change->kind != Change::Kind::removed &&
             !(has_line.at(cast_of(*change)) && change->elements && change->elements->is_rounding);
    });
    for (const Group& group : grouped(listed, [&](const Change& change) {
           return shows_values(change) || has_cause(change) ? gist(change) : "";
         }))
      group.size() == 1 ? add_alone(*group[0], has_line.at(cast_of(*group[0]))) : add_repeat(group);
    // Each has a section, so that changed weights cannot crowd their names out.
    for (const Change::Kind kind : {Change::Kind::added, Change::Kind::removed}) {
      sections_.emplace_back();
      for (const Change* change : changes) {
        if (change->kind == kind) add_alone(*change);
      }
    }
  }

  void fit_sections() {
    const auto lines_at = [&](std::size_t most) {
      std::size_t count = 0;
      for (const Section& section : sections_) count += std::min(most + 1, section.lines.size());
      return count;
    };
    std::size_t limit = in_full_ ? diff_.changes.size() : line_budget;
    while (!in_full_ && limit > 1 && lines_at(limit) > line_budget) --limit;
    for (Section& section : sections_) {
      if (!section.heading.empty()) lines_.push_back(line(Tone::heading, section.heading));
      const std::size_t shown = section.lines.size() <= limit + 1 ? section.lines.size() : limit;
      std::ranges::move(section.lines | std::views::take(shown), std::back_inserter(lines_));
      std::size_t rest = 0;
      for (const std::size_t count : section.counts | std::views::drop(shown)) rest += count;
      if (shown != section.lines.size()) say(fmt::format("  and {} more", with_commas(rest)));
      is_abridged_ |= shown != section.lines.size();
    }
    if (is_abridged_) say("--all lists every change");
  }

  const ModelDiff& diff_;
  bool in_full_;
  bool is_abridged_ = false;
  Map<std::string, std::size_t> renamings_;
  std::vector<Section> sections_;
  std::vector<ReportLine> lines_;
};

}  // namespace

std::vector<ReportLine> report(const ModelDiff& diff, std::string_view a, std::string_view b, bool in_full) {
  return Reporter(diff, in_full).write(a, b);
}

}  // namespace congru::graph
