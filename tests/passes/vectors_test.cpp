// The example compiler, against an evaluator.
#include "../../examples/vectors/passes.hpp"
#include "support/checks.hpp"
#include "support/scratch.hpp"

namespace vectors {
namespace {

struct Tensor {
  friend bool operator==(const Tensor&, const Tensor&) = default;
  [[nodiscard]] std::uint64_t at(std::size_t i) const { return items[is_scalar ? 0 : i]; }

  std::vector<std::uint64_t> items;
  bool is_scalar = false;
};
using Values = Map<const Node*, Tensor>;

/// It also holds each variable to the length that it declares.
struct Evaluator {
  static Tensor apply(const String& name, const Tensor& a, const Tensor& b) {
    Tensor result{name == "sum" ? std::vector<std::uint64_t>{0}
                  : a.is_scalar ? b.items
                                : a.items,
                  name == "sum" || (a.is_scalar && b.is_scalar)};
    if (name == "concat") result.items.insert(result.items.end(), b.items.begin(), b.items.end());
    for (std::size_t i = 0; name == "sum" && i < a.items.size(); ++i) result.items[0] += a.items[i];
    for (std::size_t i = 0; name != "concat" && name != "sum" && i < result.items.size(); ++i) {
      const std::uint64_t x = a.at(i), y = b.at(i);
      const auto larger = [](std::uint64_t p, std::uint64_t q) {
        return static_cast<std::int64_t>(p) < static_cast<std::int64_t>(q) ? q : p;
      };
      const Map<String, std::uint64_t> results{
          {"add", x + y},         {"sub", x - y},         {"mul", x * y}, {"max", larger(x, y)},
          {"abs", larger(x, -x)}, {"relu", larger(x, 0)}, {"neg", -x},    {"zeros", 0}};
      result.items[i] = results.at(name);
    }
    return result;
  }

  Tensor call(const Fn& function, const std::vector<Tensor>& args) {
    Values values;
    for (std::size_t i = 0; i < args.size(); ++i) {
      if (const E length = function.params[i]->length) values.set(length.get(), {{args[i].items.size()}, true});
      values.set(function.params[i].get(), args[i]);
    }
    return run(function.body, values);
  }

  Tensor run(const E& term, Values values) {
    if (const auto* e = term.as<Num>()) return {{static_cast<std::uint64_t>(e->value)}, true};
    if (const auto* e = term.as<Op>()) return apply(e->op, run(e->args[0], values), run(e->args.back(), values));
    if (const auto* e = term.as<If>())
      return run(static_cast<std::int64_t>(run(e->condition, values).at(0)) > 0 ? e->then : e->otherwise, values);
    if (const auto* e = term.as<Call>()) {
      std::vector<Tensor> args;
      for (const E& arg : e->args) args.push_back(run(arg, values));
      const auto index = static_cast<std::size_t>(std::ranges::find(module.names, e->callee.get(), &Ref<Var>::get) -
                                                  module.names.begin());
      return call(e->callee.as<Fn>() ? *e->callee.as<Fn>() : *module.functions[index], args);
    }
    const auto* block = term.as<Block>();
    if (!block) return values.at(term.get());
    for (const Ref<Binding>& binding : block->bindings) {
      const bool splits = binding->results.size() == 2;
      const Tensor value = run(splits ? binding->value.as<Op>()->args[0] : binding->value, values);
      values.set(binding->results[0].get(), splits ? apply("relu", value, value) : value);
      if (splits) values.set(binding->results[1].get(), apply("sub", value, apply("relu", value, value)));
      if (const E length = binding->results[0]->length) {
        EXPECT_EQ(run(length, values).at(0), value.items.size());
        ++lengths_checked;
      }
    }
    return run(block->result, values);
  }

  const Module& module;
  std::size_t lengths_checked = 0;
};

/// Each function takes a vector and a scalar. The last two call each other.
class Modules {
 public:
  explicit Modules(std::uint64_t seed) : random_(seed) {}

  M any() {
    Array<Ref<Fn>> functions;
    for (own_ = 0; own_ < names_.size(); ++own_) {
      const Ref<Var> x = make<Var>("x", make<Var>("n")), k = make<Var>("k");
      vectors_ = {x};
      scalars_ = {k};
      E body = block(own_ < 3 ? 2 : 0);
      if (own_ >= 3) body = make<If>(k, make<Call>(names_[7 - own_], Array<E>{body, op("sub", {k, num(1)})}), x);
      functions.push_back(fn({x, k}, body));
    }
    return make<Module>(names_, functions);
  }

