#include <fmt/format.h>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {
namespace {

/// A depth-first search whose vertices are the definitions and then the scopes.
class Sorter {
 public:
  explicit Sorter(const Source& source)
      : source_(source),
        first_scope_(static_cast<Index>(source.definitions.size())),
        marks_(first_scope_ + source.scopes.size(), Mark::unseen) {
    order_.reserve(marks_.size());
  }

  std::vector<Step> sort() && {
    for (const FunctionSite& function : source_.functions) visit(first_scope_ + function.scope);
    visit(first_scope_ + Source::main_scope);
    return std::move(order_);
  }

 private:
  enum class Mark : std::uint8_t { unseen, open, done };
  struct Frame {
    Index vertex;
    Index next = 0;
  };

  void visit(Index root) {
    enter(root);
    while (!stack_.empty()) {
      const Index vertex = stack_.back().vertex;
      if (const std::optional<Index> other = dependency(vertex, stack_.back().next++)) {
        if (*other != none) enter(*other);
        continue;
      }
      marks_[vertex] = Mark::done;
      order_.push_back({vertex >= first_scope_, vertex >= first_scope_ ? vertex - first_scope_ : vertex});
      stack_.pop_back();
    }
  }

  void enter(Index vertex) {
    if (marks_[vertex] == Mark::open) fail_cycle(vertex);
    if (marks_[vertex] == Mark::done) return;
    marks_[vertex] = Mark::open;
    stack_.push_back({vertex});
  }

  [[nodiscard]] Index producer(Index use) const { return source_.producer(source_.uses[use]); }

  /// The vertex's `n`th dependency, which may be none. Null after the last.
  [[nodiscard]] std::optional<Index> dependency(Index vertex, Index n) const {
    if (vertex >= first_scope_) {
      const Scope& scope = source_.scopes[vertex - first_scope_];
      if (n < scope.definitions.size()) return scope.definitions.first + n;
      n -= scope.definitions.size();
      return n < scope.outputs.size() ? std::optional(producer(scope.outputs[n].index)) : std::nullopt;
    }
    const Definition& definition = source_.definitions[vertex];
    if (n < definition.inputs.size()) return producer(definition.inputs.first + n);
    n -= definition.inputs.size();
    const Range graphs = source_.graphs(definition);
    if (n < graphs.size()) return first_scope_ + graphs.first + n;
    const Index function = n == graphs.size() ? source_.callee(definition) : none;
    return function == none ? std::nullopt : std::optional(first_scope_ + source_.functions[function].scope);
  }

  [[noreturn]] void fail_cycle(Index vertex) const {
    if (vertex < first_scope_) {
      throw Error(fmt::format("the graph has a cycle through {}", quote(source_.name_of(source_.definitions[vertex]))));
    }
    const Index op = source_.functions[source_.scopes[vertex - first_scope_].function].op;
    throw Error(fmt::format("function {} calls itself", quote(source_.operator_text(op))));
  }

  const Source& source_;
  Index first_scope_;
  std::vector<Mark> marks_;
  std::vector<Frame> stack_;
  std::vector<Step> order_;
};

}  // namespace

void order_by_dependency(Source& source) { source.order = Sorter(source).sort(); }

}  // namespace congru::formats::onnx
