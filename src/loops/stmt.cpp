#include <fmt/format.h>

#include <congru/loops/build.hpp>

#include "loops/spelling.hpp"
#include "loops/typing.hpp"

namespace congru::loops {
namespace {

void require(const Ref<>& node, std::string_view what) {
  if (!node) throw Error(fmt::format("{} is missing", what));
}

void require_writable(const Ref<Buffer>& buffer, const Array<Ref<Expr>>& indices, const Ref<Expr>& value) {
  require_indices(buffer, indices);
  if (buffer->access == Access::input)
    throw Error(fmt::format("{} is an input, and cannot be written", quote(buffer->name)));
  const DType to = buffer->tensor.dtype;
  const DType from = facts_of(value, "the value").type.value_or(to);
  if (family_of(from) != family_of(to) &&
      !(family_of(from) == DTypeKind::signed_integer && family_of(to) == DTypeKind::floating)) {
    throw Error(
        fmt::format("{} holds {}, but the value is {}; cast it", quote(buffer->name), to_string(to), to_string(from)));
  }
}

/// Each statement keeps its tag as its last field, not in the base, so that `make` can leave it out.
/// `use` receives the statement as the struct that has the tag.
template <class Use>
void with_own_type(const Stmt& stmt, const Use& use) {
  const auto attempt = [&]<class... Stmts>() {
    return ((as<Stmts>(stmt) && (use(static_cast<const Stmts&>(stmt)), true)) || ...);
  };
  if (!attempt.template
       operator()<Store, StmtSeq, VarDef, ReduceTo, For, If, Guarded, Eval, Alloc, Free, MatMul, MarkVersion, Any>()) {
    throw Error(fmt::format("{} is not a statement of the loop IR", type_of(stmt).name));
  }
}

}  // namespace

std::string_view to_string(ReduceOp op) { return word_for(op, reduce_words); }

std::string_view to_string(Parallel scope) { return word_for(scope, parallel_words); }

std::string_view to_string(MatMulBackend backend) { return word_for(backend, backend_words); }

BinaryOp binary_op(ReduceOp op) {
  return static_cast<BinaryOp>(std::ranges::find(binary_spellings, to_string(op), &BinarySpelling::text) -
                               binary_spellings);
}

const Tag& tag_of(const Stmt& stmt) {
  const Tag* tag = nullptr;
  with_own_type(stmt, [&](const auto& own) { tag = &own.tag; });
  return *tag;
}

Ref<Stmt> with_tag(const Stmt& stmt, Tag tag) {
  Ref<Stmt> result;
  with_own_type(stmt,
                [&]<class T>(const T& own) { result = modified(own, [&](T& copy) { copy.tag = std::move(tag); }); });
  return result;
}

void StmtSeq::check() const {
  for (const Ref<Stmt>& stmt : stmts) require(stmt, "a statement of a sequence");
}

void VarDef::check() const {
  require(buffer, "a definition's buffer");
  require(body, "a definition's body");
  if (!view_of) return;
  if (view_of->tensor.dtype != buffer->tensor.dtype) {
    throw Error(fmt::format("the view {} must have the element type of {}", quote(buffer->name), quote(view_of->name)));
  }
  if (view_of->access == Access::input && buffer->access != Access::input) {
    throw Error(fmt::format("the view {} of an input must be an input too", quote(buffer->name)));
  }
}

void Store::check() const { require_writable(buffer, indices, value); }

void ReduceTo::check() const {
  require_writable(buffer, indices, value);
  if ((binary_op(op) >= BinaryOp::logical_and) != (buffer->tensor.dtype == DType::boolean)) {
    throw Error(fmt::format("'{}=' does not apply to {}", to_string(op), to_string(buffer->tensor.dtype)));
  }
}

void Alloc::check() const { require(buffer, "the buffer to allocate"); }

void Free::check() const { require(buffer, "the buffer to free"); }

Ref<Expr> For::trip_count() const { return length ? length : maximum(ceil_div(end - begin, step), 0); }

void For::check() const {
  require(body, "a loop's body");
  for (const Ref<Expr>& bound : {begin, end, step, length ? length : end}) {
    require_kind(bound, DTypeKind::signed_integer, "a loop's bound");
  }
  (void)to_string(property.parallel);
  for (const Ref<Buffer>& buffer : property.no_deps) require(buffer, "a buffer without dependences");
  for (const ReductionItem& item : property.reductions) {
    (void)to_string(item.op);
    require_indices(item.buffer, item.begins);
    require_indices(item.buffer, item.ends);
  }
}

void If::check() const {
  require_kind(condition, DTypeKind::boolean, "a condition");
  require(then, "the branch of an if");
}

void Guarded::check() const {
  require_kind(condition, DTypeKind::boolean, "a condition");
  require(body, "a guarded body");
}

void Eval::check() const { require(expr, "the expression to evaluate"); }

void MatMul::check() const {
  (void)to_string(backend);
  require(equivalent, "a matrix product's equivalent");
  if (!micro_kernel) return;
  for (const Ref<Expr>& id :
       {micro_kernel->warp_id_batch, micro_kernel->warp_id_m, micro_kernel->warp_id_n, micro_kernel->lane_id}) {
    require_kind(id, DTypeKind::signed_integer, "a warp's or lane's id");
  }
}

void MarkVersion::check() const { require(buffer, "the buffer to mark"); }

void Kernel::check() const {
  require(body, "a kernel's body");
  Set<String> names;
  for (const Ref<>& parameter : parameters) {
    const auto* scalar = parameter.as<Param>();
    const auto* buffer = parameter.as<BufferParam>();
    if (!scalar && !buffer) throw Error("a kernel's parameter must be a Param or a BufferParam");
    const String& own = scalar ? scalar->name : buffer->name;
    if (!names.insert(own)) throw Error(fmt::format("two parameters are named {}", quote(own)));
  }
}

}  // namespace congru::loops

CONGRU_DETAIL_LOOPS_STMT_NODES(CONGRU_COMPILE_NODE)
