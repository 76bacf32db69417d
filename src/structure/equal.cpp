#include <congru/structure/equal.hpp>

#include "structure/comparer.hpp"

namespace congru {

bool detail::structural_equal(AnyView a, AnyView b, const Array<VariablePair>& free_variables) {
  Comparer comparer;
  bool paired = true;
  for (const VariablePair& variables : free_variables) paired &= comparer.pair(variables);
  return paired && comparer.equal(*a.type, a.data, b.data);
}

}  // namespace congru
