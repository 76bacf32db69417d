"""Passes that move terms past binders keep the value of random programs. CONGRU_PROGRAMS sets how many there are."""

import os
import random

import pytest
from congru import Hole, Rest, Rules, freshen, mutate, pattern, rewrite, substitute, through
from scoped import Assign, Block, Expr, Let, Lets, Loop, Num, Op, Programs, Var, evaluate, free_in, op

PROGRAMS = int(os.environ.get("CONGRU_PROGRAMS", "60"))


def inline_at_uses(term):
    drop = {Let: lambda let, at: let.body, Lets: lambda lets, at: lets.body, Block: lambda block, at: block.result}
    return mutate(term, drop, use={Var: lambda variable, at: at.definition(variable)})


def inline_single_uses(term):
    def use(variable, at):
        return at.definition(variable) if at.uses(variable) == 1 else None

    return mutate(term, {Let: lambda let, at: let.body if at.uses(let.var) == 0 else None}, use={Var: use})


def inline_by_mapping(term):
    def enter_lets(lets, at):
        for variable, value in zip(lets.vars, lets.values, strict=True):
            at.map(variable, value)

    enter = {Let: lambda let, at: at.map(let.var, let.value), Lets: enter_lets}
    return mutate(term, {Assign: lambda step, at: at.map(step.var, step.value)}, enter=enter)


def inline_outside_loops(term):
    return mutate(term, use={Var: lambda variable, at: None if at.enclosing(Loop) else at.definition(variable)})


def inline_on_entering(term):
    def enter(node, at):
        return Op(node.name, [(isinstance(arg, Var) and at.definition(arg)) or arg for arg in node.args], node.note)

    return mutate(term, enter={Op: enter})


def inline_by_substitution(term):
    return rewrite(term, {Let: lambda let: substitute(let.body, {let.var: let.value})})


def drop_unread_lets(term):
    return mutate(term, {Let: lambda let, at: let.body if at.uses(let.var) == 0 else None})


def lift_from_operand(term):
    def leave(node, at):
        match node.args:
            case [first, Let(value, var, body)]:
                return Let(value, var, Op(node.name, [first, body]))

    return mutate(term, {Op: leave})


def lift_from_loop(term):
    def leave(loop, at):
        match loop.body:
            case Let(value, var, body) if loop.var not in free_in(value):
                return Let(value, var, Loop(loop.start, loop.var, body))

    return mutate(term, {Loop: leave})


def lets_to_blocks(term):
    enter = {Let: lambda let, at: Block([Assign(let.value, let.var)], let.body)}
    return mutate(term, enter=enter, use={Var: lambda variable, at: at.definition(variable)})


def rename_steps(term):
    def leave(step, at):
        renamed = Var(step.var.name + "'")
        at.map(step.var, renamed)
        return Assign(step.value, renamed)

    return mutate(term, {Assign: leave})


a, b, c = (Hole(Expr) for _ in range(3))
x, y, number = Hole(Var), Hole(Var), Hole(int)
before, inner, after = (Rest(Assign) for _ in range(3))
ANYWHERE = {
    "dead let": (pattern(Let, body=a), a),
    "dead step": (pattern(Block, [before, pattern(Assign), after], a), pattern(Block, [before, after], a)),
    "constant": (x & through(pattern(Num, number)), pattern(Num, number)),
    "inline": (pattern(Let, a, x, b), lambda m: substitute(m[b], {m[x]: m[a]})),
    "copy": (pattern(Let, a, x, x), a),
    "look through": (
        pattern(Op, "f", [through(pattern(Op, "f", [a, b])), c]),
        pattern(Op, "g", [pattern(Op, "g", [a, b]), c]),
    ),
    "wrap": (pattern(Op, "f", [a, b]), lambda m: op("id", op("g", m[a], m[b]))),
    "flatten": (
        pattern(Block, [before, pattern(Assign, pattern(Block, [inner], a), x), after], b),
        pattern(Block, [before, inner, pattern(Assign, a, x), after], b),
    ),
    "split": (pattern(Lets, [a, b], [x, y], c), pattern(Let, a, x, pattern(Let, b, y, c))),
}
OUTWARDS = {
    "out of operand": (pattern(Op, "f", [a, pattern(Let, b, x, c)]), pattern(Let, b, x, pattern(Op, "f", [a, c]))),
    "out of value": (pattern(Let, pattern(Let, a, x, b), y, c), pattern(Let, a, x, pattern(Let, b, y, c))),
    "out of loop": (pattern(Loop, a, y, pattern(Let, b, x, c)), pattern(Let, b, x, pattern(Loop, a, y, c))),
    "out of step": (
        pattern(Block, [before, pattern(Assign, pattern(Let, a, x, b), y), after], c),
        pattern(Block, [before, pattern(Assign, a, x), pattern(Assign, b, y), after], c),
    ),
}
INWARDS = {
    "into operand": (pattern(Let, a, x, pattern(Op, "f", [b, c])), pattern(Op, "f", [b, pattern(Let, a, x, c)])),
    "into loop": (pattern(Let, a, x, pattern(Loop, b, y, c)), pattern(Loop, b, y, pattern(Let, a, x, c))),
}
RULES = ANYWHERE | OUTWARDS | INWARDS


def applying(names):
    rules = Rules()
    for name in names:
        rules.add(name, *RULES[name])
    return rules.apply


FUNCTIONS = [
    *(inline_at_uses, inline_single_uses, inline_by_mapping, inline_outside_loops, inline_on_entering),
    *(
        inline_by_substitution,
        drop_unread_lets,
        lift_from_operand,
        lift_from_loop,
        lets_to_blocks,
        rename_steps,
        freshen,
    ),
]
PASSES = {function.__name__: function for function in FUNCTIONS} | {name: applying([name]) for name in RULES}


def require_same_values(choose_passes, notes):
    changed = 0
    for seed in range(PROGRAMS):
        rng = random.Random(seed)
        programs = Programs(rng, notes)
        term = result = programs.term()
        for run in choose_passes(rng):
            result = run(result)
        assert evaluate(result, programs.values) == evaluate(term, programs.values), seed
        changed += result is not term
    return changed


@pytest.mark.parametrize("notes", [False, True])
@pytest.mark.parametrize("name", PASSES)
def test_a_pass_keeps_values(name, notes):
    assert require_same_values(lambda rng: [PASSES[name]], notes) > 0


@pytest.mark.parametrize("notes", [False, True])
def test_passes_in_a_row_keep_values(notes):
    assert require_same_values(lambda rng: rng.sample(list(PASSES.values()), 3), notes) > PROGRAMS / 2


@pytest.mark.parametrize("notes", [False, True])
@pytest.mark.parametrize("moves", [OUTWARDS, INWARDS], ids=["outwards", "inwards"])
def test_rules_together_keep_values(moves, notes):
    assert require_same_values(lambda rng: [applying(rng.sample([*ANYWHERE, *moves], 5))], notes) > PROGRAMS / 2
