"""Rules that read like the algebra."""

import operator
import random

import congru
import numpy as np
import pytest
from algebra import Add, Call, Div, Expr, Let, Mul, Num, Sub, Sum, Var
from congru import Hole, Rest, Rules, either, in_order, match, maybe, only_use

x, y, z, c1, c2 = Hole(Expr), Hole(Expr), Hole(Expr), Hole(int), Hole(int)
a, b = Var("a"), Var("b")


def division():
    rules = Rules().add("cancel", (x - y) + y, x).add("zero", x - x, 0)
    return rules.add("divide", (x * c1 + y) // c2, x * (c1 // c2) + y // c2, c1 % c2 == 0)


def test_operators_are_the_irs_own():
    assert division().apply(b + (a - b)) is a and division().apply(a - a) == Num(0)
    assert division().apply((a * Num(8) + b) // Num(4)) == a * Num(2) + b // Num(4)
    for stays in ((a * Num(6) + b) // Num(4), (a * Num(6) + b) // Num(0)):
        assert division().apply(stays) is stays
    assert match(1 - x, Num(1) - a)[x] is a and match(-x, Num(0) - a) and match(a + x, b + a)[x] is b
    assert match(c1 * a, Num(3) * a)[c1] == 3


def test_a_class_needs_only_one_direction_of_a_comparison():
    @congru.node("infix.Ordered")
    class Ordered(Expr):
        def __lt__(self, other):
            return Sub(self, other)

    shape, hole, right = congru.pattern(Ordered), Hole(Ordered), Ordered()
    assert match(shape < hole, Sub(Ordered(), right))[hole] is right


def test_a_class_that_is_given_a_pattern_makes_one():
    assert repr(Add(x, Num(c1))) == "algebra.Add(?0, algebra.Num(?1))"
    shape = Call("conv", [x], {"stride": c1, "pad": 0})
    assert match(shape, Call("conv", [a], {"pad": 0, "group": 1, "stride": 2}))[c1] == 2
    assert not match(shape, Call("conv", [a], {"pad": 1, "stride": 2})) and not match(
        shape, Call("conv", [a], {"pad": 0})
    )
    assert not match(congru.pattern(Call, attributes={"pad": 0}), Call("conv", [], {"pad": 0, "group": 1}))
    with pytest.raises(TypeError, match="must be"):
        Add(a, "b")
    with pytest.raises(congru.Error, match="cannot match"):
        Num(x)


BINARY = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.lshift, operator.rshift]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def test_arithmetic_is_pythons_and_declines_where_that_fails_or_overflows():
    rng = random.Random(0)
    values = [0, 1, -1, 2, -7, 5, 63, 64, 2**31, -(2**63), 2**63 - 1]
    for _ in range(3000):
        p, q, f, g = rng.choice(values), rng.choice(values), rng.choice(BINARY), rng.choice(COMPARISONS)
        k = rng.choice(values)
        try:
            exact = f(p, min(q, 200) if f is operator.lshift else q)
        except (ZeroDivisionError, ValueError):
            exact = None
        term = Sub(Num(p), Num(q))
        fits = exact is not None and -(2**63) <= exact < 2**63
        assert Rules().add("r", Sub(Num(c1), Num(c2)), Num(f(c1, c2))).apply(term) == (Num(exact) if fits else term)
        if fits or exact is None:
            assert bool(match(Sub(Num(c1), Num(c2)), term, g(f(c1, c2), k))) == (fits and g(exact, k))


def test_conditions_combine():
    shape, term = Sub(Num(c1), Num(c2)), Sub(Num(3), Num(0))
    assert match(shape, term, (c2 == 0) | (c1 // c2 > 1)) and not match(shape, term, (c1 > 0) & ~(c2 == 0))
    assert match(shape, term, (congru.least(c1, c2) == 0) & (congru.greatest(c1, 5) == 5) & (c1 / 2 == 1.5))
    assert match(shape, term, (c2 == np.int64(0)) & (c1 < np.float32(3.5)))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: c1 > 0 and c2 > 0, "join conditions"),
        (lambda: 0 < c1 < 4, "join conditions"),
        (lambda: c1 and c2 > 0, "join conditions"),
        (lambda: (x + 0) or (x * 1), "patterns with either"),
        (lambda: (x != y) | (c1 > 5), "take conditions"),
        (lambda: (c1 > 5) & (x != y), "take conditions"),
        (lambda: abs(c1), "have no __abs__"),
        (lambda: x % y, "Expr has no __mod__"),
        (lambda: x < y, "Expr has no __lt__"),
        (lambda: Rules().add("r", x * c1, x, c1 + 1), "no condition"),
        (lambda: Rules().add("r", x * c1, x, c2 > 0), "guard has a hole that its pattern lacks"),
        (lambda: Rules().add("r", x * c1, x, x == y), "not False"),
        (lambda: Rules().add("r", x * (c1 + 1), x), "not in what is matched"),
        (lambda: Rules().add("r", x * c1, x * (c1 / 2)), "cannot match"),
        (lambda: Rules().add("r", either(x + 1, y + 2), x), "may take nothing"),
        (lambda: Rules().add("r", x + 1, either(x, x)), "no one value"),
        (lambda: Rules().add("r", [x + 1, y + 2], [x, y]), "joined by holes"),
        (lambda: Rules().add("r", [x + 1, x + 2], x), "one replacement for each"),
        (lambda: Rules().add("r", [x + 1, x + 2], lambda m: [a]).apply((a + Num(1)) - (a + Num(2))), "one replacement"),
        (lambda: division() + division(), "another rule has that name"),
    ],
)
def test_a_mistake_is_a_short_error(mistake, words):
    with pytest.raises((TypeError, congru.Error), match=words) as error:
        mistake()
    assert len(str(error.value)) < 200


def test_an_optional_operand_is_kept_or_left_out():
    rules = Rules().add(
        "r", Call("conv", [x, maybe(y)], {"pad": maybe(c1)}), Call("fast", [x, maybe(y)], {"edge": maybe(c1)})
    )
    assert rules.apply(Call("conv", [a])) == Call("fast", [a])
    assert rules.apply(Call("conv", [a, b], {"pad": 2})) == Call("fast", [a, b], {"edge": 2})
    assert match(Call("conv", [x, maybe(y)]), Call("conv", [a]))[y] is None


def test_a_replacement_may_have_several_rests_in_a_list_that_commutes():
    inner, outer = Rest(Expr), Rest(Expr)
    assert Rules().add("flatten", Sum([Sum([inner]), outer]), Sum([inner, outer])).apply(
        Sum([a, Sum([b, Sum([a])])])
    ) == Sum([a, a, b])


def test_in_order_lets_a_rule_put_operands_in_order():
    result = Rules().add("constant last", in_order(Add(Num(c1), x & Hole(Var))), x + c1).apply(Num(1) + a)
    assert result.lhs is a


def test_rules_add_up_in_order():
    first, second = Rules().add("first", x * 1, lambda m: a), Rules().add("second", x * 1, b)
    assert (first + second).apply(a * Num(1)) is a and (second + first).apply(a * Num(1)) is b
    assert second.apply(a * Num(1)) is b


def test_explain_names_the_first_part_that_fails():
    rules = division().add("fuse", Call("relu", [only_use(Call("conv", [x], {"pad": 0}))]), Call("fused", [x]))
    assert rules.explain((a - b) + a) == {
        "cancel": 'at .rhs: wanted what the same hole took before, but found algebra.Var(name="a")'
    }
    assert rules.explain((a * Num(6) + b) // Num(4)) == {"divide": "it matches, but its guard does not hold"}
    assert "at .rhs: wanted algebra.Num(?0), but found" in rules.explain(Div(a * Num(6) + b, a))["divide"]
    assert (
        rules.explain(a - a) == {"zero": "it fires"}
        and rules.explain(Mul(a, a)) == rules.explain(Call("exp", [a])) == {}
    )
    padded = Call("relu", [Call("conv", [a], {"pad": 1})])
    assert rules.explain(padded) == {"fuse": 'at .args[0].attributes["pad"]: wanted 0, but found 1'}
    relu = Call("relu", [Call("conv", [a], {"pad": 0})])
    assert rules.explain(relu, within=relu + relu.args[0]) == {"fuse": "at .args[0]: wanted one use, but found 2"}
    assert "out of its scope" in Rules().add("dead", Let(body=x), x).explain(Let(b, a, a))["dead"]
    with pytest.raises(congru.Error, match="in the term"):
        rules.explain(relu, within=a)
