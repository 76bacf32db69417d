// The statements of the loop-level IR, and kernels.
#pragma once

#include <congru/loops/expr.hpp>

namespace congru::loops {

struct Stmt : Node {};

/// How a pass finds a statement again. Every statement has one, and it never counts.
struct Tag {
  String id;
  Array<String> labels;
  CONGRU_FIELDS(id, labels);
};

struct StmtSeq : Stmt {
  Array<Ref<Stmt>> stmts;
  Tag tag;
  CONGRU_NODE("loops.StmtSeq", stmts, ignored(tag));

  void check() const;
};

struct VarDef : Stmt {
  Ref<LocalBuffer> buffer;
  Ref<Stmt> body;
  Ref<Buffer> view_of;  ///< If set, `buffer` is that one's elements in another shape.
  bool pinned = false;
  Tag tag;
  CONGRU_NODE("loops.VarDef", view_of, pinned, binds(buffer, body), ignored(tag));

  void check() const;
};

struct Store : Stmt {
  Ref<Buffer> buffer;
  Array<Ref<Expr>> indices;
  Ref<Expr> value;
  Tag tag;
  CONGRU_NODE("loops.Store", buffer, indices, value, ignored(tag));

  void check() const;
};

enum class ReduceOp : std::uint8_t { add, mul, min, max, logical_and, logical_or };

[[nodiscard]] std::string_view to_string(ReduceOp op);
[[nodiscard]] BinaryOp binary_op(ReduceOp op);

struct ReduceTo : Stmt {
  Ref<Buffer> buffer;
  Array<Ref<Expr>> indices;
  ReduceOp op = ReduceOp::add;
  Ref<Expr> value;
  bool sync = false;
  Tag tag;
  CONGRU_NODE("loops.ReduceTo", buffer, indices, op, value, sync, ignored(tag));

  void check() const;
};

struct Alloc : Stmt {
  Ref<Buffer> buffer;
  Tag tag;
  CONGRU_NODE("loops.Alloc", buffer, ignored(tag));

  void check() const;
};

struct Free : Stmt {
  Ref<Buffer> buffer;
  Tag tag;
  CONGRU_NODE("loops.Free", buffer, ignored(tag));

  void check() const;
};

struct ReductionItem {
  ReduceOp op = ReduceOp::add;
  Ref<Buffer> buffer;
  Array<Ref<Expr>> begins, ends;  ///< Half-open.
  bool sync_flush = false;
  CONGRU_FIELDS(op, buffer, begins, ends, sync_flush);
};

enum class Parallel : std::uint8_t {
  serial,
  openmp,
  cuda_stream,
  cuda_block_x,
  cuda_block_y,
  cuda_block_z,
  cuda_thread_x,
  cuda_thread_y,
  cuda_thread_z,
};

[[nodiscard]] std::string_view to_string(Parallel scope);

struct ForProperty {
  Parallel parallel = Parallel::serial;
  bool unroll = false;
  bool vectorize = false;
  Array<ReductionItem> reductions;
  Array<Ref<Buffer>> no_deps;
  bool prefer_libs = false;
  CONGRU_FIELDS(parallel, unroll, vectorize, reductions, no_deps, prefer_libs);
};

/// Runs from `begin` by `step`, stopping before `end`. The three are evaluated once.
struct For : Stmt {
  Ref<Var> iterator;
  Ref<Expr> begin, end, step;
  Ref<Stmt> body;
  ForProperty property;
  /// The number of iterations, if a pass knows a better expression for it than `trip_count` would build.
  Ref<Expr> length;
  Tag tag;
  CONGRU_NODE("loops.For", begin, end, step, length, property, binds(iterator, body), ignored(tag));

  /// `length`, or else the same in terms of the bounds.
  [[nodiscard]] Ref<Expr> trip_count() const;
  void check() const;
};

struct If : Stmt {
  Ref<Expr> condition;
  Ref<Stmt> then;
  Ref<Stmt> otherwise;  ///< May be null.
  Tag tag;
  CONGRU_NODE("loops.If", condition, then, otherwise, ignored(tag));

