#include "loops/evaluator.hpp"

#include <fmt/format.h>

#include <congru/structure/walk.hpp>

namespace congru::loops {
namespace {

/// Larger expressions are remembered within one evaluation, in case they are shared.
constexpr std::uint32_t largest_recomputed = 32;

template <class Table, class Key>
const auto& bound(const Table& table, const Key& key, std::string_view name) {
  const auto* value = table.lookup(key);
  if (!value) throw Error(fmt::format("{} has no value", quote(name)));
  return *value;
}

DType type_of_value(const Expr& expr) {
  const std::optional<DType> type = facts_of(expr).type;
  if (!type) throw Error("a wildcard cannot be evaluated");
  return *type;
}

}  // namespace

Scalar Evaluator::evaluate(const Ref<Expr>& root) {
  struct Open {
    const Expr* expr;
    std::size_t entered = 0;
  };
  std::vector<Open> open;
  Map<const Node*, Scalar> known;
  Scalar latest;
  std::vector<bool> conditions;  // Of the selects that are open.
  const auto is_remembered = [&](const Expr& expr) {
    return facts_of(expr).size > largest_recomputed && !facts_of(expr).has_effects;
  };

  const auto enter = [&](const Node& node) -> std::optional<Scalar> {
    if (!open.empty() && as<IfExpr>(*open.back().expr)) {
      const std::size_t side = open.back().entered++;
      if (side == 1) conditions.push_back(std::get<bool>(latest));
      if (side != 0 && conditions.back() != (side == 1)) return Scalar();
    }
    const auto* expr = as<Expr>(node);
    if (!expr) return Scalar();
    if (const Scalar* value = is_remembered(*expr) ? known.lookup(expr) : nullptr) return latest = *value;
    open.push_back({expr});
    return std::nullopt;
  };
  return fold_tree<Scalar>(*root, enter, [&](const Node& /*node*/, std::span<Scalar> operands) {
    const Expr& expr = *open.back().expr;
    open.pop_back();
    if (as<IfExpr>(expr)) conditions.pop_back();
    latest = compute(expr, operands);
    if (is_remembered(expr)) known.set(&expr, latest);
    return latest;
  });
}

std::vector<Scalar> Evaluator::evaluate(const Array<Ref<Expr>>& list) {
  std::vector<Scalar> values;
  for (const Ref<Expr>& expr : list) values.push_back(evaluate(expr));
  return values;
}

const Region& Evaluator::region(const Buffer& buffer) const {
  return as<LocalBuffer>(buffer) ? bound(locals, &buffer, buffer.name)
                                 : bound(buffer_parameters, buffer.name, buffer.name);
}

Scalar& Evaluator::element(const Region& region, std::span<const Scalar> indices, std::string_view name) {
  if (indices.size() != region.type.shape.size())
    throw Error(fmt::format("{} has rank {}", quote(name), region.type.shape.size()));
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const std::int64_t index = std::get<std::int64_t>(indices[axis]);
    if (index < 0 || index >= region.type.shape[axis]) {
      throw Error(fmt::format("index {} is out of range on axis {} of {}, a {}", index, axis, quote(name),
                              to_string(region.type)));
    }
    offset = offset * static_cast<std::size_t>(region.type.shape[axis]) + static_cast<std::size_t>(index);
  }
  if (offset >= region.elements->size()) throw Error(fmt::format("{} is used after it was freed", quote(name)));
  return (*region.elements)[offset];
}

Scalar Evaluator::compute(const Expr& expr, std::span<const Scalar> operands) {
  const DType type = type_of_value(expr);
  if (const auto* binary = as<Binary>(expr))
    return apply(binary->op, binary->operand_type().value_or(type), operands[0], operands[1]);
  if (const auto* unary = as<Unary>(expr)) return apply(unary->op, type, operands[0]);
  if (const auto* iterator = as<Var>(expr)) return bound(iterators, iterator, iterator->name);
  if (const auto* scalar = as<Param>(expr))
    return converted(bound(scalar_parameters, scalar->name, scalar->name), type);
  if (const auto* constant = as<IntConst>(expr)) return constant->value;
  if (const auto* constant = as<FloatConst>(expr)) return constant->value;
  if (const auto* constant = as<BoolConst>(expr)) return constant->value;
  if (const auto* load = as<Load>(expr))
    return converted(element(region(*load->buffer), operands.subspan(1), load->buffer->name), type);
  if (const auto* load = as<LoadAtVersion>(expr))
    return converted(element(bound(tapes, load->tape, load->tape), operands, load->tape), type);
  if (const auto* intrinsic = as<Intrinsic>(expr)) return converted(call(*intrinsic, operands), type);
  if (as<IfExpr>(expr)) return converted(operands[std::get<bool>(operands[0]) ? 1 : 2], type);
  return converted(operands[0], type);
}

Scalar Evaluator::call(const Intrinsic& intrinsic, std::span<const Scalar> operands) const {
  if (!intrinsics_) throw Error(fmt::format("the intrinsic {} needs a handler", quote(intrinsic.format)));
  std::vector<Value> arguments;
  for (const Scalar& operand : operands)
    arguments.push_back(std::visit([](auto number) { return Value(number); }, operand));
  const Value result = intrinsics_(intrinsic.format, arguments);
  if (const auto integer = result.get<std::int64_t>()) return *integer;
  return to<double>(result);
}

}  // namespace congru::loops
