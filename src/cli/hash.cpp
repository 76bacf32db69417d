#include <congru/formats/files.hpp>
#include <fstream>
#include <iostream>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

struct List {
  std::string text;
  std::vector<formats::Checksum> lines;
};

List read_list(const std::string& path) {
  std::ifstream file(path, std::ios::binary);  // It may be a pipe.
  if (path != "-" && !file) throw Error(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  std::ostringstream text;
  text << (path == "-" ? std::cin : file).rdbuf();
  try {
    return {text.str(), formats::parse_checksums(text.view())};
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", path, error.what()));
  }
}

/// Calls `judge` with each line whose file can be read. It returns whether the line passes.
Exit verify_each(const List& list, graph::HashForm form,
                 FunctionRef<bool(const formats::Checksum&, const formats::Verification&)> judge) {
  Exit exit = Exit::success;
  for (const formats::Checksum& line : list.lines) {
    try {
      now_reading(line.path);
      const formats::Verification found = formats::verify_any_version(line, form, ProgressBar().callback());
      if (!judge(line, found)) exit = std::max(exit, Exit::different);
    } catch (const Error& error) {
      complain(error.what());
      exit = Exit::trouble;
    }
  }
  return exit;
}

std::string failure_text(const formats::Checksum& line, graph::HashForm form) {
  const std::string cause = formats::explain_mismatch(line, form);
  return cause.empty() ? "FAILED" : fmt::format("FAILED (the list has {})", cause);
}

/// A line does not say which release wrote it, and an older digest may also be that of a model that differs.
Exit check(const std::string& path, graph::HashForm form) {
  return verify_each(read_list(path), form, [&](const formats::Checksum& line, const formats::Verification& found) {
    if (found.verdict == formats::Verdict::same_by_old_digest) {
      say("{}: FAILED (only an earlier release's digest matches; if one wrote the list, run `congru hash --upgrade "
          "LIST`)",
          line.path);
    } else {
      say("{}: {}", line.path, found.verdict == formats::Verdict::same ? "OK" : failure_text(line, form));
    }
    return found.verdict == formats::Verdict::same;
  });
}

/// Everything but the digests that verify is printed as it was, so comments and the lines that fail are kept.
Exit upgrade(const std::string& path, graph::HashForm form) {
  const List list = read_list(path);
  std::string text;
  std::size_t copied = 0;
  const auto replace = [&](std::size_t start, std::size_t length, std::string_view with) {
    text.append(list.text, copied, start - copied).append(with);
    copied = start + length;
  };
  const Exit exit = verify_each(list, form, [&](const formats::Checksum& line, const formats::Verification& found) {
    if (found.verdict == formats::Verdict::different) {
      complain(fmt::format("{}: {}", line.path, failure_text(line, form)));
    } else if (!found.refusal.empty()) {
      replace(line.start, 0, "# ");
      complain(found.refusal + "; it is unchanged, but has no digest now, so its line is a comment");
    } else if (found.digest != line.digest) {
      replace(line.offset, found.digest.size(), found.digest);
      complain(fmt::format("{}: has a new digest", line.path));
    }
    return found.verdict != formats::Verdict::different;
  });
  text.append(list.text, copied);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) say_exactly(line);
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
  const bool has_list = !arguments.check.empty() || !arguments.upgrade.empty();
  if (has_list != arguments.files.empty()) throw Error("hash needs either files, --check LIST or --upgrade LIST");
  if (!arguments.upgrade.empty()) return upgrade(arguments.upgrade, form);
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