  void check() const;
};

/// A statement that runs under a condition which must hold.
struct Guarded : Stmt {
  Ref<Expr> condition;
  Ref<Stmt> body;
  Tag tag;

  void check() const;
};
/// The condition is checked.
struct Assert : Guarded {
  CONGRU_NODE("loops.Assert", condition, body, ignored(tag));
};
/// The condition is a promise to the compiler, and is not evaluated.
struct Assume : Guarded {
  CONGRU_NODE("loops.Assume", condition, body, ignored(tag));
};

struct Eval : Stmt {
  Ref<Expr> expr;
  Tag tag;
  CONGRU_NODE("loops.Eval", expr, ignored(tag));

  void check() const;
};

struct CutlassMicroKernelProperty {
  std::int32_t warps_batch = 1, warps_m = 1, warps_n = 1;
  Ref<Expr> warp_id_batch, warp_id_m, warp_id_n, lane_id;
  CONGRU_FIELDS(warps_batch, warps_m, warps_n, warp_id_batch, warp_id_m, warp_id_n, lane_id);
};

enum class MatMulBackend : std::uint8_t { mkl, cublas, cutlass, cutlass_micro_block, cutlass_micro_thread };

[[nodiscard]] std::string_view to_string(MatMulBackend backend);

/// A library call for `c = alpha * a * b + beta * c`, where `a`, `b` and `c` load the first elements.
/// It means what `equivalent` does. An expression that the backend does not need may be null.
struct MatMul : Stmt {
  MatMulBackend backend = MatMulBackend::mkl;
  Ref<Stmt> equivalent;
  Ref<Expr> a, b, c, alpha, beta, m, k, n, lda, ldb, ldc, stride_a, stride_b, stride_c, batch_size;
  bool a_is_row_major = false, b_is_row_major = false, c_is_row_major = false;
  std::optional<CutlassMicroKernelProperty> micro_kernel;
  Tag tag;
  CONGRU_NODE("loops.MatMul", backend, micro_kernel, a, b, c, alpha, beta, m, k, n, lda, ldb, ldc, stride_a, stride_b,
              stride_c, batch_size, a_is_row_major, b_is_row_major, c_is_row_major, equivalent, ignored(tag));

  void check() const;
};

/// Records a buffer's elements under the name of a tape.
struct MarkVersion : Stmt {
  String tape;
  Ref<Buffer> buffer;
  Tag tag;
  CONGRU_NODE("loops.MarkVersion", tape, buffer, ignored(tag));

  void check() const;
};

/// In a pattern, it matches any statement.
struct Any : Stmt {
  String name;
  Tag tag;
  CONGRU_WILDCARD("loops.Any", ignored(name, tag));

  [[nodiscard]] static bool matches(const Ref<>& node) { return node.as<Stmt>() != nullptr; }
};

[[nodiscard]] const Tag& tag_of(const Stmt& stmt);
[[nodiscard]] Ref<Stmt> with_tag(const Stmt& stmt, Tag tag);

/// A statement with its signature. Different parameters never share memory.
struct Kernel : Node {
  String name;
  Array<Ref<>> parameters;  ///< Each a `Param` or a `BufferParam`, after those that its shape mentions.
  Ref<Stmt> body;
  CONGRU_NODE("loops.Kernel", ignored(name), parameters, body);

  void check() const;
};

}  // namespace congru::loops

// clang-format off
#define CONGRU_DETAIL_LOOPS_STMT_NODES(EACH) \
  EACH(loops::StmtSeq) EACH(loops::VarDef) EACH(loops::Store) EACH(loops::ReduceTo) EACH(loops::Alloc) \
  EACH(loops::Free) EACH(loops::For) EACH(loops::If) EACH(loops::Assert) EACH(loops::Assume) EACH(loops::Eval) \
  EACH(loops::MatMul) EACH(loops::MarkVersion) EACH(loops::Any) EACH(loops::Kernel)
// clang-format on
CONGRU_DETAIL_LOOPS_STMT_NODES(CONGRU_EXTERN_NODE)
