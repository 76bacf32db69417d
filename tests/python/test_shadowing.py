"""Passes on terms that bind one variable in several places, and rules that edit a list."""

import random

import congru
import pytest
from congru import Hole, Rest, Rules, freshen, mutate, pattern
from scoped import Assign, Block, Expr, Let, Lets, Loop, Num, Op, Programs, Var, evaluate, free_in, nodes_of, op

x, y = Var("x"), Var("y")


def test_a_mapping_waits_for_its_own_binder():
    term = Let(Let(Num(10), x, op("f", x)), x, op("g", x))
    result = mutate(term, enter={Let: lambda let, at: at.map(let.var, Num(evaluate(let.value, {})))})
    assert result.value.body == op("f", Num(10))
    assert result.body == op("g", Num(evaluate(term.value, {})))


def test_a_parallel_let_may_swap_its_variables():
    term = Lets([Num(1), Num(2)], [x, y], Lets([y, x], [x, y], op("f", x, y)))
    assert mutate(term, use={Var: lambda v, at: at.definition(v)}).body.body == op("f", Num(2), Num(1))


def test_a_shared_binder_captures_nothing_where_it_shadows():
    shared = Let(Num(1), x, Num(0))
    term = op("g", shared, Let(Num(5), x, op("f", x, shared)))

    def lift(node, at):
        first, let = node.args
        return Let(let.value, let.var, op("f", first, let.body)) if node.name == "f" else None

    assert mutate(term, {Op: lift}).args[1] == Let(Num(5), x, Let(Num(1), y, op("f", x, Num(0))))


def test_a_use_before_its_definition_keeps_its_variable():
    block = Block([Assign(op("phi", y), x), Assign(op("next", x), y)], x)
    first, second = mutate(block, {Op: lambda node, at: op("add", *node.args) if node.name == "next" else None}).steps
    assert first.value.args[0] is second.var


def test_a_value_inside_and_outside_a_binder_stays_one_node():
    shared = op("matmul", x)
    term = Loop(Num(0), x, op("f", shared, Loop(Num(0), y, shared)))
    for result in mutate(term, {Var: lambda v, at: Var(v.name)}), freshen(term):
        assert result.var is not x
        assert result.body.args[0] is result.body.args[1].body


def test_a_shadowing_binder_gets_its_variable_back():
    inner = Let(Num(2), x, x)
    result = mutate(Let(Num(1), x, inner), {Num: lambda node, at: Num(0) if node.value == 1 else None})
    assert result.body is inner


def test_a_shared_binder_is_one_node_again_after_it_has_been_renamed():
    shared = Let(Num(1), y, Num(2))
    result = mutate(Block([Assign(shared, y)], shared), {Num: lambda node, at: Num(node.value + 1)})
    assert result.steps[0].value is result.result


def test_a_mapping_reaches_a_variable_that_one_binder_lists_twice():
    def enter(lets, at):
        for variable, value in zip(lets.vars, lets.values, strict=True):
            at.map(variable, value)

    assert mutate(Lets([x, x], [y, y], y), {Lets: lambda lets, at: lets.body}, enter={Lets: enter}) is x


def test_a_term_that_is_its_own_body_stays_shared():
    term = op("f", x, Num(1))
    for _ in range(40):
        term = Let(term, x, term)
    result = mutate(term, {Num: lambda node, at: Num(2)})
    assert result.value is result.body


def test_a_value_that_is_inlined_under_its_own_variable_stays_shared():
    term = y
    for _ in range(40):
        term = Let(Loop(Num(0), x, op("f", y, y)), y, Loop(Num(0), x, term))
    assert len(nodes_of(mutate(term, use={Var: lambda v, at: at.definition(v)}))) < 10 * 40


before, after, step, result = Rest(Assign), Rest(Assign), Hole(Assign), Hole(Expr)
DEAD = Rules().add("dead", pattern(Block, [before, step, after], result), pattern(Block, [before, after], result))


@congru.distinct("shadowing.Effect")
class Effect(Expr):
    body: Expr


def loops_over(variables):
    return [Loop(Num(0), variable, variable) for variable in variables]


def nest_over(variables):
    term = op("f", *variables)
    for variable in variables:
        term = Loop(Num(0), variable, term)
    return term


