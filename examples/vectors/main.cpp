// Compiles a module through a cache in the current folder, and prints it.
#include <iostream>

#include "passes.hpp"

namespace vectors {
namespace {

std::string text_of(const M& module) {
  const Map<Ref<>, String> names = unique_names(module);
  const auto name = [&](const Node& node) {
    return as<Var>(node) ? std::optional(names.at(ref_to(node)).str()) : std::nullopt;
  };
  return reflect::fold<std::string>(*module, name, [](const Node& node, std::span<std::string> parts) {
    const auto joined = [&](std::size_t first, std::size_t last, const char* gap = ", ") {
      std::string text;
      for (std::size_t i = first; i < last; ++i) text += (i == first ? "" : gap) + parts[i];
      return text;
    };
    const std::size_t count = parts.size();
    if (const auto* number = as<Num>(node)) return std::to_string(number->value);
    if (const auto* primitive = as<Op>(node)) return primitive->op.str() + '(' + joined(0, count) + ')';
    if (const auto* function = as<Fn>(node))
      return "fn(" + joined(function->lengths.size(), count - 1) + ") { " + parts.back() + " }";
    if (as<Call>(node)) return parts[0] + '(' + joined(1, count) + ')';
    if (as<If>(node)) return "if " + parts[0] + " then " + parts[1] + " else " + parts[2];
    if (as<Binding>(node)) return joined(1, count) + " = " + parts[0];
    if (as<Block>(node)) return joined(0, count, "; ");
    std::string lines;
    for (std::size_t i = 0; i < count / 2; ++i) lines += parts[i] + " = " + parts[count / 2 + i] + '\n';
    return lines;
  });
}

M sample() {
  const auto var = [](const char* name, const E& length = {}) { return make<Var>(name, length); };
  const auto let = [](const Array<Ref<Var>>& results, const E& value) { return make<Binding>(results, value); };
  const auto call = [](const E& callee, const Array<E>& args) { return make<Call>(callee, args); };
  const Array names{var("main"), var("scale"), var("grow"), var("shrink")};
  const Ref<Var> x = var("x", var("n")), k = var("k"), up = var("up"), down = var("down");
  const Array t{var("a"), var("b"), var("c"), var("unused")};
  const E body = make<Block>(
      Array{let({up, down}, op("split", {x})), let({t[0]}, call(names[1], {up, num(1)})),
            let({t[1]}, op("neg", {down})), let({t[2]}, op("add", {t[1], t[0]})), let({t[3]}, op("sum", {x}))},
      call(names[2], {op("max", {num(0), t[2]}), k}));
  const auto step = [&](const E& next, const char* change) {
    return freshen(fn({x, k}, make<If>(k, call(next, {op(change, {x, k}), op("sub", {k, num(1)})}), x)));
  };
  return make<Module>(
      names, Array{fn({x, k}, body), fn({x, k}, op("mul", {x, k})), step(names[3], "mul"), step(names[2], "sub")});
}

}  // namespace
}  // namespace vectors

int main() { std::cout << vectors::text_of(vectors::compile(vectors::sample(), ".")); }
// Prints:
// main = fn(x, k) { up, down = split(x); grow(fn(p, p_1) { relu(sub(p, p_1)) }(up, down), k) }
// grow = fn(x_1, k_1) { if k_1 then shrink(mul(x_1, k_1), sub(k_1, 1)) else x_1 }
// shrink = fn(x_2, k_2) { if k_2 then grow(sub(x_2, k_2), sub(k_2, 1)) else x_2 }
