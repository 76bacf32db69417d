#include "formats/onnx/merged_model.hpp"

#include <algorithm>
#include <congru/containers/set.hpp>

#include "formats/onnx/sharing/sharing.hpp"

namespace congru::formats::onnx {
namespace {

void protect(Source& source, const std::vector<std::string>& patterns, std::vector<std::string>& unmatched) {
  for (const std::string& pattern : patterns) {
    for (Declaration& declaration : source.declarations) {
      if (!matches_glob(pattern, declaration.name)) continue;
      hold(declaration.reason, Reason::kept);
      std::erase(unmatched, pattern);
    }
  }
}

/// A removed value's `value_info` passes to its replacement, unless that has a type in this scope already.
/// Subgraphs of ONNX Runtime's BeamSearch and GreedySearch need theirs for outer initializers.
void edit_mentions(const Source& source, const Plan& plan, const Scope& scope, std::vector<Edit>& edits) {
  if (scope.mentions.empty()) return;
  Set<Index> typed;
  for (const Port& output : scope.outputs) typed.insert(source.uses[output.index].value);
  for (const Mention& mention : scope.mentions) {
    if (mention.kind == Mention::Kind::value_info) typed.insert(mention.use.value);
  }
  for (const Mention& mention : scope.mentions) {
    const Index value = plan.new_value(source, mention.use.value);
    if (value == mention.use.value) continue;
    if (mention.kind != Mention::Kind::value_info || typed.insert(value)) {
      edits.push_back({mention.use.name, source.declarations[value].name});
    } else {
      edits.push_back({mention.message, std::nullopt});
    }
  }
}

std::vector<Edit> edits_for(const Source& source, const Plan& plan) {
  std::vector<Edit> edits;
  for (std::size_t i = 0; i < source.definitions.size(); ++i) {
    const Definition& definition = source.definitions[i];
    if (plan.fates[i].replacement != none) edits.push_back({definition.message, std::nullopt});
    if (plan.fates[i].is_gone) continue;
    for (const Use& use : definition.inputs.of(source.uses)) {
      const Index value = plan.new_value(source, use.value);
      if (value != use.value) edits.push_back({use.name, source.declarations[value].name});
    }
  }
  for (const Scope& scope : source.scopes) edit_mentions(source, plan, scope, edits);
  return edits;
}

/// Whether longer names would cost more than the removals save, with a byte for each length that may grow.
bool may_grow(const std::vector<Edit>& edits, std::size_t external_savings) {
  std::ptrdiff_t growth = -static_cast<std::ptrdiff_t>(external_savings);
  for (const Edit& edit : edits) {
    const std::ptrdiff_t change = std::ssize(edit.replacement.value_or("")) - std::ssize(edit.payload);
    growth += change > 0 ? change + 2 : change;
  }
  return growth > 0;
}

}  // namespace

MergedModel::MergedModel(Context& context, const InputFile& file, const DedupOptions& options,
                         std::vector<std::string>& unmatched_keep)
    : source(file) {
  protect(source, options.keep, unmatched_keep);
  reading_protobuf(source.file, [&] {
    tensors = read_tensors(context, source, {.progress = options.progress});
    const LiftOptions strict{.distinct_from = Reason::sparse};
    lifted = lift(context, context, source, tensors, strict);
    if (!hold_what_runtimes_need(source, lifted)) return;
    lifted = {};
    lifted = lift(context, context, source, tensors, strict);
  });
  for (const Names names : {Names::any, Names::never_longer}) {
    plan = plan_merges(source, tensors, lifted, names);
    edits = edits_for(source, plan);
    std::size_t external_savings = 0;
    for (std::size_t i = 0; i < tensors.list.size(); ++i) {
      if (tensors.list[i].is_external && is_gone(i)) external_savings += tensors.list[i].size;
    }
    if (!may_grow(edits, external_savings)) break;
  }
}

void MergedModel::find_twins(StaysAnyway stays_anyway, bool stores_once) {
  transposed = find_transposed_twins(source, lifted, plan, stays_anyway);
  if (!stores_once) return;
  for (const TransposedTwin& twin : transposed) {
    if (!twin.can_go) continue;
    plan.fates[twin.other] = {.is_gone = true};
    edits.push_back({source.definitions[twin.other].message, std::nullopt});
    transposes_ += transpose_for(source, twin);
    ++transpose_count_;
  }
  if (transposes_.empty()) return;
  const auto main = source.scopes[Source::main_scope].definitions.of(source.definitions);
  edits.insert(edits.begin(),
               {std::ranges::find(main, Definition::Kind::node, &Definition::kind)->message, transposes_, true});
}

DedupReport::ModelReport MergedModel::report() const {
  std::vector<std::size_t> bytes(source.definitions.size());
  for (std::size_t i = 0; i < tensors.list.size(); ++i) bytes[source.tensors[i].definition] += tensors.list[i].size;
  const auto kind = [&](std::size_t i) {
    if (source.definitions[i].kind == Definition::Kind::node)
      return source.operator_text(source.definitions[i].subject);
    return std::string("initializer");
  };

  DedupReport::ModelReport report;
  report.input = source.file.path();
  report.merged.reserve(static_cast<std::size_t>(std::ranges::count_if(plan.fates, &Plan::Fate::is_gone)));
  for (std::size_t i = 0; i < source.definitions.size(); ++i) {
    const Definition& definition = source.definitions[i];
    const Plan::Fate& fate = plan.fates[i];
    if (definition.kind == Definition::Kind::holder) continue;
    const bool is_node = definition.kind == Definition::Kind::node;
    ++(is_node ? report.nodes_before : report.initializers_before);
    if (!fate.is_gone) ++(is_node ? report.nodes_after : report.initializers_after);
    if (fate.replacement != none) {
      report.merged.push_back({std::string(source.name_of(definition)),
                               std::string(source.name_of(source.definitions[fate.replacement])), kind(i), bytes[i]});
    } else if (fate.reason != Reason::none) {
      report.left_alone.push_back({std::string(source.name_of(definition)), kind(i), fate.reason});
    }
  }
  report.nodes_after += transpose_count_;
  for (const auto& [kept, other, can_go] : transposed)
    report.transposed.push_back({std::string(source.name_of(source.definitions[other])),
                                 std::string(source.name_of(source.definitions[kept])), bytes[other], can_go});
  return report;
}

}  // namespace congru::formats::onnx
