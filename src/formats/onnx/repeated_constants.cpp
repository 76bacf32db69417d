// ONNX Runtime makes one table of a graph's constants before it looks at any node: the initializers, then the Constant
// nodes, then the sparse initializers. Of several with one name the last stays, wherever their readers stand. If an
// input has the name too, that last one is its default.
#include <algorithm>
#include <unordered_map>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {
namespace {

/// Where a definition comes in that table. Zero if it is no constant.
int rank_in_table(const Source& source, const Definition& definition) {
  if (definition.kind == Definition::Kind::initializer) return 1;
  if (definition.kind == Definition::Kind::sparse_initializer) return 3;
  const bool has_one_value = definition.outputs.size() == 1 && definition.attributes.size() == 1;
  return source.is(definition, "Constant") && has_one_value ? 2 : 0;
}

bool has_repeated_name(const Source& source, const Scope& scope) {
  return std::ranges::any_of(scope.definitions.of(source.definitions), [&](const Definition& definition) {
    return std::ranges::any_of(definition.outputs.of(source.declarations), &Declaration::hides);
  });
}

/// Adds to `meanings` what each declaration of a repeated name stands for.
void settle_scope(Source& source, Scope& scope, Map<Index, Index>& meanings) {
  std::unordered_map<std::string_view, std::vector<Index>> by_name;
  for (const Definition& definition : scope.definitions.of(source.definitions)) {
    for (Index value = definition.outputs.first; value < definition.outputs.last; ++value) {
      const FileText name = source.declarations[value].name;
      if (!name.empty()) by_name[name].push_back(value);
    }
  }
  Map<std::string_view, Port*> inputs;
  for (Port& input : scope.inputs) inputs.get_or_set(source.declarations[input.index].name, &input);
  const auto rank = [&](Index value) {
    return rank_in_table(source, source.definitions[source.declarations[value].definition]);
  };
  for (const auto& [name, values] : by_name) {
    Port* input = inputs.get(name).value_or(nullptr);
    const bool is_in_function = scope.function != none && scope.owner == none;
    if ((values.size() == 1 && !input) || (input && is_in_function) || std::ranges::count(values, 0, rank) != 0)
      continue;
    const Index last = std::ranges::max(values, {}, [&](Index value) { return std::pair(rank(value), value); });
    const Index meaning = input ? input->index : last;
    bool is_read = false;
    for (const Index value : values) {
      const bool is_default = input && input->initializer == source.declarations[value].definition;
      is_read |= std::exchange(source.declarations[value].is_read, false) && !is_default;
      meanings.set(value, meaning);
    }
    source.declarations[meaning].is_read |= is_read;
    if (!input) continue;
    input->initializer = source.declarations[last].definition;
    source.declarations[last].is_read = true;
  }
}

}  // namespace

void settle_repeated_constants(Source& source) {
  Map<Index, Index> meanings;
  for (Scope& scope : source.scopes) {
    if (has_repeated_name(source, scope)) settle_scope(source, scope, meanings);
  }
  if (meanings.empty()) return;
  const auto redirect = [&](Use& use) { use.value = meanings.get(use.value).value_or(use.value); };
  std::ranges::for_each(source.uses, redirect);
  for (Scope& scope : source.scopes) {
    for (Mention& mention : scope.mentions) redirect(mention.use);
  }
}

}  // namespace congru::formats::onnx
