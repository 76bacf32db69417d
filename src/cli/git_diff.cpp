#include <congru/formats/files.hpp>
#include <fstream>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

/// Git gives each version as a file, its hash and its mode. An absent one has the mode `.`.
formats::ModelPair::Side side_of(std::string name, std::span<const std::string> version) {
  // A file that is called `-` is no pipe.
  const std::string file = version[0] == "-" ? "./-" : version[0];
  return {std::move(name),
          version[2] == "." ? std::vector<std::filesystem::path>() : std::vector<std::filesystem::path>{file}};
}

/// Git's copy of a symbolic link holds its target.
std::string link_text(std::span<const std::string> version) {
  if (version[2] != "120000") return version[2] == "." ? "nothing" : "a file";
  std::string target;
  std::getline(std::ifstream(version[0]), target);
  return "a link to " + target;
}

/// An error names the version, and not git's copy of it.
std::string in_gits_words(std::string message, const formats::ModelPair& pair) {
  for (const auto& [name, files] : {pair.first, pair.second}) {
    if (!files.empty() && message.starts_with(files[0].string()))
      return message.replace(0, files[0].string().size(), name);
  }
  return message;
}

}  // namespace

Exit run_git_diff(const Arguments& arguments) {
  const std::span<const std::string> given = arguments.files;
  if (given.size() == 1) return say("{}: unmerged", given[0]), Exit::success;
  if (given.size() != 7 && given.size() != 9) throw Error("git-diff is for git to call; see congru git-diff --help");
  const formats::ModelPair pair{side_of("a/" + given[0], given.subspan(1)),
                                side_of("b/" + given[given.size() == 9 ? 7 : 0], given.subspan(4))};
  now_reading(given[0]);
  if (given[3] != given[6] && given[3] != "." && given[6] != ".")
    say("{}: mode {} -> {}", given[0], given[3], given[6]);
  if (constexpr std::string_view link = "120000"; given[3] == link || given[6] == link)
    return say("{}: {} -> {}", given[0], link_text(given.subspan(1)), link_text(given.subspan(4))), Exit::success;
  // Any other exit would make git give up on the remaining files. Its copies lack their external data, so a model
  // that cannot be read whole gets a second try with what is inline.
  for (const bool without_external_data : {false, true}) {
    try {
      const graph::ModelDiff diff = formats::diff_files(pair, {.without_external_data = without_external_data});
      if (without_external_data) say("without the external data:{}", diff.changes.empty() ? " no change" : "");
      if (!without_external_data || !diff.changes.empty()) show_diff(pair, diff, false);
      break;
    } catch (const Error& error) {
      if (!without_external_data) say("cannot compare {}", in_gits_words(error.what(), pair));
    }
  }
  return Exit::success;
}

}  // namespace congru::cli
