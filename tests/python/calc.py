"""A small language, for the tests."""

from __future__ import annotations

import congru


class Expr(congru.Node): ...


@congru.variable("calc.Var", ignored=["name"])
class Var(Expr):
    name: str


@congru.node("calc.Num")
class Num(Expr):
    value: float


@congru.node("calc.Neg")
class Neg(Expr):
    operand: Expr


@congru.node("calc.Add", commutative=["lhs", "rhs"])
class Add(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("calc.Sub")
class Sub(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("calc.Let", assigned=["value"], binds={"var": ["body"]})
class Let(Expr):
    value: Expr
    var: Var
    body: Expr


@congru.node("calc.Call")
class Call(Expr):
    op: str
    args: tuple[Expr, ...] = ()


@congru.distinct("calc.Cell")
class Cell(Expr):
    size: int = 0


def evaluate(term, values):
    match term:
        case Var():
            return values[term]
        case Num(value):
            return value
        case Neg(operand):
            return -evaluate(operand, values)
        case Add(lhs, rhs):
            return evaluate(lhs, values) + evaluate(rhs, values)
        case Sub(lhs, rhs):
            return evaluate(lhs, values) - evaluate(rhs, values)
        case Let(value, var, body):
            return evaluate(body, values | {var: evaluate(value, values)})


def random_term(random, variables, depth=5):
    """Its lets reuse the given variables, so they hide one another."""
    if depth == 0 or random.random() < 0.15:
        return random.choice([*variables, Num(random.randrange(3))])
    a, b = (random_term(random, variables, depth - 1) for _ in range(2))
    return random.choice([Neg(a), Add(a, b), Sub(a, b), Let(a, random.choice(variables), b)])