SHAPES = {
    "side by side": lambda variables: op("f", *loops_over(variables)),
    "nested": nest_over,
    "distinct": lambda variables: op("f", *map(Effect, loops_over(variables))),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_term_under_each_set_of_its_own_variables_stays_one_node(shape):
    variables = [Var(f"v{i}") for i in range(12)]
    term = SHAPES[shape](variables)
    for variable in variables:
        term = op("g", term, Loop(Num(0), variable, term))
    result = mutate(op("top", term), {Op: lambda node, at: op("new", *node.args) if node.name == "top" else None})
    assert result.name == "new"
    assert result.args[0] is term


@pytest.mark.parametrize("shape", SHAPES)
def test_inlining_under_each_set_of_variables_adds_no_nodes(shape):
    variables = [Var(f"v{i}") for i in range(12)]
    expected, latest = SHAPES[shape](variables), Var("first")
    steps = [Assign(expected, latest)]
    for variable in variables:
        expected = op("g", expected, Loop(Num(0), variable, expected))
        steps.append(Assign(op("g", latest, Loop(Num(0), variable, latest)), latest := Var("next")))
    result = mutate(Block(steps, latest), use={Var: lambda v, at: at.definition(v)}).result
    assert len(nodes_of(result)) == len(nodes_of(expected))
    assert result == expected


def test_a_random_program_beside_a_change_is_given_back():
    def mark(node, at):
        return op("new", *node.args) if node.name == "top" else None

    for seed in range(500):
        term = Programs(random.Random(seed), notes=True).term(6)
        result = mutate(op("top", term), {Op: mark}).args[0]
        assert result == term, seed
        assert len(nodes_of(result)) == len(nodes_of(term)), seed


def test_a_rule_erases_exactly_the_dead_bindings():
    for seed in range(200):
        rng = random.Random(seed)
        variables, steps = [x], []
        for _ in range(rng.randrange(12)):
            steps.append(Assign(Op("f", rng.choices(variables, k=rng.randrange(3))), Var("v")))
            variables.append(steps[-1].var)
        block = Block(steps, Op("f", rng.choices(variables, k=2)))
        needed, live = free_in(block.result), []
        for each in reversed(steps):
            if each.var in needed:
                live.insert(0, each)
                needed |= free_in(each.value)
        trace = []
        assert list(map(id, DEAD.apply(block, trace).steps)) == list(map(id, live)), seed
        assert len(trace) == len(steps) - len(live)


def test_a_long_chain_of_dead_bindings_goes_in_one_sweep():
    last, steps, trace = x, [], []
    for _ in range(5000):
        steps.append(Assign(op("f", last), Var("v")))
        last = steps[-1].var
    assert DEAD.apply(Block(steps, steps[9].var), trace).steps == tuple(steps[:10])
    assert len({id(step.after) for step in trace}) == 1


def test_edits_of_a_list_go_from_the_left():
    front, back = Rest(Expr), Rest(Expr)

    def listing(numbers):
        return pattern(Op, "list", [front, *map(Num, numbers), back])

    for seed in range(300):
        rng = random.Random(seed)
        old = rng.choices(range(2), k=rng.randint(1, 3))
        new = rng.choices(range(2), k=rng.randrange(len(old)))
        numbers = rng.choices(range(2), k=14)
        term = Op("list", [Num(number) for number in numbers])
        while starts := [i for i in range(len(numbers)) if numbers[i : i + len(old)] == old]:
            numbers[starts[0] : starts[0] + len(old)] = new
        edited = Rules().add("edit", listing(old), listing(new)).apply(term)
        assert [number.value for number in edited.args] == numbers, seed


def test_a_guard_in_a_sweep_sees_the_list_as_it_stands():
    front, back, item = Rest(Expr), Rest(Expr), Hole(Expr)
    repeated = pattern(Op, "list", [front, item, back])
    rules = Rules().add("repeat", repeated, pattern(Op, "list", [front, back]), lambda m: m[item] in m[back])
    assert rules.apply(Op("list", [Num(n) for n in (1, 2, 1, 1, 3, 2)])) == Op("list", [Num(n) for n in (1, 3, 2)])


def test_a_pass_that_drops_a_binder_in_use_is_an_error():
    with pytest.raises(congru.Error, match="in use, but not bound"):
        mutate(op("f", Let(Num(1), x, op("g", x))), {Let: lambda let, at: let.body})


def test_a_rule_that_lifts_one_binder_for_ever_is_an_error():
    """Each round brings one more copy of `y` into scope, and none of them may be tried again for the next."""
    value, variable, other = Hole(Expr), Hole(Var), Hole(Expr)
    defined = congru.through(pattern(Let, value, variable, Hole(Expr)))
    lifted = pattern(Let, value, variable, pattern(Op, "f", [other, other]))
    with pytest.raises(congru.Error, match="keep firing"):
        Rules().add("lift", pattern(Op, "f", [defined, other]), lifted).apply(Let(Let(Num(1), y, y), x, op("f", x, x)))
