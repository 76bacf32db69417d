#include "loops/evaluator.hpp"

#include <fmt/format.h>

namespace congru::loops {
namespace {

Scalar call(const Code& intrinsic, std::span<const Scalar> operands, const TypedIntrinsicHandler& handler) {
  const Intrinsic& node = *as<Intrinsic>(*intrinsic.node);
  if (!handler) throw Error(fmt::format("the intrinsic {} needs a handler", quote(node.format)));
  std::vector<Value> arguments;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const DType type = intrinsic.part(i).type;
    arguments.push_back(is_float(type)           ? Value(operands[i].real())
                        : type == DType::boolean ? Value(operands[i].integer != 0)
                                                 : Value(operands[i].integer));
  }
  const Value result = handler(node, arguments);
  if (const auto integer = result.get<std::int64_t>()) return converted({*integer}, DType::i64, intrinsic.type);
  return converted(rounded(to<double>(result), DType::f64), DType::f64, intrinsic.type);
}

template <std::size_t rank>
[[gnu::always_inline]] inline Scalar load(const Code& expr, std::span<const Scalar, rank> indices) {
  const Scalar value = element(*expr.slot, indices);
  const DType stored = expr.slot->region.type.dtype;
  // An argument may hold any NaN.
  return converted(std::isnan(value.real()) && is_float(stored) ? rounded(value.real(), stored) : value, stored,
                   expr.type);
}

/// For any expression but a select.
Scalar combine(const Code& expr, std::span<const Scalar> operands, const Evaluator& evaluator) {
  switch (expr.is) {
    case Code::Is::binary:
      return apply(expr.binary, expr.part(0).type, operands[0], operands[1]);
    case Code::Is::load:
      return load(expr, operands);
    case Code::Is::unary:
      return apply(expr.unary, expr.type, operands[0]);
    case Code::Is::cast:
      return converted(operands[0], expr.part(0).type, expr.type);
    case Code::Is::intrinsic:
      return call(expr, operands, evaluator.intrinsics);
    case Code::Is::scalar:
      fail_unbound(*expr.slot);
    default:
      throw Error("a wildcard cannot be evaluated");
  }
}

Scalar compute_large(const Code& root, const Evaluator& evaluator) {
  struct Open {
    const Code* expr;
    std::size_t first_operand;
  };
  std::vector<Open> open{{&root, 0}};
  std::vector<Scalar> values;
  Map<const Code*, Scalar> known;  // In case they are shared.
  while (!open.empty()) {
    const auto [expr, first] = open.back();
    const std::span<const Scalar> operands = std::span(values).subspan(first);
    const bool is_select = expr->is == Code::Is::select;
    const std::size_t next = is_select && !operands.empty() ? (operands[0].integer != 0 ? 1 : 2) : operands.size();
    if (operands.size() < (is_select ? 2 : expr->parts.size())) {
      const Code& operand = expr->part(next);
      const std::optional<Scalar> value = operand.is_large ? known.get(&operand) : evaluator.evaluate(operand);
      value ? values.push_back(*value) : open.push_back({&operand, values.size()});
      continue;
    }
    const Scalar value =
        is_select ? converted(operands[1], expr->part(next).type, expr->type) : combine(*expr, operands, evaluator);
    if (!expr->has_effects) known.set(expr, value);
    values.resize(first);
    values.push_back(value);
    open.pop_back();
  }
  return values[0];
}

template <std::size_t count>
Scalar compute_any(const Code& expr, const Evaluator& evaluator) {
  return evaluator.with_values<count>(expr, expr.parts.size(),
                                      [&](auto values) { return combine(expr, values, evaluator); });
}

template <std::size_t rank>
Scalar compute_load(const Code& expr, const Evaluator& evaluator) {
  return evaluator.with_values<rank>(expr, expr.parts.size(), [&](auto indices) { return load(expr, indices); });
}

template <BinaryOp op, DType type>
Scalar compute_binary(const Code& expr, const Evaluator& evaluator) {
  const Scalar lhs = evaluator.evaluate(expr.part(0));
  return apply(op, type, lhs, evaluator.evaluate(expr.part(1)));
}

Scalar compute_select(const Code& expr, const Evaluator& evaluator) {
  const Code& side = expr.part(evaluator.evaluate(expr.part(0)).integer != 0 ? 1 : 2);
  return converted(evaluator.evaluate(side), side.type, expr.type);
}

template <DType type>
decltype(Code::compute) computation_of(BinaryOp op) {
  if (op == BinaryOp::add) return compute_binary<BinaryOp::add, type>;
  if (op == BinaryOp::sub) return compute_binary<BinaryOp::sub, type>;
  return op == BinaryOp::mul ? compute_binary<BinaryOp::mul, type> : compute_any<2>;
}

}  // namespace

void fail_unbound(const Slot& slot) { throw Error(fmt::format("{} has no value", quote(slot.name))); }

void fail_element(const Slot& buffer, std::span<const Scalar> indices) {
  const TensorType& type = buffer.region.type;
  if (indices.size() != type.shape.size())
    throw Error(fmt::format("{} has rank {}", quote(buffer.name), type.shape.size()));
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    if (const std::int64_t index = indices[axis].integer; index < 0 || index >= type.shape[axis]) {
      throw Error(fmt::format("index {} is out of range on axis {} of {}, a {}", index, axis, quote(buffer.name),
                              to_string(type)));
    }
  }
  throw Error(fmt::format("{} is used after it was freed", quote(buffer.name)));
}

decltype(Code::compute) computation_of(const Code& expr) {
  if (expr.is_large) return compute_large;
  if (expr.is == Code::Is::select) return compute_select;
  if (expr.is == Code::Is::binary && expr.type == DType::i64) return computation_of<DType::i64>(expr.binary);
  if (expr.is == Code::Is::binary && expr.type == DType::f32) return computation_of<DType::f32>(expr.binary);
  return with_rank(expr.parts.size(), [&]<std::size_t count>() {
    return expr.is == Code::Is::load ? compute_load<count> : compute_any<count>;
  });
}

}  // namespace congru::loops
