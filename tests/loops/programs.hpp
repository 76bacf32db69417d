#pragma once

#include <congru/loops.hpp>

#include "support/checks.hpp"

namespace test {

using namespace congru;
using namespace congru::loops;

/// Programs that repeat themselves, through few buffers, and reuse variables under nested binders.
class Programs {
 public:
  explicit Programs(std::uint64_t seed) : random_(seed) {}

  Ref<Kernel> any() {
    return make<Kernel>("k", Array<Ref<>>{n_, buffers_[0].buffer, buffers_[1].buffer}, statements(3));
  }

 private:
  Ref<Expr> index() {
    const Ref<Expr> base =
        iterators_.empty() || random_.one_in(3) ? Operand(random_.below(2)).expr : random_.pick(iterators_);
    return random_.one_in(3) ? (base + n_) % 4 : base;
  }
  Indexed element() { return random_.pick(buffers_)[index()]; }
  Ref<Expr> condition() { return random_.one_in(2) ? index() < 2 : value(0) > 0.5; }

  Ref<Expr> value(int depth) {
    if (!recent_.empty() && random_.one_in(3)) return random_.pick(recent_);
    if (depth == 0) return random_.one_in(6) ? convert(DType::f32, index()) : element();
    const Ref<Expr> a = value(depth - 1);
    const Ref<Expr> b = value(depth - 1);
    const auto call = [&](bool effects) -> Ref<Expr> {
      return make<Intrinsic>(effects ? "next" : "half", Array<Ref<Expr>>{a}, DType::f32, effects);
    };
    const std::array choices{a + b,
                             b + a,
                             a * b,
                             a - 0.1,
                             a / b,
                             minimum(a, b),
                             tanh(a),
                             convert(DType::f16, a),
                             select(condition(), a, b),
                             call(random_.one_in(3))};
    return recent_.emplace_back(random_.pick(choices));
  }

  Ref<Stmt> statements(int depth) {
    const std::size_t known = recent_.size();
    Array<Ref<Stmt>> stmts;
    for (int count = 1 + random_.below(4); count > 0; --count) stmts.push_back(statement(depth));
    recent_.resize(known);
    return block(stmts);
  }

  Ref<Stmt> statement(int depth) {
    const int kind = random_.below(depth == 0 ? 3 : 7);
    if (kind < 3) {
      const Indexed target = element();
      return kind == 0 ? reduce(target, ReduceOp::add, value(1)) : store(target, value(2));
    }
    if (kind == 3) {
      const Ref<Expr> test = condition();
      const Ref<Stmt> then = statements(depth - 1);
      return when(test, then, random_.one_in(2) ? statements(depth - 1) : nullptr);
    }
    if (kind == 4) {
      const Ref<Buffer> viewed = random_.one_in(2) ? random_.pick(buffers_).buffer : nullptr;
      const Ref<LocalBuffer> buffer = random_.pick(locals_);
      buffers_.push_back({buffer, {}});
      const Ref<Stmt> body = statements(depth - 1);
      buffers_.pop_back();
      return make<VarDef>(buffer, body, viewed);
    }
    const Ref<Expr> end = index() + 1;
    const Ref<Var> iterator = random_.pick(variables_);
    iterators_.push_back(iterator);
    const Ref<Stmt> body = statements(depth - 1);
    iterators_.pop_back();
    return make<For>(iterator, Operand(0).expr, end, Operand(1).expr, body);
  }

  Random random_;
  Ref<Expr> n_ = param("n");
  std::vector<Indexed> buffers_{buffer_param("a", Access::inout, DType::f32, {4}),
                                buffer_param("b", Access::inout, DType::f32, {4})};
  Tensor four_{{Operand(4).expr}, DType::f32};
  std::array<Ref<LocalBuffer>, 2> locals_{make<LocalBuffer>("t0", four_), make<LocalBuffer>("a", four_)};
  std::array<Ref<Var>, 2> variables_{make<Var>("i"), make<Var>("i")};
  std::vector<Ref<Expr>> iterators_;
  std::vector<Ref<Expr>> recent_;
};

}  // namespace test
