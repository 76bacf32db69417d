#include "loops/constants.hpp"

namespace congru::loops {

std::optional<Scalar> constant_as(const Expr& expr, DType type) {
  const auto* cast = as<Cast>(expr);
  const Expr& inner = cast ? *cast->operand : expr;
  const auto through_cast = [&](Scalar value, DType own) {
    return cast ? converted(converted(value, own, cast->type), cast->type, type) : converted(value, own, type);
  };
  if (const auto* integer = as<IntConst>(inner)) return through_cast({integer->value}, DType::i64);
  if (const auto* real = as<FloatConst>(inner)) return through_cast(rounded(real->value, DType::f64), DType::f64);
  if (const auto* truth = as<BoolConst>(inner)) return through_cast({truth->value}, DType::boolean);
  return std::nullopt;
}

Ref<Expr> make_constant(Scalar value, DType type) {
  if (type == DType::boolean) return make<BoolConst>(value.integer != 0);
  Ref<Expr> plain = is_float(type) ? Ref<Expr>(make<FloatConst>(value.real())) : make<IntConst>(value.integer);
  return type == DType::i64 || type == DType::f64 ? plain : make<Cast>(std::move(plain), type);
}

std::optional<Trips> trips_of(const Expr& begin, const Expr& end, const Expr& step) {
  const std::optional<Scalar> bounds[] = {constant_as(begin, DType::i64), constant_as(end, DType::i64),
                                          constant_as(step, DType::i64)};
  if (!bounds[0] || !bounds[1] || !bounds[2] || bounds[2]->integer == 0) return std::nullopt;
  const __int128_t by = bounds[2]->integer;
  const __int128_t count = (__int128_t{bounds[1]->integer} - bounds[0]->integer + by - (by > 0 ? 1 : -1)) / by;
  return Trips{bounds[0]->integer, bounds[2]->integer, count > 0 ? static_cast<std::uint64_t>(count) : 0};
}

}  // namespace congru::loops
