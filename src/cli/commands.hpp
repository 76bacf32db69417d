#pragma once

#include <string>
#include <vector>

namespace congru::cli {

/// What the command line asked for.
struct Arguments {
  std::vector<std::string> files;
  std::string output;
  std::vector<std::string> keep;
  std::vector<std::string> ignore;
  std::string check;
  double atol = 0;
  double rtol = 0;
  bool dry_run = false;
  bool structure = false;
  bool weights = false;
  bool all = false;
  bool dot = false;
  bool json = false;
};

enum class Exit : int { success = 0, different = 1, trouble = 2 };

Exit run_dedup(const Arguments& arguments);
Exit run_stats(const Arguments& arguments);
Exit run_hash(const Arguments& arguments);
Exit run_diff(const Arguments& arguments);

/// Makes an interrupt remove unfinished files, and an input that shrinks while it is mapped an ordinary error.
void handle_signals();
/// Names the files for that error.
void now_reading(std::string_view files);

/// Writes one line to stderr.
void complain(std::string_view message);

}  // namespace congru::cli
