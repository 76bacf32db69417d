#pragma once

#include <congru/formats/files.hpp>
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
  std::string upgrade;
  double atol = 0;
  double rtol = 0;
  bool dry_run = false;
  bool structure = false;
  bool weights = false;
  bool all = false;
  bool dot = false;
  bool json = false;
  bool quiet = false;
  bool tag = false;
  bool tensors = false;
  bool transposed = false;
};

enum class Exit : int { success = 0, different = 1, trouble = 2 };

Exit run_dedup(const Arguments& arguments);
Exit run_stats(const Arguments& arguments);
Exit run_hash(const Arguments& arguments);
Exit run_diff(const Arguments& arguments);
Exit run_git_diff(const Arguments& arguments);

void show_diff(const formats::ModelPair& pair, const graph::ModelDiff& diff, bool in_full);

/// Calls `work` on each model of those files and folders. A folder with one model keeps its own name. An error is
/// reported, and the work goes on. Returns whether there was none.
bool for_each_model(const std::vector<std::string>& paths, FunctionRef<void(const std::string&)> work);

/// Makes an interrupt remove unfinished files, and an input that shrinks while it is mapped an ordinary error.
void handle_signals();
/// Names the files for that error.
void now_reading(std::string_view files);

/// Writes one line to stderr.
void complain(std::string_view message);

}  // namespace congru::cli
