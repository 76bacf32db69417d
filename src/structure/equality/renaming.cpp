// Outside commutative operands, free variables pair up in the order in which they appear. Inside them this is graph
// isomorphism. Each term becomes a graph in which its free variables are alike, and refinement tells apart all that it
// can. A variable that still has several candidates takes the first, and refinement goes on. Only in highly regular
// terms can that be wrong; the search then starts again with the next. Every answer is checked by a comparison.
#include <congru/structure/walk.hpp>

#include "structure/equality/comparer.hpp"
#include "structure/equality/partition.hpp"

namespace congru::detail {
namespace {

using Vertex = Partition::Vertex;

/// Equal parts are one vertex, so that it does not matter whether the term shares them.
class GraphMaker {
 public:
  using Result = Vertex;
  static constexpr bool visits_ignored = false;
  static constexpr bool skips_plain_data = false;

  GraphMaker(AnyView root, const Array<Ref<>>& variables) {
    fold_in_scopes(*this, variables);  // First, since no binder of the term reaches into their own fields.
    add_value(0, root, fold_in_scopes(*this, root));
  }

  std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    if (!summary_of(node).has_variable) return shared({summary_of(node).blind_hash | 1U});
    if (!is_variable(node)) return std::nullopt;
    if (const std::uint64_t label = scopes.binding(node)) return shared({label});
    return free.get(&node);
  }

  Result combine(const Node& node, std::span<Result> children) {
    const Vertex fields = add_value(summary_of(node).blind_hash, fields_of(node), children);
    return is_variable(node) ? free.get_or_set(&node, add({free_variable, {fields}})) : fields;
  }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& /*scopes*/) {
    const Node& variable = declaration.variable;
    return {add_value(summary_of(variable).blind_hash, fields_of(variable), children), label_of(declaration)};
  }

  LabelledGraph graph;
  Map<const Node*, Vertex> free;

 private:
  // All other labels are odd.
  static constexpr std::uint64_t operands = 2;
  static constexpr std::uint64_t free_variable = 4;

  struct Part {
    std::uint64_t label;
    std::vector<Vertex> children = {};
  };

  Vertex add(const Part& part) {
    const auto vertex = static_cast<Vertex>(graph.labels.size());
    graph.labels.push_back(part.label);
    graph.edges.emplace_back();
    std::uint32_t place = 0;
    for (const Vertex child : part.children) {
      if (part.label != operands) place += 2;
      graph.edges[vertex].push_back({child, place});
      graph.edges[child].push_back({vertex, place + 1});
    }
    return vertex;
  }

  Vertex shared(Part part) {
    if (part.label == operands) std::ranges::sort(part.children);
    const Vertex vertex = known_.get_or_set({part.label, part.children}, static_cast<Vertex>(graph.labels.size()));
    return vertex == graph.labels.size() ? add(part) : vertex;
  }

  Vertex add_value(std::uint64_t label, AnyView value, std::span<const Vertex> children) {
    std::vector<Part> open{{label | 1U}};
    const auto close = [&] {
      const Vertex inner = shared(std::move(open.back()));
      open.pop_back();
      open.back().children.push_back(inner);
    };
    each_step(value, [&](const Step& step) {
      if ((step.is == Step::Is::operand || step.is == Step::Is::close_operands) && open.back().label != operands)
        close();
      if (step.is == Step::Is::open_operands) open.push_back({operands});
      if (step.is == Step::Is::operand) open.push_back({summarize(*step.type, step.value).blind_hash | 1U});
      if (step.is == Step::Is::close_operands) close();
      if (step.is != Step::Is::child && step.is != Step::Is::definition) return;
      open.back().children.push_back(children.front());
      children = children.subspan(1);
    });
    return shared(std::move(open.back()));
  }

  Map<std::pair<std::uint64_t, std::vector<Vertex>>, Vertex> known_;
};

/// The candidate that one variable takes.
struct Guess {
  std::size_t taken;
  std::size_t candidates;
};

/// Follows the guesses, and adds first ones after them. If it fails, the last is the one to change.
bool settle(Partition& partition, const Map<const Node*, Vertex>& variables, std::vector<Guess>& guesses) {
  std::size_t next = 0;
  for (const auto& [variable, vertex] : variables) {
    if (partition.candidates(vertex) == 1) continue;
    if (next == guesses.size()) guesses.push_back({0, partition.candidates(vertex)});
    if (!partition.single_out(vertex, partition.candidate(vertex, guesses[next++].taken))) return false;
  }
  return true;
}

std::optional<Array<VariablePair>> search(AnyView a, AnyView b, const Array<Ref<>>& variables,
                                          const Array<Ref<>>& others) {
  GraphMaker left(a, variables);
  GraphMaker right(b, others);
  const std::array graphs{std::move(left.graph), std::move(right.graph)};
  Map<Vertex, const Node*> right_variables;
  for (const auto& [variable, vertex] : right.free) right_variables.set(vertex, variable);
  Partition start(graphs);
  if (!start.start()) return std::nullopt;
  for (std::vector<Guess> guesses;;) {
    if (Partition partition = start; settle(partition, left.free, guesses)) {
      Array<VariablePair> pairs = transform(variables, [&](const Ref<>& variable) {
        return VariablePair(variable,
                            ref_to(*right_variables.at(partition.candidate(left.free.at(variable.get()), 0))));
      });
      if (structural_equal(a, b, pairs)) return pairs;
    }
    while (!guesses.empty() && ++guesses.back().taken == guesses.back().candidates) guesses.pop_back();
    if (guesses.empty()) return std::nullopt;
  }
}

}  // namespace

std::optional<Array<VariablePair>> find_renaming(AnyView a, AnyView b) {
  if (summarize(*a.type, a.data).blind_hash != summarize(*b.type, b.data).blind_hash) return std::nullopt;
  // The second pass adds what a free variable's fields mention, even if the term binds that too.
  const Array<Ref<>> left = free_variables(free_variables(a));
  const Array<Ref<>> right = free_variables(free_variables(b));
  if (left.size() != right.size()) return std::nullopt;
  Array<VariablePair> in_order;
  for (std::size_t i = 0; i < left.size(); ++i) in_order.push_back({left[i], right[i]});
  return structural_equal(a, b, in_order) ? in_order : search(a, b, left, right);
}

}  // namespace congru::detail
