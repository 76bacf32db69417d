#pragma once

#include <congru/loops/expr.hpp>

namespace congru::loops {

/// As `kind_of`, but the unsigned integers count with the signed ones.
inline DTypeKind family_of(DType type) {
  return kind_of(type) == DTypeKind::unsigned_integer ? DTypeKind::signed_integer : kind_of(type);
}

/// The facts of a field that must not be null. `what` names it in the error.
Facts facts_of(const Ref<Expr>& expr, std::string_view what);

/// Throws unless the expression's type is of that kind, or unknown.
Facts require_kind(const Ref<Expr>& expr, DTypeKind kind, std::string_view what);

/// Throws unless these are integers, one for each dimension of the buffer.
void require_indices(const Ref<Buffer>& buffer, const Array<Ref<Expr>>& indices);

}  // namespace congru::loops
