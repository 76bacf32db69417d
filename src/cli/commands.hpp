#pragma once

#include <string>
#include <vector>

namespace congru::cli {

/// What the command line asked for.
struct Arguments {
  std::vector<std::string> files;
  std::string output;
  std::vector<std::string> keep;
  bool dry_run = false;
  bool json = false;
};

enum class Exit : int { success = 0, different = 1, trouble = 2 };

Exit run_dedup(const Arguments& arguments);
Exit run_stats(const Arguments& arguments);

/// Writes one line to stderr.
void complain(std::string_view message);

}  // namespace congru::cli
