#include <congru/formats/files.hpp>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace congru::cli {
namespace {

using graph::Stats;

Json to_json(const std::string& file, const Stats& stats) {
  const auto tensors = [](const std::vector<Stats::Tensor>& list, bool grouped) {
    Json result = Json::array();
    for (const Stats::Tensor& tensor : list) {
      result.push_back({{grouped ? "names" : "name", grouped ? Json(tensor.names) : Json(tensor.names[0])},
                        {"type", tensor.type},
                        {"bytes", tensor.bytes}});
    }
    return result;
  };
  nlohmann::json operators = nlohmann::json::object();  // An ordered object would insert in linear time.
  Json weights = Json::object();
  for (const Stats::Total& op : stats.operators) operators[op.name] = op.count;
  for (const Stats::Total& type : stats.weights_by_type)
    weights[type.name] = {{"tensors", type.count}, {"bytes", type.bytes}};
  return {{"file", file},
          {"bytes", stats.file_bytes},
          {"nodes", stats.nodes},
          {"repeated_nodes", stats.repeated_nodes},
          {"operators", operators},
          {"weights", weights},
          {"largest", tensors(stats.largest, false)},
          {"duplicates", tensors(stats.duplicates, true)},
          {"splats", tensors(stats.splats, false)},
          {"unused", stats.unused}};
}

void show_tensors(const std::vector<Stats::Tensor>& list) {
  show_first(list, 5, [](const Stats::Tensor& tensor) {
    say("  {:>9}  {:<18} {}", size_text(tensor.bytes), tensor.type, some_of(tensor.names));
  });
}

std::string total_size(const std::vector<Stats::Tensor>& list) {
  std::size_t bytes = 0;
  for (const Stats::Tensor& tensor : list) bytes += tensor.bytes;
  return size_text(bytes);
}

void show(const std::string& file, const Stats& stats) {
  say("{}: {}", file, size_text(stats.file_bytes));
  if (stats.nodes != 0) {
    say("operators: {}, of which {} repeat an earlier one", counted(stats.nodes, "node"),
        with_commas(stats.repeated_nodes));
    show_first(stats.operators, 10, [](const Stats::Total& op) { say("  {:>9}  {}", with_commas(op.count), op.name); });
  }
  if (!stats.largest.empty()) {
    say("weights:");
    for (const Stats::Total& type : stats.weights_by_type) {
      say("  {:>9}  {:<18} {}", size_text(type.bytes), type.name, counted(type.count, "tensor"));
    }
    say("largest:");
    show_tensors(
        {stats.largest.begin(), stats.largest.begin() + std::min<std::ptrdiff_t>(5, std::ssize(stats.largest))});
    say("duplicates: {}, with {} in the copies", counted(stats.duplicates.size(), "group"),
        total_size(stats.duplicates));
    show_tensors(stats.duplicates);
    say("splats: {} of one repeated element, {}", counted(stats.splats.size(), "tensor"), total_size(stats.splats));
    show_tensors(stats.splats);
  }
  say("unused: {}", stats.unused.empty() ? "none" : some_of(stats.unused));
}

}  // namespace

Exit run_stats(const Arguments& arguments) {
  Exit exit = Exit::success;
  Json documents = Json::array();
  for (const std::string& file : arguments.files) {
    try {
      now_reading(file);
      const Stats stats = formats::stats_of_file(file, ProgressBar().callback());
      if (arguments.json) {
        documents.push_back(to_json(file, stats));
      } else {
        if (&file != arguments.files.data()) say("");
        show(file, stats);
      }
    } catch (const Error& error) {
      complain(error.what());
      exit = Exit::trouble;
    }
  }
  if (arguments.json) print_json(documents);
  return exit;
}

}  // namespace congru::cli
