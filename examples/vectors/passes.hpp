#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "ir.hpp"

namespace vectors {

using M = Ref<Module>;

/// Null for a scalar. A vector that is computed in place takes the length of an operand.
inline E length_of(const E& term) {
  return reflect::fold<E>(
      *term, [](const Node& node) { return as<Var>(node) ? std::optional(as<Var>(node)->length) : std::nullopt; },
      [](const Node& node, std::span<E> inner) -> E {
        const auto* primitive = as<Op>(node);
        if (as<Call>(node)) return inner[1];
        if (as<If>(node) || as<Block>(node)) return inner.back();
        if (!primitive || primitive->op == "sum") return nullptr;
        if (primitive->op == "concat") return op("add", {inner[0], inner[1]});
        return inner[0] ? inner[0] : inner.back();
      });
}

inline M infer_lengths(const M& module) {
  return mutate(module, [](const Binding& binding, Cursor& cursor) {
    const auto typed = [&](const Ref<Var>& old) {
      const Ref<Var> result = make<Var>(old->name, length_of(binding.value));
      cursor.map(old, result);
      return result;
    };
    return make<Binding>(transform(binding.results, typed), binding.value);
  });
}

/// Inlines the functions that call no other, until only recursive ones are called.
inline M inline_calls(const M& module) {
  Map<E, Ref<Fn>> leaves;
  for (std::size_t i = 0; i < module->names.size(); ++i) {
    if (free_variables(module->functions[i]).empty()) leaves.set(module->names[i], module->functions[i]);
  }
  const M inlined = mutate(module, [&](const Call& call) -> E {
    if (!leaves.contains(call.callee)) return nullptr;
    const Ref<Fn> callee = freshen(leaves.at(call.callee));
    Array<Substitution> arguments;
    for (std::size_t i = 0; i < call.args.size(); ++i) {
      arguments.push_back({callee->params[i], call.args[i]});
      if (callee->params[i]->length) arguments.push_back({callee->params[i]->length, length_of(call.args[i])});
    }
    return substitute(callee->body, arguments);
  });
  return inlined == module ? module : inline_calls(inlined);
}

using P = Infix<Expr, Num>;
inline P is(const char* name, const auto&... args) { return pattern<Op>(name, elements(P(args)...)); }
inline P operator+(const P& a, const P& b) { return is("add", a, b); }
inline P operator-(const P& a, const P& b) { return is("sub", a, b); }
inline P operator*(const P& a, const P& b) { return is("mul", a, b); }
inline P operator-(const P& a) { return is("neg", a); }
/// That value, or a variable that is assigned it.
inline P v(const P& value) { return through(value); }

inline Rules algebra() {
  const Hole<Expr> x, y;
  const Hole<std::int64_t> a, b;
  const auto alike = [=](const Match& m) { return bool(length_of(m[x])) || !length_of(m[y]); };
  Rules rules;
  rules.add("fold add", v(a) + v(b), a + b);
  rules.add("fold sub", v(a) - v(b), a - b);
  rules.add("fold mul", v(a) * v(b), a * b);
  rules.add("fold max", is("max", v(a), v(b)), greatest(a, b));
  rules.add("fold neg", -v(a), -a);
  rules.add("fold if", pattern<If>(v(a), x, y), [=](const Match& m) { return m[a] > 0 ? m[x] : m[y]; });
  rules.add("equal arms", pattern<If>(anything, x, x), x);
  rules.add("identity", either(x + v(0), x - v(0), x * v(1), is("max", x, x), -v(-x)), x);
  rules.add("negate", either(v(0) - x, x * v(-1)), -x);
  rules.add("zeros", either(x * v(0), x - x), is("zeros", x));
  rules.add("cancel", either(x + v(is("zeros", y)), v(x + y) - y), x, alike);
  rules.add("x + -y", x + v(-y), x - y);
  rules.add("x - -y", x - v(-y), x + y);
  rules.add("-x * -y", v(-x) * v(-y), x * y);
  rules.add("-(x - y)", -v(x - y), y - x);
  rules.add("max x 0", is("max", x, v(0)), is("relu", x));
  rules.add("abs", either(is("max", x, v(-x)), is("abs", v(-x))), is("abs", x));
  const Pattern positive = y.as(through(either(is("relu", x), is("abs", x))));
  rules.add("positive", either(is("relu", positive), is("abs", positive)), y);
  rules.add("sum neg", is("sum", v(-x)), -is("sum", x));
  rules.add("sum concat", is("sum", v(is("concat", x, y))), is("sum", x) + is("sum", y));
  return rules;
}

/// Puts a value in place of its variable, if it is a name or a number, or an earlier binding in scope has an equal one.
inline M eliminate_common_subexpressions(const M& module) {
  StructuralMap<E, Array<Ref<Var>>> known;
  // Blocks side by side may bind one variable, each in its own way.
  Map<Ref<Var>, std::pair<E, Array<Ref<Var>>>> latest;
  return mutate(module, [&](const Binding& binding, Cursor& cursor) {
    for (const Ref<Var>& result : binding.results) latest.set(result, {binding.value, binding.results});
    if (binding.value.as<Var>() || binding.value.as<Num>()) return cursor.map(binding.results[0], binding.value);
    const Array<Ref<Var>>* earlier = known.lookup(binding.value);
    const auto still_holds = [&](const Ref<Var>& result) {
      const Node* binder = cursor.binder(*result);
      const auto& [value, results] = latest.at(result);
      return binder && as<Binding>(*binder) && results == *earlier && structural_equal(value, binding.value);
    };
    if (!earlier || *earlier == binding.results || !std::ranges::all_of(*earlier, still_holds))
      return known.set(binding.value, binding.results);
    for (std::size_t i = 0; i < earlier->size(); ++i) cursor.map(binding.results[i], earlier->at(i));
  });
}

/// A rule that would drop a variable which is in use is declined.
inline Rules dead_code() {
  const Hole<Expr> result;
  const Hole<Var> name;
  const Rest<Binding> before, after;
  const Rest<Var> earlier;
  Rules rules;
  rules.add("dead binding", pattern<Block>(elements(before, anything, after), result),
            pattern<Block>(elements(before, after), result));
  rules.add("empty block", pattern<Block>(elements(), result), result);
  return rules.add("dead function", pattern<Module>(elements(anything, earlier, name, Rest<Var>())),
                   [=](const Match& m) {
                     const std::size_t index = 1 + m[earlier].size();
                     const auto erase = [&](Module& copy) {
                       copy.names.erase(index);
                       copy.functions.erase(index);
                     };
                     return m.uses(name) == 0 ? modified(*as<Module>(m.root()), erase) : nullptr;
                   });
}

inline bool is_elementwise(const Node* node) {
  const auto* primitive = node ? as<Op>(*node) : nullptr;
  return primitive && primitive->op != "concat" && primitive->op != "sum" && primitive->op != "split";
}

/// The call of a kernel that computes a tree of element-wise operations.
inline E call_of_kernel(const E& root) {
  std::vector<E> inputs;
  walk(root, [&](const Expr& part) {
    if (is_elementwise(&part) || as<Num>(part)) return Walk::proceed;
    inputs.push_back(ref_to(part));
    return Walk::skip_children;
  });
  if (inputs.empty()) return nullptr;
  std::ranges::stable_partition(inputs, [](const E& input) { return bool(length_of(input)); });
  const E n = make<Var>("n");
  Map<E, Ref<Var>> params;
  for (const E& input : inputs) params.set(input, make<Var>("p", length_of(input) ? n : nullptr));
  const auto param_for = [&](const Expr& part) { return params.get(ref_to(part)).value_or(nullptr); };
  const Ref<Fn> kernel =
      fn(Array<Ref<Var>>(params | std::views::values), mutate(root, on_enter(param_for), on_use(param_for)));
  return make<Call>(modified(*kernel, [](Fn& copy) { copy.is_kernel = true; }), Array<E>(inputs));
}

/// Element-wise values with one use move to their user, and each tree of them becomes a kernel.
inline M fuse(const M& module) {
  const auto move = [](const Var& use, Cursor& at) {
    const E value = at.uses(use) == 1 && is_elementwise(at.parent()) ? at.definition<Expr>(use) : nullptr;
    return is_elementwise(value.get()) ? value : nullptr;
  };
  const auto outline = [](const Op& root, Cursor& at) -> E {
    if (!is_elementwise(&root) || std::ranges::none_of(root.args, is_elementwise, &E::get)) return nullptr;
    at.skip();
    return call_of_kernel(ref_to(root));
  };
  const auto skip_length = [](const Var& /*variable*/, Cursor& at) { at.skip(); };
  return mutate(dead_code().apply(mutate(module, on_use(move))), on_enter(skip_length), on_enter(outline));
}

inline M optimise(const M& module) {
  const M simple = algebra().apply(eliminate_common_subexpressions(inline_calls(infer_lengths(module))));
  return fuse(dead_code().apply(eliminate_common_subexpressions(simple)));
}

/// The key leaves out `is_kernel` while it is false, so entries from before that field was added are still found.
inline M compile(const M& module, const std::filesystem::path& cache) {
  const std::filesystem::path entry = cache / fingerprint(module).hex();
  if (!exists(entry)) std::ofstream(entry, std::ios::binary) << save(optimise(module));
  std::ifstream file(entry, std::ios::binary);
  return load<Module>(std::string(std::istreambuf_iterator<char>(file), {}));
}

}  // namespace vectors
