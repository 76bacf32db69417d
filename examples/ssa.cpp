// A small SSA language. A phi reads values that are defined further down, and blocks stand in any order. One
// `recursive_scope` says so, and comparing, saving and rewriting follow.
#include <congru/passes.hpp>
#include <iostream>

using namespace congru;

// clang-format off
struct Expr : Node {};
struct Reg : Expr { String name;                       CONGRU_VARIABLE("ssa.Reg", ignored(name)); };
struct Label : Node { String name;                     CONGRU_VARIABLE("ssa.Label", ignored(name)); };
struct Const : Expr { int value;                       CONGRU_NODE("ssa.Const", value); };
struct Add : Expr { Ref<Expr> lhs, rhs;                CONGRU_NODE("ssa.Add", commutative(lhs, rhs)); };
struct Less : Expr { Ref<Expr> lhs, rhs;               CONGRU_NODE("ssa.Less", lhs, rhs); };
struct Incoming { Ref<Label> from; Ref<Expr> value;    CONGRU_FIELDS(from, value); };
struct Phi : Expr { Array<Incoming> incoming;          CONGRU_NODE("ssa.Phi", commutative(incoming)); };

struct Exit : Node {};
struct Jump : Exit { Ref<Label> to;                    CONGRU_NODE("ssa.Jump", to); };
struct Branch : Exit { Ref<Expr> test; Ref<Label> yes, no; CONGRU_NODE("ssa.Branch", test, yes, no); };
struct Return : Exit { Ref<Expr> value;                CONGRU_NODE("ssa.Return", value); };

struct Instruction { Ref<Reg> result; Ref<Expr> value; CONGRU_FIELDS(assigned(value), defines(result)); };
struct Block : Node {
  Ref<Label> label;
  Array<Instruction> instructions;
  Ref<Exit> exit;
  CONGRU_NODE("ssa.Block", defines(label), instructions, exit);
};
struct Function : Node {
  Array<Ref<Reg>> params;
  Ref<Label> entry;
  Array<Ref<Block>> blocks;
  CONGRU_NODE("ssa.Function", binds(params, recursive_scope(entry, blocks)));
};
// clang-format on

Ref<Expr> constant(int value) { return make<Const>(value); }

/// Counts up to `n` in steps of `step`. The block that defines the constants comes last, after all of their uses.
Ref<Function> counter(const Ref<Expr>& step_value = nullptr) {
  const auto n = make<Reg>("n"), i = make<Reg>("i"), next = make<Reg>("next");
  const auto one = make<Reg>("one"), two = make<Reg>("two"), step = make<Reg>("step"), same = make<Reg>("same");
  const auto start = make<Label>("start"), loop = make<Label>("loop"), done = make<Label>("done");
  const auto phi = [&](Ref<Expr> first, Ref<Expr> again) {
    return make<Phi>(Array<Incoming>{{start, std::move(first)}, {loop, std::move(again)}});
  };
  const Array<Instruction> body{{i, phi(constant(0), next)},
                                {same, phi(two, constant(2))},
                                {step, step_value ? step_value : make<Add>(same, one)},
                                {next, make<Add>(i, step)}};
  const Array<Instruction> constants{{one, constant(1)}, {two, make<Add>(one, one)}};
  return make<Function>(Array{n}, start,
                        Array{make<Block>(done, Array<Instruction>(), make<Return>(next)),
                              make<Block>(loop, body, make<Branch>(make<Less>(next, n), loop, done)),
                              make<Block>(start, constants, make<Jump>(loop))});
}

Ref<Function> propagate_constants(const Ref<Function>& function) {
  const Hole<int> a, b;
  const Pattern known_a = through(pattern<Const>(a));
  const Pattern known_b = through(pattern<Const>(b));
  Rules rules;
  rules.add("fold", pattern<Add>(known_a, known_b), [=](const Match& m) { return constant(m[a] + m[b]); });
  rules.add("same either way", pattern<Phi>(elements(elements(anything, known_a), elements(anything, known_a))),
            pattern<Const>(a));
  return rules.apply(function);
}

int main() {
  std::cout << std::boolalpha;
  const Ref<Function> function = counter();
  std::cout << "free variables: " << free_variables(function).size() << '\n';
  std::cout << "equal to a copy: " << structural_equal(function, counter()) << '\n';
  std::cout << "equal to one with another step: " << structural_equal(function, counter(constant(3))) << '\n';
  std::cout << "the same once loaded: " << (fingerprint(load<Function>(save(function))) == fingerprint(function))
            << '\n';
  for (const Difference& difference : diff(function, propagate_constants(function)))
    std::cout << difference.path << " is now " << difference.right << '\n';
}

// Prints:
// free variables: 0
// equal to a copy: true
// equal to one with another step: false
// the same once loaded: true
// blocks[1].instructions[1].value is now ssa.Const(value=2)
// blocks[1].instructions[2].value is now ssa.Const(value=3)
// blocks[2].instructions[1].value is now ssa.Const(value=2)
