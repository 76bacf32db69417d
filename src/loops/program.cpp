#include "loops/program.hpp"

#include <congru/structure/walk.hpp>

#include "loops/evaluator.hpp"

namespace congru::loops {

Program::Program(const Kernel& kernel) {
  for (const Ref<>& parameter : kernel.parameters) {
    if (const auto* scalar = parameter.as<Param>()) slot(*scalar).scalar_type = scalar->type;
  }
  const auto add_expression = [&](const Expr& expr) {
    const Facts facts = facts_of(expr);
    Code code = facts.type ? expression(expr) : Code();
    code.type = code.is == Code::Is::scalar ? code.slot->scalar_type : facts.type.value_or(DType::i64);
    code.is_large = facts.size > largest_small;
    code.has_effects = facts.has_effects;
    code.node = &expr;
    const DType type = facts.type.value_or(code.type);
    by_node_.set(&expr, converted(add(std::move(code)), type));
  };
  walk_after(std::pair(kernel.parameters, kernel.body), add_expression, [&](const Stmt& stmt) {
    Code& code = codes_.emplace_back(statement(stmt));
    code.node = &stmt;
    by_node_.set(&stmt, &code);
  });
}

const Code* Program::add(Code code) {
  code.compute = computation_of(code);
  return &codes_.emplace_back(std::move(code));
}

Code Program::constant(Scalar value, DType type) {
  return {.is = Code::Is::scalar, .type = type, .slot = &slots_.emplace_back(Slot{{}, value, type})};
}

const Code* Program::converted(const Code* expr, DType type) {
  if (expr->type == type) return expr;
  if (expr->is == Code::Is::scalar && expr->slot->scalar)
    return add(constant(loops::converted(*expr->slot->scalar, expr->type, type), type));
  return add({.is = Code::Is::cast,
              .type = type,
              .parts = {expr},
              .is_large = expr->is_large,
              .has_effects = expr->has_effects});
}

Slot& Program::slot(Map<String, Slot*>& names, const String& name) {
  if (!names.contains(name)) names.set(name, &slots_.emplace_back(Slot{name}));
  return *names.at(name);
}

Slot& Program::slot(const Node& node) {
  if (const auto* scalar = as<Param>(node)) return slot(scalars_, scalar->name);
  if (const auto* buffer = as<BufferParam>(node)) return slot(buffers_, buffer->name);
  const String& name = as<Var>(node) ? as<Var>(node)->name : as<Buffer>(node)->name;
  if (!locals_.contains(&node)) locals_.set(&node, &slots_.emplace_back(Slot{name}));
  return *locals_.at(&node);
}

template <class... Nodes>
std::vector<const Code*> Program::parts(const Array<Ref<Expr>>& first, const Nodes&... rest) const {
  std::vector<const Code*> result;
  result.reserve(first.size() + sizeof...(rest));
  for (const Ref<Expr>& expr : first) result.push_back(&code(*expr));
  (result.push_back(rest ? &code(*rest) : nullptr), ...);
  return result;
}

Code Program::expression(const Expr& expr) {
  if (const auto* e = as<Binary>(expr)) {
    const DType type = e->operand_type().value_or(DType::i64);
    return {.is = Code::Is::binary,
            .binary = e->op,
            .parts = {converted(&code(*e->lhs), type), converted(&code(*e->rhs), type)}};
  }
  if (const auto* e = as<Unary>(expr)) return {.is = Code::Is::unary, .unary = e->op, .parts = parts({}, e->operand)};
  if (as<Var>(expr) || as<Param>(expr)) return {.is = Code::Is::scalar, .slot = &slot(expr)};
  if (const auto* e = as<IntConst>(expr)) return constant({e->value}, DType::i64);
  if (const auto* e = as<FloatConst>(expr)) return constant(rounded(e->value, DType::f64), DType::f64);
  if (const auto* e = as<BoolConst>(expr)) return constant({e->value}, DType::boolean);
  if (const auto* e = as<Load>(expr))
    return {.is = Code::Is::load, .slot = &slot(*e->buffer), .parts = parts(e->indices)};
  if (const auto* e = as<LoadAtVersion>(expr))
    return {.is = Code::Is::load, .slot = &slot(tapes_, e->tape), .parts = parts(e->indices)};
  if (const auto* e = as<IfExpr>(expr))
    return {.is = Code::Is::select, .parts = parts({}, e->condition, e->then, e->otherwise)};
  if (const auto* e = as<Cast>(expr)) return {.is = Code::Is::cast, .parts = parts({}, e->operand)};
  if (const auto* e = as<Intrinsic>(expr)) return {.is = Code::Is::intrinsic, .parts = parts(e->arguments)};
  return {};
}

Code Program::statement(const Stmt& stmt) {
  if (const auto* s = as<Store>(stmt))
    return {.is = Code::Is::store, .slot = &slot(*s->buffer), .parts = parts(s->indices, s->value)};
  if (const auto* s = as<ReduceTo>(stmt))
    return {.is = Code::Is::reduce,
            .binary = binary_op(s->op),
            .slot = &slot(*s->buffer),
            .parts = parts(s->indices, s->value)};
  if (const auto* s = as<For>(stmt))
    return {.is = Code::Is::loop, .slot = &slot(*s->iterator), .parts = parts({}, s->begin, s->end, s->step, s->body)};
  if (const auto* s = as<VarDef>(stmt)) {
    return {.is = Code::Is::definition,
            .type = s->buffer->tensor.dtype,
            .slot = &slot(*s->buffer),
            .source = s->view_of ? &slot(*s->view_of) : nullptr,
            .parts = parts(s->buffer->tensor.shape, s->body)};
  }
  if (const auto* s = as<If>(stmt))
    return {.is = Code::Is::branch, .parts = parts({}, s->condition, s->then, s->otherwise)};
  if (const auto* s = as<Assert>(stmt)) return {.is = Code::Is::assertion, .parts = parts({}, s->condition, s->body)};
  if (const auto* s = as<Assume>(stmt)) return {.is = Code::Is::sequence, .parts = parts({}, s->body)};
  if (const auto* s = as<MatMul>(stmt)) return {.is = Code::Is::sequence, .parts = parts({}, s->equivalent)};
  if (const auto* s = as<Eval>(stmt)) return {.is = Code::Is::eval, .parts = parts({}, s->expr)};
  if (const auto* s = as<Alloc>(stmt)) return {.is = Code::Is::alloc, .slot = &slot(*s->buffer)};
  if (const auto* s = as<Free>(stmt)) return {.is = Code::Is::free, .slot = &slot(*s->buffer)};
  if (const auto* s = as<MarkVersion>(stmt))
    return {.is = Code::Is::mark_version, .slot = &slot(tapes_, s->tape), .source = &slot(*s->buffer)};
  if (!as<StmtSeq>(stmt)) return {};
  Code sequence{Code::Is::sequence};
  for (const Ref<Stmt>& inner : as<StmtSeq>(stmt)->stmts) sequence.parts.push_back(&code(*inner));
  return sequence;
}

}  // namespace congru::loops
