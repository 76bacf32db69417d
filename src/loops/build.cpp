#include <congru/loops/build.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/walk.hpp>

namespace congru::loops {
namespace {

Tensor tensor_of(DType dtype, const Shape& shape) {
  return {Array<Ref<Expr>>(shape | std::views::transform(&Operand::expr)), dtype};
}

}  // namespace

Operand::Operand(const Indexed& element) : expr(make<Load>(element.buffer, element.indices)) {}

Indexed Indexed::operator[](const Operand& index) const {
  Indexed longer = *this;
  longer.indices.push_back(index.expr);
  return longer;
}

Ref<Param> param(String name, DType type) { return make<Param>(std::move(name), type); }

Indexed buffer_param(String name, Access access, DType dtype, const Shape& shape, Memory memory) {
  return {make<BufferParam>(std::move(name), tensor_of(dtype, shape), access, memory), {}};
}

Indexed input(String name, DType dtype, const Shape& shape) {
  return buffer_param(std::move(name), Access::input, dtype, shape);
}

Indexed output(String name, DType dtype, const Shape& shape) {
  return buffer_param(std::move(name), Access::output, dtype, shape);
}

Ref<Expr> select(const Operand& condition, const Operand& then, const Operand& otherwise) {
  return make<IfExpr>(condition.expr, then.expr, otherwise.expr);
}

Ref<Expr> convert(DType type, const Operand& operand) { return make<Cast>(operand.expr, type); }

Ref<Stmt> store(const Indexed& element, const Operand& value) {
  return make<Store>(element.buffer, element.indices, value.expr);
}

Ref<Stmt> reduce(const Indexed& element, ReduceOp op, const Operand& value) {
  return make<ReduceTo>(element.buffer, element.indices, op, value.expr);
}

Ref<Stmt> block(Array<Ref<Stmt>> stmts) { return stmts.size() == 1 ? stmts[0] : make<StmtSeq>(std::move(stmts)); }

Ref<Stmt> when(const Operand& condition, Ref<Stmt> then, Ref<Stmt> otherwise) {
  return make<If>(condition.expr, std::move(then), std::move(otherwise));
}

Ref<Stmt> loop(String name, const Operand& begin, const Operand& end, const Operand& step,
               FunctionRef<Ref<Stmt>(Ref<Expr>)> body) {
  const Ref<Var> iterator = make<Var>(std::move(name));
  return make<For>(iterator, begin.expr, end.expr, step.expr, body(iterator));
}

Ref<Stmt> loop(String name, const Operand& end, FunctionRef<Ref<Stmt>(Ref<Expr>)> body) {
  return loop(std::move(name), 0, end, 1, body);
}

Ref<Stmt> local(String name, DType dtype, const Shape& shape, FunctionRef<Ref<Stmt>(Indexed)> body) {
  const Ref<LocalBuffer> buffer = make<LocalBuffer>(std::move(name), tensor_of(dtype, shape));
  return make<VarDef>(buffer, body({buffer, {}}));
}

Ref<Kernel> kernel(String name, Ref<Stmt> body) {
  StructuralSet<Ref<>> parameters;
  walk_after(
      body, [&](const Param& scalar) { parameters.insert(ref_to(scalar)); },
      [&](const BufferParam& buffer) { parameters.insert(ref_to(buffer)); });
  return make<Kernel>(std::move(name), Array<Ref<>>(parameters), std::move(body));
}

}  // namespace congru::loops
