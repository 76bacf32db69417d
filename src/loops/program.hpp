// A kernel made ready to run: each distinct node once, with its kind, types and names resolved.
#pragma once

#include <congru/loops/stmt.hpp>
#include <deque>

#include "loops/scalar.hpp"

namespace congru::loops {

/// A buffer at run time. Views share their elements, which are empty after `Free`.
struct Region {
  TensorType type;
  std::shared_ptr<std::vector<Scalar>> elements;  ///< Null outside the buffer's scope.
};

/// What an iterator, a parameter, a buffer or a tape stands for at the moment.
struct Slot {
  String name;
  std::optional<Scalar> scalar = {};
  DType scalar_type = DType::i64;  ///< Fixed before the kernel runs.
  Region region = {};
};

class Evaluator;

struct Code {
  enum class Is : std::uint8_t {
    // Expressions. Their parts are their operands. A constant is a `scalar`, and each conversion is a `cast`.
    scalar,
    binary,
    unary,
    cast,
    load,
    select,
    intrinsic,
    unknown,
    // Statements that hold none.
    store,  ///< The indices, and then the value.
    reduce,
    eval,
    alloc,
    free,
    mark_version,
    // The rest. Their statements are their last parts.
    sequence,
    loop,
    definition,  ///< The buffer's shape, and then the body.
    branch,
    assertion,
  };

  [[nodiscard]] const Code& part(std::size_t index) const { return *parts[index]; }

  Is is = Is::unknown;
  Scalar (*compute)(const Code&, const Evaluator&) = nullptr;  ///< Of an expression, with the help of `evaluate`.
  BinaryOp binary{};
  UnaryOp unary{};
  DType type{};
  Slot* slot = nullptr;
  Slot* source = nullptr;  ///< What a view is of, or what a tape records.
  std::vector<const Code*> parts = {};
  bool is_large = false;
  bool has_effects = false;
  const Node* node = nullptr;
};

class Program {
 public:
  explicit Program(const Kernel& kernel);

  [[nodiscard]] const Code& code(const Node& node) const { return *by_node_.at(&node); }
  /// For a `Var`, a `Param` or a buffer.
  Slot& slot(const Node& node);

 private:
  Code expression(const Expr& expr);
  Code statement(const Stmt& stmt);
  const Code* add(Code code);
  Code constant(Scalar value, DType type);
  const Code* converted(const Code* expr, DType type);
  Slot& slot(Map<String, Slot*>& names, const String& name);
  template <class... Nodes>
  std::vector<const Code*> parts(const Array<Ref<Expr>>& first, const Nodes&... rest) const;

  std::deque<Code> codes_;
  std::deque<Slot> slots_;
  Map<const Node*, const Code*> by_node_;
  Map<const Node*, Slot*> locals_;
  Map<String, Slot*> scalars_, buffers_, tapes_;
};

}  // namespace congru::loops
