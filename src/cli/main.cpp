#include <unistd.h>

#include <CLI/CLI.hpp>
#include <congru/formats/dedup.hpp>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

/// Prepared in advance, since a signal handler may not allocate.
std::string cut_short_message;

void on_signal(int number) {
  formats::discard_unfinished_files();
  if (number == SIGBUS) {  // A mapped file has lost the page that was being read.
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, cut_short_message.data(), cut_short_message.size());
    _exit(static_cast<int>(Exit::trouble));
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void handle_signals(const Arguments& arguments) {
  cut_short_message = fmt::format("congru: {}: the file or its data was cut short while it was being read\n",
                                  printable(some_of(arguments.files)));
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGBUS}) {
    if (std::signal(number, on_signal) == SIG_IGN) std::signal(number, SIG_IGN);  // As under nohup.
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an ordinary failed write.
}

Exit run(int argc, char** argv) {
  Arguments arguments;
  Exit (*command)(const Arguments&) = nullptr;
  CLI::App app("Finds what is structurally the same in tensor programs and models.", "congru");
  app.set_version_flag("--version", "congru " CONGRU_VERSION);
  app.footer(
      "Examples:\n"
      "  congru stats model.onnx\n"
      "  congru dedup model.onnx -o small.onnx\n\n"
      "Bad input exits with 2. `congru COMMAND --help` says more.");
  const auto add_command = [&](const char* name, const char* summary, decltype(command) run, const char* examples) {
    CLI::App* sub = app.add_subcommand(name, summary);
    sub->footer(std::string("Examples:\n") + examples);
    sub->callback([&command, run] { command = run; });
    sub->add_flag("--json", arguments.json, "Report in full, as JSON");
    return sub;
  };

  CLI::App* dedup = add_command("dedup", "Merge repeated nodes and weights; the results stay bit for bit the same", run_dedup,
                                "  congru dedup model.onnx -o small.onnx\n"
                                "  congru dedup model.onnx --dry-run --json\n"
                                "  congru dedup model.onnx -o model.onnx --keep 'lm_head.*'\n"
                                "  congru dedup decoder.onnx decoder_with_past.onnx -o shared/");
  dedup->add_option("MODEL", arguments.files, "An ONNX model, or several that are to share one data file")->required();
  dedup->add_option("-o,--output", arguments.output, "The file to write, which may be MODEL; for several models, a folder")
      ->type_name("OUT");
  dedup->add_flag("--dry-run", arguments.dry_run, "Report, but write nothing");
  dedup->add_option("--keep", arguments.keep, "Keep values with matching names out of every merge; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);

  CLI::App* stats = add_command("stats", "Show operators, weights, duplicates, splats and unused values", run_stats,
                                "  congru stats model.onnx\n"
                                "  congru stats *.onnx --json");
  stats->add_option("MODEL", arguments.files, "ONNX models")->required();

  try {
    app.require_subcommand(0, 1);
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::success;
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("{}; see congru --help", error.what()));
  }
  if (!command) throw Error("name a command; see congru --help");
  handle_signals(arguments);
  return command(arguments);
}

}  // namespace

void complain(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("congru: {}\n", printable(message)).c_str(), stderr);
}

}  // namespace congru::cli

int main(int argc, char** argv) {
  using namespace congru::cli;
  try {
    const Exit exit = run(argc, argv);
    if (std::fflush(stdout) == 0) return static_cast<int>(exit);
    complain("cannot write the report");
  } catch (const std::bad_alloc&) {
    complain("out of memory");
  } catch (const std::exception& error) {
    complain(error.what());
  }
  return static_cast<int>(Exit::trouble);
}
