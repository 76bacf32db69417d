// A constant of a branch may shadow an outer name. If the other branch reads the outer value, ONNX Runtime feeds that
// to both branches, and it overwrites the constant wherever no optimiser has folded that in. Such a file has no one
// meaning, so its digest says which constant shadows which value.
#include <fmt/format.h>

#include <algorithm>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {
namespace {

class ContestFinder {
 public:
  explicit ContestFinder(Source& source) : source_(source) {}

  void find() {
    for (const Declaration& declaration : source_.declarations) {
      if (declaration.hides && declaration.definition != none) note_shadowing(declaration);
    }
    if (shadowing_.empty()) return;
    for (Definition& reader : source_.definitions) {
      for (const Use& use : reader.inputs.of(source_.uses)) {
        // If the reader merged with an outer twin, the runtime would no longer feed the value.
        if (mark_contests(use, reader.scope)) hold(reader.reason, Reason::ambiguous);
      }
    }
  }

 private:
  void note_shadowing(const Declaration& declaration) {
    const Definition& definition = source_.definitions[declaration.definition];
    const Index owner = source_.scopes[definition.scope].owner;
    if (owner == none || !source_.is_constant(definition)) return;
    const std::pair<Index, std::string_view> key(owner, declaration.name);
    Array<Index> constants = shadowing_.get(key).value_or(Array<Index>());
    constants.push_back(declaration.definition);
    shadowing_.set(key, std::move(constants));
  }

  /// Where the scope has the value among its inputs, or none.
  [[nodiscard]] Index input_position(Index scope, Index value) const {
    const std::vector<Port>& inputs = source_.scopes[scope].inputs;
    const auto found = std::ranges::lower_bound(inputs, value, {}, &Port::index);
    return found != inputs.end() && found->index == value ? static_cast<Index>(found - inputs.begin()) : none;
  }

  [[nodiscard]] bool declares(Index scope, const Use& use) const {
    const Index producer = source_.producer(use);
    return producer == none ? input_position(scope, use.value) != none : source_.definitions[producer].scope == scope;
  }

  void mark(Index definition, const std::string& link) {
    // A constant may both shadow and be shadowed, and the order in which that is found must not count.
    const std::string links = source_.contested.get(definition).value_or("");
    if (links.find(link) == std::string::npos)
      source_.contested.set(definition, std::min(links, link) + std::max(links, link));
    hold(source_.definitions[definition].reason, Reason::ambiguous);
  }

  /// Marks the constants that shadow the name in the subgraphs of each node around the reader, and the value that is
  /// read. Returns whether there are any.
  bool mark_contests(const Use& use, Index scope) {
    if (use.value == none) return false;
    Array<Index> constants;
    for (; source_.parent(scope) != none && !declares(scope, use); scope = source_.parent(scope)) {
      const std::pair<Index, std::string_view> key(source_.scopes[scope].owner, use.name);
      for (const Index constant : shadowing_.get(key).value_or(Array<Index>())) constants.push_back(constant);
    }
    if (constants.empty()) return false;
    const Index producer = source_.producer(use);
    const std::string name = quote(use.name);
    const std::string value =
        producer == none
            ? fmt::format("input {} at depth {}", input_position(scope, use.value), source_.scopes[scope].depth)
            : fmt::format("output {} of {}", use.value - source_.definitions[producer].outputs.first, name);
    for (const Index constant : constants) mark(constant, "shadows " + value);
    if (producer != none) mark(producer, output_names(source_.definitions[producer]));
    return true;
  }

  [[nodiscard]] std::string output_names(const Definition& definition) const {
    std::string names;
    for (const Declaration& output : definition.outputs.of(source_.declarations)) names += quote(output.name);
    return names;
  }

  Source& source_;
  Map<std::pair<Index, std::string_view>, Array<Index>> shadowing_;  // By the node that holds their graph, and name.
};

}  // namespace

void find_contested_names(Source& source) { ContestFinder(source).find(); }

}  // namespace congru::formats::onnx
