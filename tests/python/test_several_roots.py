"""Rules that replace several nodes at once."""

import itertools
import random

import congru
import pytest
from algebra import Add, Call, Expr, Let, Mul, Num, Sub, Var
from congru import Hole, Rules, only_use

x, y, z = Hole(Expr), Hole(Expr), Hole(Expr)
PRIME = 1_000_003


def part(index, pair):
    return Call("part", [pair], {"index": index})


def merging():
    pair = Call("products", [x, y, z])
    return Rules().add("merge", [Call("times", [x, y]), Call("times", [x, z])], [part(0, pair), part(1, pair)])


def times(p, q):
    return Call("times", [p, q])


def evaluate(term, values):
    """A variable out of its scope is a KeyError."""
    known = {}

    def value(it):
        if id(it) not in known:
            known[id(it)] = it, compute(it)  # While the node is held, no other takes its id.
        return known[id(it)][1]

    def compute(it):
        match it:
            case Var():
                return values[it]
            case Num(number):
                return number
            case Add(lhs, rhs):
                return (value(lhs) + value(rhs)) % PRIME
            case Sub(lhs, rhs):
                return (value(lhs) - 3 * value(rhs)) % PRIME
            case Let(assigned, var, body):
                return evaluate(body, values | {var: value(assigned)})
            case Call("times", [p, q]):
                return value(p) * value(q) % PRIME
            case Call("products", [p, q, r]):
                return value(p) * value(q) % PRIME, value(p) * value(r) % PRIME
            case Call("part", [pair], attributes):
                return value(pair)[attributes["index"]]

    return value(term)


def nodes_of(term):
    nodes = []
    congru.walk(term, nodes.append)
    return nodes


def random_graph(rng, free, with_lets):
    def grow(pool, size, depth):
        pool = list(pool)
        for _ in range(size):
            p, q = rng.choice(pool[: rng.choice([2, 4, len(pool)])]), rng.choice(pool)
            if with_lets and depth < 2 and rng.random() < 0.2:
                var = rng.choice([Var("v"), free[0]])
                pool.append(Let(q, var, grow([*pool, var], 5, depth + 1)))
            else:
                pool.append(rng.choice([times(p, q), times(p, q), Add(p, q), Sub(q, rng.choice(pool))]))
        return sum(pool[-5:-1], pool[-1])

    return grow(free, rng.randrange(4, 25), 0)


def check(seed, with_lets):
    rng, free = random.Random(seed), [Var("a"), Var("b"), Var("c")]
    term, values, trace = random_graph(rng, free, with_lets), {it: rng.randrange(PRIME) for it in free}, []
    result = merging().apply(term, trace)
    assert evaluate(result, values) == evaluate(term, values), seed
    if not with_lets:
        left = [it for it in nodes_of(result) if isinstance(it, Call) and it.op == "times"]
        for p, q in itertools.combinations(left, 2):
            depend = any(it is p for it in nodes_of(q)) or any(it is q for it in nodes_of(p))
            assert p.args[0] != q.args[0] or depend, seed
        assert len(left) + 2 * len(trace) <= sum(isinstance(it, Call) for it in nodes_of(term)), seed
    return len(trace)


@pytest.mark.parametrize("with_lets", [False, True])
def test_merging_keeps_the_value_and_leaves_only_what_would_make_a_cycle(with_lets):
    assert sum(check(seed, with_lets) for seed in range(1500)) > 1000


def test_one_root_may_be_inside_another():
    a, b = Var("a"), Var("b")
    total, both = Hole(Expr), Call("add_and_norm", [x, y])
    rules = Rules().add("fuse", [total & (x + y), Call("norm", [total])], [part(0, both), part(1, both)])
    residual = a + b
    result = rules.apply(Mul(residual, Call("norm", [residual])))
    assert result.lhs.args[0] is result.rhs.args[0] and result.rhs == part(1, Call("add_and_norm", [a, b]))


def test_a_callback_sees_the_roots_and_live_uses():
    a, b, c = Var("a"), Var("b"), Var("c")
    rules = Rules().add(
        "swap", [Call("f", [only_use(x) & Hole(Num), y]), Call("g", [y])], lambda m: [m.roots[1], m.roots[1]]
    )
    g = Call("g", [b])
    result = rules.apply(Sub(Call("f", [Num(1), b]), g))
    assert result.lhs is result.rhs is g
    one = Num(1)
    shared = Sub(Call("f", [one, b]), Add(g, one))
    assert rules.apply(shared) is shared
    first = times(a, b)
    assert merging().explain(first, within=times(a, first)) == {"merge": "it matches, but would make a cycle"}
    assert merging().explain(first, within=first + times(a, c)) == {"merge": "it fires"}
    assert "no other nodes" in merging().explain(first, within=first + times(b, c))["merge"]


def test_rules_with_several_roots_that_do_not_end_are_named():
    a = Var("a")
    rules = Rules().add("swap", [Call("f", [x]), Call("g", [x])], [Call("g", [x]), Call("f", [x])])
    with pytest.raises(congru.Error, match='keep firing: "swap"'):
        rules.apply(Sub(Call("f", [a]), Call("g", [a])))


def test_a_long_chain_and_a_wide_fan():
    term = Var("h")
    for i in range(20_000):
        term = times(term, Num(i)) + times(term, Num(-i))
    fan = Call("all", [times(term, Num(i)) for i in range(20_000)])
    trace = []
    merging().apply(fan, trace)
    assert len(trace) == 30_000
