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

Exit check(const std::string& list, graph::HashForm form) {
  Exit exit = Exit::success;
  for (const formats::Checksum& entry : read_list(list)) {
    try {
      now_reading(entry.path);
      const formats::Verdict verdict = formats::verify(entry, form, ProgressBar().callback());
      if (verdict != formats::Verdict::different) {
        say("{}: OK{}", entry.path,
            verdict == formats::Verdict::same ? "" : " (an old digest, from 0.1; hash the file again)");
        continue;
      }
      const std::string cause = formats::explain_mismatch(entry, form);
      cause.empty() ? say("{}: FAILED", entry.path) : say("{}: FAILED (the list has {})", entry.path, cause);
      exit = std::max(exit, Exit::different);
    } catch (const Error& error) {
      complain(error.what());
      exit = Exit::trouble;
    }
  }
  return exit;
}

Json hash_tensors(const std::string& path, bool shows) {
  Json tensors = Json::array();
  for (const auto& [name, type, digest] : formats::hash_tensors(path, ProgressBar().callback())) {
    if (shows) say("{}  {}  {}  {}", digest.hex(), path, name, type);
    tensors.push_back({{"name", name}, {"type", type}, {"digest", digest.hex()}});
  }
  return {{"file", path}, {"tensors", std::move(tensors)}};
}

}  // namespace

Exit run_hash(const Arguments& arguments) {
  using graph::HashForm;
  const HashForm form = arguments.structure ? HashForm::structure
                        : arguments.weights ? HashForm::weights
                                            : HashForm::full;
  if (arguments.check.empty() == arguments.files.empty()) throw Error("hash needs either files or --check LIST");
  if (!arguments.check.empty()) return check(arguments.check, form);

  Json documents = Json::array();
  const bool succeeded = for_each_model(arguments.files, [&](const std::string& path) {
    if (arguments.tensors) return documents.push_back(hash_tensors(path, !arguments.json));
    const std::string digest = formats::hash_file(path, form, ProgressBar().callback()).hex();
    if (!arguments.json)
      return say_exactly(formats::Checksum{digest, path, arguments.tag ? std::optional(form) : std::nullopt}.line());
    documents.push_back({{"file", path},
                         {"form", arguments.structure ? "structure"
                                  : arguments.weights ? "weights"
                                                      : "full"},
                         {"digest", digest}});
  });
  if (arguments.json) print_json(documents);
  return succeeded ? Exit::success : Exit::trouble;
}

}  // namespace congru::cli
