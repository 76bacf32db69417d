// Rules on a model. A new node gets its origin in place, which is safe because nothing else holds it yet, and no hash
// covers an origin. So the several outputs of one new operation can each take another value's name.
#include <fmt/format.h>

#include <algorithm>
#include <congru/graph/model.hpp>
#include <congru/passes/rules.hpp>

#include "graph/kept_types.hpp"
#include "graph/operation.hpp"
#include "structure/rewriting/carry.hpp"

namespace congru::graph {
namespace {

using NewTerms = std::vector<const Term*>;

/// Not their origins, which may be freed when they get others.
NewTerms new_terms_of(const Node& replacement) {
  NewTerms terms;
  for (const Node* node : detail::new_nodes_of(replacement)) {
    if (const auto* term = as<Term>(*node)) terms.push_back(term);
  }
  return terms;
}

bool is_named_by_rule(const Term& value) {
  const Origin* origin = origin_of(value);
  return origin && origin->position == 0 && !name_of(value).empty();
}

void inherit_origin(const Node& replaced, const Node& replacement, const NewTerms& new_terms) {
  const auto* old = as<Term>(replaced);
  const auto* now = as<Term>(replacement);
  if (!old || !now || is_named_by_rule(*now)) return;
  const Op* op = operation_of(ref_to(*now));
  if (std::ranges::count(new_terms, op ? op : now) == 0) return;
  Ref<Origin> origin = origin_in_place_of(*old, *now);
  if (!origin) return;
  const Ref<Type> type = value_type(*old);
  const std::optional<DType> element = op && type && type->element ? element_type_of(*now) : std::nullopt;
  if (element && element != type->element) origin = without_types(*origin);
  const_cast<Ref<Origin>&>(op ? op->origin : as<Constant>(*now)->origin) = std::move(origin);
}

/// An operation keeps its types through later rewrites only if its operands vouch for theirs. So those inside a typed
/// replacement get origins too, which their names tell apart.
void name_inner_operations(const Node& replaced, const NewTerms& new_terms) {
  const auto* old = as<Term>(replaced);
  if (!old || !value_type(*old) || name_of(*old).empty()) return;
  for (std::size_t i = 0; i < new_terms.size(); ++i) {
    const auto* op = as<Op>(*new_terms[i]);
    if (!op || op->origin || op->outputs.size() != 1) continue;
    const_cast<Ref<Origin>&>(op->origin) = modified(*make<Origin>(), [&](Origin& origin) {
      origin.outputs = {{fmt::format("{}_{}_{}", name_of(*old).str(), op->op->name.str(), i)}};
      origin.vouches_for_types = true;
    });
  }
}

void inherit_origins(const Node& replaced, const Ref<>& replacement) {
  const NewTerms new_terms = new_terms_of(*replacement);
  const std::span<const Ref<>> roots = detail::roots_in(replaced);
  if (roots.empty()) inherit_origin(replaced, *replacement, new_terms);
  for (std::size_t i = 0; i < roots.size(); ++i)
    inherit_origin(*roots[i], *detail::roots_in(*replacement)[i], new_terms);
  name_inner_operations(roots.empty() ? replaced : *roots[0], new_terms);
}

}  // namespace

Model Model::apply(const Rules& rules, Trace* trace) const {
  if (!program) throw Error("a model that has only weights has no operations for rules to change");
  const auto inherit = [](const Node& replaced, const Ref<>& replacement) { inherit_origins(replaced, replacement); };
  const detail::OnReplace on_replace(inherit);
  Model result = *this;
  result.program = detail::edited<Ref<Program>>(
      program, [&](const FieldType& type, void* value) { detail::apply(rules, type, value, trace, &on_replace); });
  return result;
}

}  // namespace congru::graph
