// What follows from an edit of a constant, an operation or a graph.
#include <algorithm>
#include <congru/containers/set.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/rewrite.hpp>

#include "graph/body_inputs.hpp"
#include "graph/kept_types.hpp"
#include "graph/operation.hpp"

namespace congru::graph {
namespace {

/// A graph lists the operations that it runs for its subgraphs, so their replacements run there too. It does not list a
/// random draw. So a new operand that replaces the draw of an outer graph is given that graph here, or it would be
/// drawn anew in each run of the reader's.
Ref<Term> in_graph_of_draw(const Ref<Term>& operand, const Ref<Term>& old, const Origin& reader) {
  const Op* draw = operation_of(old);
  const Op* op = operation_of(operand);
  if (!op || !draw || !draw->identity || !draw->origin || draw->origin->graph == reader.graph) return operand;
  if (draw->origin->graph == 0 || (op->origin && op->origin->graph != 0)) return operand;
  const Ref<Origin> origin =
      modified(*(op->origin ? op->origin : make<Origin>()), [&](Origin& copy) { copy.graph = draw->origin->graph; });
  return output(modified(*op, [&](Op& copy) { copy.origin = origin; }), output_index(*operand));
}

void keep_draws_outside(Op& op, const Op& old) {
  if (!old.origin || old.origin->graph <= Origin::main_graph) return;
  op.left = in_graph_of_draw(op.left, old.left, *old.origin);
  op.right = in_graph_of_draw(op.right, old.right, *old.origin);
  for (std::size_t i = 0; i < std::min(op.inputs.size(), old.inputs.size()); ++i) {
    if (Ref<Term> placed = in_graph_of_draw(op.inputs[i], old.inputs[i], *old.origin); placed != op.inputs[i])
      op.inputs.set(i, std::move(placed));
  }
}

/// The inputs whose old defaults may have decided a type, and no longer would.
Set<Ref<Term>> inputs_with_other_defaults(const Graph& now, const Graph& old) {
  if (now.defaults == old.defaults) return {};
  Map<Ref<Input>, Ref<Term>> defaults;
  for (std::size_t i = 0; i < std::min(now.inputs.size(), now.defaults.size()); ++i)
    defaults.set(now.inputs[i], now.defaults[i]);
  Set<Ref<Term>> changed;
  for (std::size_t i = 0; i < old.defaults.size(); ++i) {
    const Ref<Term> fallback = defaults.get(old.inputs[i]).value_or(nullptr);
    if (old.defaults[i] && !keeps_readers_types(fallback, old.defaults[i])) changed.insert(old.inputs[i]);
  }
  return changed;
}

void forget_types_of_readers(Graph& graph, const Set<Ref<Term>>& values) {
  const auto is_among = [&](const Ref<Term>& operand) { return values.contains(operand); };
  const std::tuple lists(graph.outputs, graph.unused, graph.effects, graph.spare);
  std::tie(graph.outputs, graph.unused, graph.effects, graph.spare) = rewrite(lists, [&](const Op& op) -> Ref<Op> {
    if (!op.origin || !op.origin->vouches_for_types || std::ranges::none_of(op.operands(), is_among)) return nullptr;
    return modified(op, [&](Op& copy) { copy.origin = without_types(*op.origin); });
  });
}

}  // namespace

void Constant::rebuilt_from(const Constant& old) {
  if (!still_vouches(origin.get(), old.origin.get()) || structural_equal(value, old.value)) return;
  origin = modified(*origin, [&](Origin& copy) { copy.outputs = with_type(copy.outputs, value_type(*this)); });
}

void Op::rebuilt_from(const Op& old) {
  if (!op) return;
  const bool has_same_operator = op == old.op || is_same_operator(*op, *old.op);
  // Nothing says that an unknown operator gives the same result twice.
  if (!has_same_operator && !identity && !is_ever_defined(op->dialect->name, op->name))
    identity = DistinctAttr::create();
  keep_draws_outside(*this, old);
  has_plain_attributes = old.has_plain_attributes && op == old.op && attributes.same_storage(old.attributes);
  if (has_same_operator && !has_plain_attributes) fit_body_inputs(*this, old);
  if (still_vouches(origin.get(), old.origin.get()) && !keeps_types(*this, old)) origin = without_types(*origin);
}

void Graph::rebuilt_from(const Graph& old) {
  if (!still_vouches(origin.get(), old.origin.get())) return;
  if (const Set<Ref<Term>> changed = inputs_with_other_defaults(*this, old); !changed.empty())
    forget_types_of_readers(*this, changed);
  if (!std::ranges::equal(outputs, old.outputs, keeps_readers_types))
    origin = modified(*origin, [](Origin& copy) { copy.vouches_for_types = false; });
}

}  // namespace congru::graph
