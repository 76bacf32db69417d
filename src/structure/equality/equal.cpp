#include <congru/structure/equal.hpp>

#include "structure/equality/comparer.hpp"

namespace congru {

bool detail::structural_equal(AnyView a, AnyView b, const Array<VariablePair>& free_variables) {
  const bool are_nodes = a.type->kind == Kind::ref && node_at(a.data) && node_at(b.data);
  if (are_nodes && free_variables.empty()) {
    if (node_at(a.data) == node_at(b.data)) return true;
    if (summary_of(*node_at(a.data)).blind_hash != summary_of(*node_at(b.data)).blind_hash) return false;
  }
  Comparer comparer;
  bool paired = true;
  for (const VariablePair& variables : free_variables) paired &= comparer.pair(variables);
  return paired &&
         (are_nodes ? comparer.equal(*node_at(a.data), *node_at(b.data)) : comparer.equal(*a.type, a.data, b.data));
}

}  // namespace congru
