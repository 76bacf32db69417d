#include <congru/formats/files.hpp>
#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

std::vector<formats::Checksum> read_list(const std::string& path) {
  std::ifstream file(path, std::ios::binary);  // It may be a pipe.
  if (path != "-" && !file) throw Error(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  std::ostringstream text;
  text << (path == "-" ? std::cin : file).rdbuf();
  try {
    return formats::parse_checksums(text.view());
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

std::string_view verdict_text(formats::Verdict verdict) {
  if (verdict == formats::Verdict::different) return "FAILED";
  return verdict == formats::Verdict::same ? "OK" : "OK (an old digest, from 0.1; hash the file again)";
}

}  // namespace

Exit run_hash(const Arguments& arguments) {
  using graph::HashForm;
  const HashForm form = arguments.structure ? HashForm::structure
                        : arguments.weights ? HashForm::weights
                                            : HashForm::full;
  const bool checks = !arguments.check.empty();
  if (checks == !arguments.files.empty()) throw Error("hash needs either files or --check LIST");
  std::vector<formats::Checksum> list = checks ? read_list(arguments.check) : std::vector<formats::Checksum>();
  for (const std::string& file : arguments.files) list.push_back({{}, file});

  Exit exit = Exit::success;
  for (const formats::Checksum& entry : list) {
    try {
      now_reading(entry.path);
      if (!checks) {
        say_exactly(
            formats::Checksum{formats::hash_file(entry.path, form, ProgressBar().callback()).hex(), entry.path}.line());
        continue;
      }
      const formats::Verdict verdict = formats::verify(entry, form, ProgressBar().callback());
      say("{}: {}", entry.path, verdict_text(verdict));
      if (verdict == formats::Verdict::different) exit = std::max(exit, Exit::different);
    } catch (const Error& error) {
      complain(error.what());
      exit = Exit::trouble;
    }
  }
  return exit;
}

}  // namespace congru::cli
