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

inline Rules algebra() {
  const Hole<Expr> x, y;
  const Hole<std::int64_t> a, b;
  const auto is = [](const char* name, const auto&... args) { return pattern<Op>(name, elements(args...)); };
  const auto of = [&](const char* name, const auto&... args) { return through(is(name, args...)); };
  const auto number = [](const Pattern& value) { return through(pattern<Num>(value)); };
  const auto fold = [=](auto f) { return [=](const Match& m) { return num(f(m[a], m[b])); }; };
  const auto alike = [=](const Match& m) { return bool(length_of(m[x])) || !length_of(m[y]); };
  Rules rules;
  rules.add("fold add", is("add", number(a), number(b)), fold(std::plus()));
  rules.add("fold sub", is("sub", number(a), number(b)), fold(std::minus()));
  rules.add("fold mul", is("mul", number(a), number(b)), fold(std::multiplies()));
  rules.add("fold max", is("max", number(a), number(b)), fold(std::ranges::max));
  rules.add("fold neg", is("neg", number(a)), [=](const Match& m) { return num(-m[a]); });
  rules.add("fold if", pattern<If>(number(a), x, y), [=](const Match& m) { return m[a] > 0 ? m[x] : m[y]; });
  rules.add("equal arms", pattern<If>(anything, x, x), x);
  rules.add("x + 0", is("add", x, number(0)), x);
  rules.add("x - 0", is("sub", x, number(0)), x);
  rules.add("0 - x", is("sub", number(0), x), is("neg", x));
  rules.add("x * 1", is("mul", x, number(1)), x);
  rules.add("x * -1", is("mul", x, number(-1)), is("neg", x));
  rules.add("x * 0", is("mul", x, number(0)), is("zeros", x));
  rules.add("x - x", is("sub", x, x), is("zeros", x));
  rules.add("x + zeros", is("add", x, of("zeros", y)), x, alike);
  rules.add("x + -y", is("add", x, of("neg", y)), is("sub", x, y));
  rules.add("x - -y", is("sub", x, of("neg", y)), is("add", x, y));
  rules.add("x + y - y", is("sub", of("add", x, y), y), x, alike);
  rules.add("-x * -y", is("mul", of("neg", x), of("neg", y)), is("mul", x, y));
  rules.add("- -x", is("neg", of("neg", x)), x);
  rules.add("-(x - y)", is("neg", of("sub", x, y)), is("sub", y, x));
  rules.add("max x x", is("max", x, x), x);
  rules.add("max x 0", is("max", x, number(0)), is("relu", x));
  rules.add("max x -x", is("max", x, of("neg", x)), is("abs", x));
  rules.add("relu relu", is("relu", y.as(of("relu", x))), y);
  rules.add("relu abs", is("relu", y.as(of("abs", x))), y);
  rules.add("abs relu", is("abs", y.as(of("relu", x))), y);
  rules.add("abs neg", is("abs", of("neg", x)), is("abs", x));
  rules.add("sum neg", is("sum", of("neg", x)), is("neg", is("sum", x)));
  rules.add("sum concat", is("sum", of("concat", x, y)), is("add", is("sum", x), is("sum", y)));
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

inline M remove_dead_code(M module) {
  for (M before; before != module;) {
    const Uses uses(before = module);
    const auto is_used = [&](const Ref<Var>& variable) { return uses.count(variable) != 0; };
    const auto is_live = [&](const Ref<Binding>& binding) { return std::ranges::any_of(binding->results, is_used); };
    const auto prune = [&](const Block& block) -> E {
      const Array<Ref<Binding>> live(block.bindings | std::views::filter(is_live));
      return live.empty() ? block.result : live == block.bindings ? nullptr : E(make<Block>(live, block.result));
    };
    module = mutate(module, prune, [&](const Module& old) -> M {
      for (std::size_t i = 1; i < old.names.size(); ++i) {
        if (!is_used(old.names[i]))
          return modified(old, [&](Module& copy) { copy.names.erase(i), copy.functions.erase(i); });
      }
      return nullptr;
    });
  }
  return module;
}

/// Element-wise values with one use move to their user, and each tree of them becomes a kernel.
inline M fuse(const M& module) {
  const auto is_elementwise = [](const Node* node) {
    const auto* primitive = node ? as<Op>(*node) : nullptr;
    return primitive && primitive->op != "concat" && primitive->op != "sum" && primitive->op != "split";
  };
  const Uses uses(module);
  const M moved = remove_dead_code(mutate(module, on_use([&](const Var& use, Cursor& cursor) -> E {
                                            const bool is_wanted =
                                                uses.count(use) == 1 && is_elementwise(uses.users(use)[0].get());
                                            const E value = is_wanted ? cursor.definition<Expr>(use) : nullptr;
                                            return is_elementwise(value.get()) ? value : nullptr;
                                          })));
  return mutate(moved, on_enter([](const Var& /*length*/, Cursor& cursor) { cursor.skip(); }),
                on_enter([&](const Op& root, Cursor& cursor) -> E {
                  if (!is_elementwise(&root) || std::ranges::none_of(root.args, is_elementwise, &E::get))
                    return nullptr;
                  std::vector<E> inputs;
                  walk(ref_to(root), [&](const Expr& part) {
                    if (is_elementwise(&part) || as<Num>(part)) return Walk::proceed;
                    inputs.push_back(ref_to(part));
                    return Walk::skip_children;
                  });
                  std::ranges::stable_partition(inputs, [](const E& input) { return bool(length_of(input)); });
                  if (inputs.empty()) return nullptr;
                  const E n = make<Var>("n");
                  Map<E, Ref<Var>> params;
                  for (const E& input : inputs) params.set(input, make<Var>("p", length_of(input) ? n : nullptr));
                  const E body =
                      mutate(E(ref_to(root)),
                             on_enter([&](const Expr& part) { return params.get(ref_to(part)).value_or(nullptr); }),
                             on_use([&](const Var& use) { return params.get(ref_to(use)).value_or(nullptr); }));
                  cursor.skip();
                  const Ref<Fn> kernel = fn(Array<Ref<Var>>(params | std::views::values), body);
                  return make<Call>(modified(*kernel, [](Fn& copy) { copy.is_kernel = true; }), Array<E>(inputs));
                }));
}

inline M optimise(const M& module) {
  const M simple = algebra().apply(eliminate_common_subexpressions(inline_calls(infer_lengths(module))));
  return fuse(remove_dead_code(eliminate_common_subexpressions(simple)));
}

/// The key leaves out `is_kernel` while it is false, so entries from before that field was added are still found.
inline M compile(const M& module, const std::filesystem::path& cache) {
  const std::filesystem::path entry = cache / fingerprint(module).hex();
  if (!exists(entry)) std::ofstream(entry, std::ios::binary) << save(optimise(module));
  std::ifstream file(entry, std::ios::binary);
  return load<Module>(std::string(std::istreambuf_iterator<char>(file), {}));
}

}  // namespace vectors
