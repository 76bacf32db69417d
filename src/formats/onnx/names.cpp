// Name resolution, as runtimes do it: a name means its declaration in the innermost scope, wherever that
// stands in the file. Where a file leaves doubt, its order decides, and the reader of the name never merges.
#include <algorithm>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {
namespace {

class Resolver {
 public:
  explicit Resolver(Source& source) : source_(source), names_(source.scopes.size()) {}

  void resolve() {
    for (Index scope = 0; scope < source_.scopes.size(); ++scope) {
      declare_all(scope);
      for (Index i = source_.scopes[scope].definitions.first; i < source_.scopes[scope].definitions.last; ++i) {
        resolve_definition(i);
      }
      resolve_outputs(scope);
      resolve_mentions(scope);
    }
  }

 private:
  struct Meaning {
    Index value = none;
    bool in_doubt = false;
  };

  Declaration& declaration(Index value) { return source_.declarations[value]; }

  void declare_all(Index scope) {
    Scope& site = source_.scopes[scope];
    names_[scope].reserve(site.inputs.size() + site.definitions.size());
    for (const Port& input : site.inputs) declare(scope, input.index);
    for (const Definition& definition : site.definitions.of(source_.definitions)) {
      for (Index value = definition.outputs.first; value < definition.outputs.last; ++value) {
        if (definition.kind == Definition::Kind::node || !becomes_default(scope, value)) declare(scope, value);
      }
    }
  }

  /// An initializer that has an input's name is only that input's default.
  bool becomes_default(Index scope, Index value) {
    const Index* input = names_[scope].lookup(declaration(value).name);
    if (!input || declaration(*input).definition != none) return false;
    Port& port = *std::ranges::lower_bound(source_.scopes[scope].inputs, *input, {}, &Port::index);
    if (port.initializer != none) return false;
    port.initializer = declaration(value).definition;
    declaration(value).is_read = true;
    hold(declaration(value).reason, Reason::overridable);
    return true;
  }

  void declare(Index scope, Index value) {
    const FileText name = declaration(value).name;
    if (name.empty()) return;
    if (const Index first = names_[scope].get_or_set(name, value); first != value) {
      const std::size_t group = groups_.get_or_set(first, redeclared_.size());
      if (group == redeclared_.size()) redeclared_.push_back({first});
      redeclared_[group].push_back(value);
      declaration(value).hides = true;
      hold(declaration(first).reason, Reason::ambiguous);
      hold(declaration(value).reason, Reason::ambiguous);
    }
    // Neither may take another's place, or the inner name could capture a use of the outer.
    for (Index outer = source_.parent(scope); outer != none; outer = source_.parent(outer)) {
      if (const Index* shadowed = names_[outer].lookup(name)) {
        hold(declaration(*shadowed).reason, Reason::shadowed);
        hold(declaration(value).reason, Reason::shadowed);
        declaration(value).hides = true;
        break;
      }
    }
  }

  bool precedes(Index value, Index reader) {
    return declaration(value).definition == none || declaration(value).definition < reader;
  }

  /// `reader` is the definition that names the value, or none at the end of the scope.
  Meaning find(FileText name, Index scope, Index reader) {
    Meaning later;
    for (; scope != none && !name.empty(); reader = source_.scopes[scope].owner, scope = source_.parent(scope)) {
      const Index* first = names_[scope].lookup(name);
      if (!first) continue;
      Meaning meaning{*first};
      if (const std::size_t* group = groups_.lookup(*first)) {
        const auto& values = redeclared_[*group];
        const auto after = std::ranges::partition_point(values, [&](Index value) { return precedes(value, reader); });
        meaning = {after == values.begin() ? *first : after[-1], true};
      }
      if (precedes(meaning.value, reader)) return {meaning.value, meaning.in_doubt || later.value != none};
      if (later.value == none) later = meaning;
    }
    return later;
  }

  void resolve_definition(Index index) {
    Definition& definition = source_.definitions[index];
    // A gradient by a value is not the gradient by its twin.
    const bool trains = definition.kind == Definition::Kind::holder ||
                        std::ranges::any_of(definition.attributes.of(source_.attributes), &Attribute::names_values);
    for (Use& use : definition.inputs.of(source_.uses)) {
      const Meaning meaning = find(use.name, definition.scope, index);
      use.value = meaning.value;
      if (meaning.in_doubt) hold(definition.reason, Reason::ambiguous);
      if (use.value == none) continue;
      declaration(use.value).is_read = true;
      if (trains) hold(declaration(use.value).reason, Reason::trained);
    }
  }

  void resolve_outputs(Index scope) {
    for (const Port& output : source_.scopes[scope].outputs) {
      Use& use = source_.uses[output.index];
      use.value = find(use.name, scope, none).value;
      if (use.value == none) continue;
      declaration(use.value).is_read = true;
      hold(declaration(use.value).reason, Reason::output);
    }
  }

  void resolve_mentions(Index scope) {
    bool is_stale = false;  // The latest annotation.
    for (Mention& mention : source_.scopes[scope].mentions) {
      const Index value = mention.use.value = find(mention.use.name, scope, none).value;
      if (mention.kind == Mention::Kind::annotated) is_stale = value == none;
      if (mention.kind == Mention::Kind::parameter && is_stale) mention.kind = Mention::Kind::stale_parameter;
      if (value == none) continue;
      if (mention.kind == Mention::Kind::annotated) hold(declaration(value).reason, Reason::annotated);
      if (mention.kind == Mention::Kind::parameter) declaration(value).is_read = true;
    }
  }

  Source& source_;
  std::vector<Map<FileText, Index>> names_;  // Each scope's first declaration of a name.
  Map<Index, std::size_t> groups_;           // From such a first to its place in `redeclared_`.
  std::vector<std::vector<Index>> redeclared_;
};

}  // namespace

void resolve_names(Source& source) { Resolver(source).resolve(); }

}  // namespace congru::formats::onnx
