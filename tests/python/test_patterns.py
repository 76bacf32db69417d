"""Values and `&` in patterns."""

import random

import congru
import pytest
from calc import Add, Call, Expr, Let, Neg, Num, Sub, Var, random_term
from congru import Hole, Rest, Rules, anything, match, pattern
from test_nodes import VALUES, Everything, Range, declared


@pytest.mark.parametrize("name", VALUES)
def test_a_value_matches_the_nodes_that_were_made_with_it(name):
    shape, node = pattern(Everything, **{name: VALUES[name]}), Everything(**{name: VALUES[name]})
    assert match(shape, node) and not match(shape, Everything())


ANYTHING = [None, 0, False, 0.0, -0.0, 1.5, "", "add", Num(1), [], [1, 2], [1.0, 2.0], [1, "a"], {"a": [1]}, {"a": [2]}]


@pytest.mark.parametrize(
    ("name", "values"), [("anything", ANYTHING), ("limit", [None, 0, 1]), ("either", [0, "0", Num(0), Num(1)])]
)
def test_a_value_in_a_union_matches_only_itself(name, values):
    nodes = [Everything(**{name: value}) for value in values]
    for value, own in zip(values, nodes, strict=True):
        shape = pattern(Everything, **{name: value})
        assert [node for node in nodes if match(shape, node)] == [own]
        assert Rules().add("r", pattern(Var), shape).apply(Var("x")) == own


def test_holes_and_values_mix_at_any_depth():
    node, _ = declared("mixed", "it: list[tuple[int | None, dict[str, int]]] | str")
    number = Hole(int)
    shape = pattern(node, [(number, {"a": 1}), (None, anything)])
    assert match(shape, node([(3, {"a": 1}), (None, {})]))[number] == 3
    assert not match(shape, node([(3, {"a": 2}), (None, {})])) and not match(shape, node([(3, {"a": 1}), (0, {})]))


def test_a_struct_matches_an_equal_one():
    assert match(pattern(Everything, span=Range(1, note="a")), Everything(span=Range(1, note="b")))


def test_a_field_is_given_once():
    with pytest.raises(TypeError, match="'op' twice"):
        pattern(Call, "a", op="b")


def random_shape(rng, depth=2):
    """Each hole is new, so two such patterns do not constrain each other."""
    if depth == 0 or rng.random() < 0.4:
        return rng.choice([anything, Hole(Expr), Hole(Var), pattern(Num), pattern(Num, rng.randrange(3))])
    a, b = (random_shape(rng, depth - 1) for _ in range(2))
    return rng.choice([pattern(Neg, a), pattern(Add, a, b), pattern(Sub, a, b), pattern(Let, a, body=b)])


def test_and_matches_what_every_side_does_in_any_order():
    rng, variables, matched = random.Random(0), [Var("x"), Var("y")], 0
    for _ in range(3000):
        term, whole = random_term(rng, variables, 2), Hole(Expr)
        sides = [random_shape(rng), random_shape(rng), whole]
        expected = all(match(side, term) for side in sides)
        a, b, c = rng.sample(sides, 3)
        shape = rng.choice([(a & b) & c, a & (b & c)])
        found = match(shape, term)
        assert bool(found) == expected and (not found or found[whole] is term)
        rules = Rules().add("r", pattern(Call, args=[shape]), Num(9))
        assert (rules.apply(Call("f", [term])) == Num(9)) == expected
        matched += expected
    assert 100 < matched < 2900


def test_and_on_plain_fields():
    args, first, limit = Hole(tuple[Expr, ...]), Hole(Expr), Hole(int | None)
    shape = pattern(Call, args=args & args)
    assert match(shape, Call("f", [Num(1)]))[args] == (Num(1),)
    both = pattern(Call, args=[first, Rest()]) & pattern(Call, "f", [Rest(), Num(2)])
    assert match(both, Call("f", [Num(1), Num(2)]))[first] == Num(1) and not match(both, Call("f", [Num(1)]))
    number = Hole(int)
    for shape in (pattern(Everything, limit=limit & number), pattern(Everything, limit=number & limit)):
        found = match(shape, Everything(limit=3))
        assert found[limit] == found[number] == 3 and not match(shape, Everything())
    with pytest.raises(congru.Error, match="Rest"):
        pattern(Call, args=[Rest() & first])
