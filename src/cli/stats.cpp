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
  const auto ports = [](const std::vector<Stats::Port>& list) {
    Json result = Json::array();
    for (const auto& [name, type] : list) result.push_back({{"name", name}, {"type", type}});
    return result;
  };
  Json opsets = Json::object();
  Json non_finite = Json::array();
  for (const auto& [domain, version] : stats.opsets) opsets[domain.str()] = version;
  for (const auto& [name, type, nans, infinities] : stats.non_finite)
    non_finite.push_back({{"name", name}, {"type", type}, {"nans", nans}, {"infinities", infinities}});
  return {{"file", file},
          {"bytes", stats.file_bytes},
          {"nodes", stats.nodes},
          {"repeated_nodes", stats.repeated_nodes},
          {"operators", operators},
          {"weights", weights},
          {"largest", tensors(stats.largest, false)},
          {"duplicates", tensors(stats.duplicates, true)},
          {"splats", tensors(stats.splats, false)},
          {"unused", stats.unused},
          {"inputs", ports(stats.inputs)},
          {"outputs", ports(stats.outputs)},
          {"opsets", opsets},
          {"parameters", stats.parameters},
          {"non_finite", non_finite},
          {"transposed", tensors(stats.transposed, true)},
          {"unnamed_bytes", stats.unnamed_bytes}};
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

void show_interface(const Stats& stats) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : stats.opsets) opsets.push_back(fmt::format("{} {}", domain.view(), version));
  if (!opsets.empty()) say("opsets: {}", some_of(opsets));
  for (const auto& [heading, ports] : {std::pair("inputs", &stats.inputs), {"outputs", &stats.outputs}}) {
    if (!ports->empty()) say("{}:", heading);
    show_first(*ports, 5, [](const Stats::Port& port) { say("  {}  {}", port.name, port.type); });
  }
}

void show_flaws(const Stats& stats) {
  if (!stats.transposed.empty())
    say("transposed twins: {}, with {} in the copies", counted(stats.transposed.size(), "pair"),
        total_size(stats.transposed));
  show_tensors(stats.transposed);
  if (!stats.non_finite.empty()) say("not finite: {}", counted(stats.non_finite.size(), "tensor"));
  show_first(stats.non_finite, 5, [](const Stats::Flawed& one) {
    const std::string nans = one.nans == 0 ? "" : with_commas(one.nans) + " NaN";
    const std::string infinities = one.infinities == 0 ? "" : with_commas(one.infinities) + " infinite";
    say("  {} {}: {}{}{}", one.type, one.name, nans, nans.empty() || infinities.empty() ? "" : ", ", infinities);
  });
  if (stats.unnamed_bytes != 0)
    say("in its data files, and not named by this model: {}", size_text(stats.unnamed_bytes));
}

void show(const std::string& file, const Stats& stats) {
  say("{}: {}", file, size_text(stats.file_bytes));
  show_interface(stats);
  if (stats.nodes != 0) {
    say("operators: {}, of which {} repeat an earlier one", counted(stats.nodes, "node"),
        with_commas(stats.repeated_nodes));
    show_first(stats.operators, 10, [](const Stats::Total& op) { say("  {:>9}  {}", with_commas(op.count), op.name); });
  }
  if (!stats.largest.empty()) {
    say("weights: {}", counted(stats.parameters, "parameter"));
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
  show_flaws(stats);
  say("unused: {}", stats.unused.empty() ? "none" : some_of(stats.unused));
}

}  // namespace

Exit run_stats(const Arguments& arguments) {
  Json documents = Json::array();
  bool is_first = true;
  const bool succeeded = for_each_model(arguments.files, [&](const std::string& file) {
    const Stats stats = formats::stats_of_file(file, ProgressBar().callback());
    if (arguments.json) return documents.push_back(to_json(file, stats));
    if (!std::exchange(is_first, false)) say("");
    show(file, stats);
  });
  if (arguments.json) print_json(documents);
  return succeeded ? Exit::success : Exit::trouble;
}

}  // namespace congru::cli
