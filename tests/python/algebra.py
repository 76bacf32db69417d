"""Integer arithmetic with Python's operators, for the tests."""

from __future__ import annotations

import congru


class Expr(congru.Node):
    def __add__(self, other):
        return Add(self, other)

    def __sub__(self, other):
        return Sub(self, other)

    def __mul__(self, other):
        return Mul(self, other)

    def __floordiv__(self, other):
        return Div(self, other)

    def __neg__(self):
        return Sub(Num(0), self)

    @staticmethod
    def from_number(value):
        return Num(value)


@congru.variable("algebra.Var", ignored=["name"])
class Var(Expr):
    name: str


@congru.node("algebra.Num")
class Num(Expr):
    value: int


@congru.node("algebra.Add", commutative=["lhs", "rhs"])
class Add(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("algebra.Mul", commutative=["lhs", "rhs"])
class Mul(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("algebra.Sub")
class Sub(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("algebra.Div")
class Div(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("algebra.Call")
class Call(Expr):
    op: str
    args: tuple[Expr, ...] = ()
    attributes: dict[str, int] = {}  # noqa: RUF012


@congru.node("algebra.Sum", commutative=["args"])
class Sum(Expr):
    args: tuple[Expr, ...]


@congru.node("algebra.Let", assigned=["value"], binds={"var": ["body"]})
class Let(Expr):
    value: Expr
    var: Var
    body: Expr
