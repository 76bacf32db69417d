#include <congru/structure/equal.hpp>

#include "structure/comparer.hpp"

namespace congru {

std::uint64_t detail::structural_hash(AnyView value) {
  return hash_combine(summarize(*value.type, value.data).hash, hash_start);
}

bool detail::structural_equal(AnyView a, AnyView b, const Array<VariablePair>& free_variables) {
  Comparer comparer;
  bool paired = true;
  for (const VariablePair& variables : free_variables) paired &= comparer.pair(variables);
  return paired && comparer.equal(*a.type, a.data, b.data);
}

}  // namespace congru
