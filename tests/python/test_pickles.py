"""Terms in one pickle share what they shared."""

import pickle
import random
import subprocess
import sys

import congru
import pytest
from calc import Neg, Num
from stored import Call, Cell, Expr, Let, Var


@congru.node("pickles.Noted", ignored=["note"])
class Noted(Expr):
    note: Expr
    table: dict[Expr, int]


def test_a_shape_variable_stays_one():
    n = Var("n")
    a, b, m = pickle.loads(pickle.dumps(Call("f", [Var("a", n), Var("b", n), n]))).args
    assert a.size is b.size is m is not n
    a, b = pickle.loads(pickle.dumps([Var("a", n), Var("b", n)]))
    assert a.size is b.size


def places(terms):
    """For each place of a variable or a distinct node, the first place that has the same one."""
    first, found, pending = {}, [], list(terms)
    while pending:
        node = pending.pop()
        if isinstance(node, (Var, Cell)):
            found.append(first.setdefault(id(node), (len(found), node))[0])
        pending += congru.children(node)
    return found


@pytest.mark.parametrize("seed", range(5))
def test_random_terms_share_what_they_shared(seed):
    rng = random.Random(seed)
    for _ in range(40):
        pool = [Var("n"), Cell()]
        for _ in range(8):
            a, b = rng.choice(pool), rng.choice(pool)
            variable = rng.choice([node for node in pool if isinstance(node, Var)])
            made = [Var("v", a), Cell(a), Call("f", [a, b]), Call({"k": [a]}), Let(a, variable, b), Noted(a, {b: 1})]
            pool.append(rng.choice(made))
        terms = rng.sample(pool, 4)
        assert places(pickle.loads(pickle.dumps(terms, rng.randrange(6)))) == places(terms)


def test_two_pickles_share_nothing():
    saved = pickle.dumps(Var("x"))
    assert pickle.loads(saved) is not pickle.loads(saved)


def test_variables_may_nest_at_any_depth():
    inner = outer = Var("n")
    for _ in range(20_000):
        outer = Var("v", Cell(outer))
    first, chain = pickle.loads(pickle.dumps([inner, outer]))
    while chain.size is not None:
        chain = chain.size.content
    assert chain is first


def test_a_pickle_opens_in_another_process():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(Neg(Num(1))), capture_output=True)
    assert done.stdout.decode() == f"{Neg(Num(1))}\n", done.stderr
