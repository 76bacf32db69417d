#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

constexpr const char* what_is_read = "ONNX, safetensors, GGUF or .loops files; folders of them; or - for stdin";

Exit run(int argc, char** argv) {
  Arguments arguments;
  Exit (*command)(const Arguments&) = nullptr;
  CLI::App app("Finds what is structurally the same in tensor programs and models.", "congru");
  app.set_version_flag("--version", "congru " CONGRU_VERSION);
  app.footer(
      "Examples:\n"
      "  congru stats model.onnx\n"
      "  congru dedup model.onnx -o small.onnx\n"
      "  congru hash model.onnx\n"
      "  congru diff old.onnx new.onnx\n\n"
      "Bad input exits with 2. `congru COMMAND --help` says more.");
  const auto add_command = [&](const char* name, const char* summary, decltype(command) run, const char* examples) {
    CLI::App* sub = app.add_subcommand(name, summary);
    sub->footer(std::string("Examples:\n") + examples);
    sub->callback([&command, run] { command = run; });
    return sub;
  };
  const auto add_json = [&](CLI::App* sub) {
    return sub->add_flag("--json", arguments.json, "Report in full, as JSON");
  };

  CLI::App* dedup = add_command(
      "dedup", "Merge repeated nodes and weights; ONNX Runtime on a CPU then gives the same bits", run_dedup,
      "  congru dedup model.onnx -o small.onnx\n"
      "  congru dedup model.onnx --dry-run --json\n"
      "  congru dedup model.onnx -o model.onnx --keep 'lm_head.*'\n"
      "  congru dedup decoder.onnx decoder_with_past.onnx -o shared/");
  dedup
      ->add_option("MODEL", arguments.files,
                   "An ONNX model, several that are to share one data file, or a .loops kernel")
      ->required();
  add_json(dedup);
  dedup
      ->add_option("-o,--output", arguments.output,
                   "The file to write, which may be MODEL; for several models, a folder")
      ->type_name("OUT");
  dedup->add_flag("--dry-run", arguments.dry_run, "Report, but write nothing");
  dedup->add_flag("--transposed", arguments.transposed,
                  "Store a matrix and its transpose once; this changes the graph and its digest");
  dedup->add_option("--keep", arguments.keep, "Keep values with matching names out of every merge; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);

  CLI::App* stats =
      add_command("stats", "Show the interface, operators, weights, duplicates, NaNs and what is unused", run_stats,
                  "  congru stats model.onnx\n"
                  "  congru stats *.onnx --json");
  stats->add_option("MODEL", arguments.files, what_is_read)->required();
  add_json(stats);

  CLI::App* hash = add_command("hash", "Print a digest that is blind to names, order, storage and metadata", run_hash,
                               "  congru hash model.onnx model.safetensors > SUMS\n"
                               "  congru hash --check SUMS\n"
                               "  congru hash --structure model.onnx");
  hash->add_option("FILE", arguments.files, what_is_read);
  hash->add_flag("--weights", arguments.weights, "Only the set of distinct tensors")
      ->excludes(
          hash->add_flag("--structure", arguments.structure, "Wiring and shapes, with a placeholder for each weight"));
  CLI::Option* check = hash->add_option("-c,--check", arguments.check,
                                        "Verify the lines of LIST, or of stdin for -; exits with 1 if one fails")
                           ->type_name("LIST");
  hash->add_flag("--tag", arguments.tag, "Write lines that name their form")
      ->excludes(check)
      ->excludes(add_json(hash)->excludes(check));
  hash->add_flag("--tensors", arguments.tensors, "A digest for each tensor")
      ->excludes(check)
      ->excludes("--tag", "--structure", "--weights");
  hash->add_option("--upgrade", arguments.upgrade,
                   "Verify the lines of LIST by any release's digests, and print it with today's")
      ->type_name("LIST")
      ->excludes("--check", "--tag", "--json", "--tensors");

  CLI::App* diff =
      add_command("diff", "Show what changed from A to B; exits with 0 for the same and 1 for different", run_diff,
                  "  congru diff old.onnx new.onnx\n"
                  "  congru diff model.safetensors export.onnx --atol 1e-6 --ignore 'pooler.*'\n"
                  "  congru diff old.onnx new.onnx --dot | dot -Tsvg > changes.svg");
  diff->add_option("FILES", arguments.files,
                   "A and B: two models, of any format, two .loops kernels, or folders of them")
      ->required()
      ->expected(2);
  diff->add_flag("--all", arguments.all, "List every change, with full names");
  diff->add_flag("--dot", arguments.dot, "Draw the changes and their neighbours, for Graphviz")
      ->excludes(add_json(diff));
  diff->add_flag("-q,--quiet", arguments.quiet, "Print nothing; the exit status tells")
      ->excludes("--json", "--dot", "--all");
  const auto is_tolerance = [](const std::string& text) {
    return std::strtod(text.c_str(), nullptr) >= 0 ? "" : "it must be a number, and not negative";
  };
  diff->add_option("--atol", arguments.atol, "Hide changes of floats with |a - b| <= atol + rtol * |b|")
      ->check(is_tolerance);
  diff->add_option("--rtol", arguments.rtol, "The relative part of that tolerance")->check(is_tolerance);

  diff->add_option("--ignore", arguments.ignore, "Let weights with matching names differ or be absent; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);

  add_command("git-diff", "Show changed models in git diff, as its external diff driver", run_git_diff,
              "  git config diff.congru.command 'congru git-diff'\n"
              "  printf '%s diff=congru\\n' '*.onnx' '*.safetensors' '*.gguf' >> .gitattributes");
  // Git's arguments are paths, which may look like options.
  if (argc > 2 && std::string_view(argv[1]) == "git-diff" && (argc > 3 || argv[2][0] != '-')) {
    handle_signals();
    return run_git_diff({.files = {argv + 2, argv + argc}});
  }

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
  handle_signals();
  return command(arguments);
}

}  // namespace

void complain(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("congru: {}\n", printable(message)).c_str(), stderr);
}

bool for_each_model(const std::vector<std::string>& paths, FunctionRef<void(const std::string&)> work) {
  bool succeeded = true;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      complain(error.what());
      succeeded = false;
    }
  };
  for (const std::string& path : paths) {
    std::vector<std::filesystem::path> models;
    attempt([&] { models = formats::models_in(path); });
    for (const std::string model : models.size() == 1 ? std::vector<std::filesystem::path>{path} : models) {
      now_reading(model);
      attempt([&] { work(model); });
    }
  }
  return succeeded;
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