 private:
  E scalar() {
    if (random_.one_in(8))
      return op("sum", {random_.one_in(2) ? op("concat", {random_.pick(vectors_), vector(1)}) : vector(1)});
    return random_.one_in(3) ? random_.pick(scalars_) : num(random_.below(3) - 1);
  }

  E vector(int depth) {
    if (depth == 0) return random_.pick(vectors_);
    const E a = vector(depth - 1);
    const int kind = random_.below(12);
    if (kind < 4) return op(random_.pick(std::array{"neg", "neg", "abs", "relu"}), {a});
    if (kind == 4 && own_ < 3)
      return make<Call>(names_[own_ + 1 + random_.below(4 - own_)], Array<E>{a, num(random_.below(3))});
    if (kind == 5) return make<If>(scalar(), a, vector(depth - 1));
    const E b = random_.one_in(2) ? scalar() : vector(random_.below(depth));
    return op(random_.pick(std::array{"add", "sub", "mul", "max"}), random_.one_in(2) ? Array{a, b} : Array{b, a});
  }

  E block(int depth) {
    const std::pair known(vectors_.size(), scalars_.size());
    Array<Ref<Binding>> bindings;
    for (int count = random_.below(7); count > 0; --count) {
      const int kind = random_.below(8);
      const E value = kind == 0                 ? scalar()
                      : kind == 1               ? op("split", {vector(1)})
                      : kind == 2 && depth != 0 ? block(depth - 1)
                                                : vector(1 + kind % 2);
      Array results{make<Var>("t")};
      if (kind == 1) results.push_back(make<Var>("u"));
      for (const Ref<Var>& result : results) (kind == 0 ? scalars_ : vectors_).emplace_back(result);
      bindings.push_back(make<Binding>(results, value));
    }
    const E result = op("add", {vectors_.back(), vector(2)});
    vectors_.resize(known.first);
    scalars_.resize(known.second);
    return make<Block>(bindings, result);
  }

  test::Random random_;
  Array<Ref<Var>> names_{make<Var>("main"), make<Var>("f"), make<Var>("g"), make<Var>("even"), make<Var>("odd")};
  std::size_t own_ = 0;
  std::vector<E> vectors_, scalars_;
};

TEST(Vectors, OptimisedModulesComputeTheSame) {
  std::size_t lengths = 0, kernels = 0;
  Trace trace;
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    const M module = Modules(seed).any();
    const M optimised = optimise(module);
    const std::vector<Tensor> args{{{3, -2ULL, 0, seed}}, {{seed % 3}, true}};
    Evaluator after{*optimised};
    ASSERT_EQ(after.call(*optimised->functions[0], args), Evaluator{*module}.call(*module->functions[0], args)) << seed;
    lengths += after.lengths_checked;
    walk(optimised, [&](const Fn& function) { kernels += function.is_kernel ? 1U : 0U; });
    ASSERT_TRUE(free_variables(optimised).empty());
    (void)algebra().apply(inline_calls(infer_lengths(module)), &trace);
  }
  EXPECT_TRUE(lengths > 100 && kernels > 100) << lengths << ' ' << kernels;
  const E constant =
      op("max", {op("neg", {op("sub", {num(2), op("mul", {num(3), num(4)})})}), op("add", {num(1), num(2)})});
  EXPECT_TRUE(structural_equal(algebra().apply(constant, &trace), num(10)));
  EXPECT_EQ(trace.counts.size(), algebra().all().size()) << trace.counts;
}

TEST(Vectors, ABindingOfASiblingBlockIsNoCommonSubexpression) {
  const auto p = make<Var>("p"), t = make<Var>("t"), u = make<Var>("u");
  const auto bind = [](const Ref<Var>& result, const E& value) { return make<Binding>(Array{result}, value); };
  const E first = make<Block>(Array{bind(t, op("neg", {p}))}, t);
  const E second = make<Block>(Array{bind(t, op("abs", {p})), bind(u, op("neg", {p}))}, op("sub", {t, u}));
  const M module = make<Module>(Array{make<Var>("main")}, Array{fn({p}, op("add", {first, second}))});
  const M after = eliminate_common_subexpressions(module);
  EXPECT_EQ(Evaluator{*after}.call(*after->functions[0], {{{5}, true}}), (Tensor{{5}, true}));
}

TEST(Vectors, TheCacheKnowsARenamedModule) {
  const test::Scratch folder;
  const std::filesystem::path cache = std::filesystem::path(folder.path("entry")).parent_path();
  const M compiled = compile(Modules(1).any(), cache);
  EXPECT_TRUE(structural_equal(compiled, optimise(Modules(1).any())));
  EXPECT_TRUE(structural_equal(compiled, compile(freshen(Modules(1).any()), cache)));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(cache), {}), 1);
}

}  // namespace
}  // namespace vectors
