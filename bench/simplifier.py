"""One simplifier of index expressions, in congru and in tinygrad. Each node knows its type and its range."""

import operator
import random
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import congru
from congru import Hole, Match, pattern
from tinygrad.dtype import dtypes
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UOp, UPat, graph_rewrite

Tree = Any
"""A number, a variable's name, or a tuple of an operator's name and its operands."""
Facts = dict[str, Any]

EXTENTS = {"i": 4, "j": 8, "k": 16, "m": 3, "n": 64, "p": 100}


@congru.node("simplifier.Expr", derived=["dtype", "vmin", "vmax"])
class Expr(congru.Node):
    _: KW_ONLY
    dtype: str = ""
    vmin: int = 0
    vmax: int = 0

    def canonicalize(self) -> Facts:
        raise NotImplementedError

    def __add__(self, other: Any) -> Any:
        return Add(self, other)

    def __mul__(self, other: Any) -> Any:
        return Mul(self, other)

    def __floordiv__(self, other: Any) -> Any:
        return Div(self, other)

    def __mod__(self, other: Any) -> Any:
        return Mod(self, other)

    def __lt__(self, other: Any) -> Any:
        return Less(self, other)

    @staticmethod
    def from_number(value: int) -> Any:
        return Const(value)


@congru.node("simplifier.Const")
class Const(Expr):
    value: int

    def canonicalize(self) -> Facts:
        return {"dtype": "int", "vmin": self.value, "vmax": self.value}


@congru.node("simplifier.Truth")
class Truth(Expr):
    value: bool

    def canonicalize(self) -> Facts:
        return {"dtype": "bool", "vmin": self.value, "vmax": self.value}


@congru.variable("simplifier.Index")
class Index(Expr):
    name: str
    extent: int

    def canonicalize(self) -> Facts:
        return {"dtype": "int", "vmin": 0, "vmax": self.extent - 1}


class Binary(Expr):
    a: Expr
    b: Expr


@congru.node("simplifier.Add", commutative=["a", "b"])
class Add(Binary):
    def canonicalize(self) -> Facts:
        a, b = self.a, self.b
        return {"dtype": a.dtype, "vmin": a.vmin + b.vmin, "vmax": a.vmax + b.vmax}


@congru.node("simplifier.Mul", commutative=["a", "b"])
class Mul(Binary):
    def canonicalize(self) -> Facts:
        a, b = self.a, self.b
        corners = a.vmin * b.vmin, a.vmin * b.vmax, a.vmax * b.vmin, a.vmax * b.vmax
        return {"dtype": a.dtype, "vmin": min(corners), "vmax": max(corners)}


@congru.node("simplifier.Div")
class Div(Binary):
    """Here and in `Mod`, the divisor is positive."""

    def canonicalize(self) -> Facts:
        a, b = self.a, self.b
        corners = a.vmin // b.vmin, a.vmin // b.vmax, a.vmax // b.vmin, a.vmax // b.vmax
        return {"dtype": a.dtype, "vmin": min(corners), "vmax": max(corners)}


@congru.node("simplifier.Mod")
class Mod(Binary):
    def canonicalize(self) -> Facts:
        a, divisor = self.a, self.b.vmax
        if self.b.vmin == divisor and a.vmin // divisor == a.vmax // divisor:
            return {"dtype": a.dtype, "vmin": a.vmin % divisor, "vmax": a.vmax % divisor}
        return {"dtype": a.dtype, "vmin": 0, "vmax": divisor - 1}


@congru.node("simplifier.Max", commutative=["a", "b"])
class Max(Binary):
    def canonicalize(self) -> Facts:
        a, b = self.a, self.b
        return {"dtype": a.dtype, "vmin": max(a.vmin, b.vmin), "vmax": max(a.vmax, b.vmax)}


@congru.node("simplifier.Less")
class Less(Binary):
    def canonicalize(self) -> Facts:
        a, b = self.a, self.b
        return {"dtype": "bool", "vmin": a.vmax < b.vmin, "vmax": a.vmin < b.vmax}


@congru.node("simplifier.Where")
class Where(Expr):
    gate: Expr
    a: Expr
    b: Expr

    def canonicalize(self) -> Facts:
        a, b = self.a, self.b
        return {"dtype": a.dtype, "vmin": min(a.vmin, b.vmin), "vmax": max(a.vmax, b.vmax)}


@congru.node("simplifier.Sink")
class Sink(congru.Node):
    values: tuple[Expr, ...]


def our_rules() -> congru.Rules:
    """Whatever computes in tinygrad's rules is a Python function here too, although patterns could do some of it."""
    x, y, c, d, truth = Hole(Expr), Hole(Expr), Hole(int), Hole(int), Hole(bool)
    first, second = pattern(Const, c), pattern(Const, d)

    def decided(m: Match) -> Any:
        less: Any = m.root
        return Truth(bool(less.vmin)) if less.vmin == less.vmax else None

    rules = congru.Rules()
    rules.add("fold +", first + second, lambda m: Const(m[c] + m[d]))
    rules.add("fold *", first * second, lambda m: Const(m[c] * m[d]))
    rules.add("fold //", first // second, lambda m: Const(m[c] // m[d]))
    rules.add("fold %", first % second, lambda m: Const(m[c] % m[d]))
    rules.add("x + 0", x + 0, x)
    rules.add("x * 1", x * 1, x)
    rules.add("x * 0", x * 0, 0)
    rules.add("x // 1", x // 1, x)
    rules.add("x % 1", x % 1, 0)
    rules.add("max of twins", pattern(Max, x, x), x)
    rules.add("x < x", pattern(Less, x, x), Truth(False))
    rules.add("where of twins", pattern(Where, a=x, b=x), x)
    rules.add("known gate", pattern(Where, pattern(Truth, truth), x, y), lambda m: m[x] if m[truth] else m[y])
    rules.add("join +", (x + c) + d, lambda m: m[x] + Const(m[c] + m[d]))
    rules.add("join *", (x * c) * d, lambda m: m[x] * Const(m[c] * m[d]))
    rules.add("join //", (x // c) // d, lambda m: m[x] // Const(m[c] * m[d]))
    rules.add("x + x", x + x, x * 2)
    rules.add("collect", x * c + x * d, lambda m: m[x] * Const(m[c] + m[d]))
    rules.add("distribute", (x + c) * d, lambda m: m[x] * Const(m[d]) + Const(m[c] * m[d]))
    rules.add("recombine", x % c + (x // c) * c, x)
    rules.add("move a term", x + c < second, lambda m: m[x] < Const(m[d] - m[c]))
    rules.add("< by range", pattern(Less), decided)
    rules.add("max by range", pattern(Max, x, y), x, lambda m: m[x].vmin >= m[y].vmax)
    rules.add("% by range", x % c, x, lambda m: m[x].vmin >= 0 and m[x].vmax < m[c])
    rules.add("// by range", x // c, lambda m: Const(q) if (q := m[x].vmin // m[c]) == m[x].vmax // m[c] else None)
    rules.add("drop a multiple", (x * c + y) % d, y % d, lambda m: m[c] % m[d] == 0)
    return rules


def their_rules() -> PatternMatcher:
    """In the same order, and in the style of tinygrad's own `symbolic.py`."""
    x, y, c, d = UPat.var("x"), UPat.var("y"), UPat.cvar("c"), UPat.cvar("d")
    return PatternMatcher(
        [
            (c + d, lambda c, d: UOp.const(c.arg + d.arg)),
            (c * d, lambda c, d: UOp.const(c.arg * d.arg)),
            (c // d, lambda c, d: UOp.const(c.arg // d.arg)),
            (c % d, lambda c, d: UOp.const(c.arg % d.arg)),
            (x + 0, lambda x: x),
            (x * 1, lambda x: x),
            (x * 0, lambda x: UOp.const(0)),
            (x // 1, lambda x: x),
            (x % 1, lambda x: UOp.const(0)),
            (UPat(Ops.MAX, src=(x, x)), lambda x: x),
            (UPat(Ops.CMPLT, src=(x, x)), lambda x: UOp.const(False)),
            (UPat.var().where(x, x), lambda x: x),
            (c.where(x, y), lambda c, x, y: x if c.arg else y),
            ((x + c) + d, lambda x, c, d: x + (c.arg + d.arg)),
            ((x * c) * d, lambda x, c, d: x * (c.arg * d.arg)),
            ((x // c) // d, lambda x, c, d: x // (c.arg * d.arg)),
            (x + x, lambda x: x * 2),
            (x * c + x * d, lambda x, c, d: x * (c.arg + d.arg)),
            ((x + c) * d, lambda x, c, d: x * d + c.arg * d.arg),
            (x % c + (x // c) * c, lambda x, c: x),
            (x + c < d, lambda x, c, d: x < d.arg - c.arg),
            (UPat(Ops.CMPLT, name="x"), lambda x: UOp.const(x.vmin) if x.vmin == x.vmax else None),
            (UPat(Ops.MAX, src=[x, y]), lambda x, y: x if x.vmin >= y.vmax else None),
            (x % c, lambda x, c: x if x.vmin >= 0 and x.vmax < c.arg else None),
            (x // c, lambda x, c: UOp.const(q) if (q := x.vmin // c.arg) == x.vmax // c.arg else None),
            ((x * c + y) % d, lambda x, y, c, d: y % d if c.arg % d.arg == 0 else None),
        ]
    )


INDICES = {name: Index(name, extent) for name, extent in EXTENTS.items()}
OPERATORS: dict[str, tuple[Any, Ops, Callable[..., int]]] = {
    "+": (Add, Ops.ADD, operator.add),
    "*": (Mul, Ops.MUL, operator.mul),
    "//": (Div, Ops.FLOORDIV, operator.floordiv),
    "%": (Mod, Ops.FLOORMOD, operator.mod),
    "max": (Max, Ops.MAX, max),
    "<": (Less, Ops.CMPLT, operator.lt),
    "where": (Where, Ops.WHERE, lambda gate, a, b: a if gate else b),
}


def random_tree(chance: random.Random, depth: int) -> Tree:
    if depth == 0:
        return chance.choice(list(EXTENTS)) if chance.random() < 0.8 else chance.randrange(9)
    x, y = random_tree(chance, depth - 1), random_tree(chance, chance.randrange(depth))
    c, d = chance.choice([1, 2, 3, 4, 8, 16]), chance.randrange(5)
    common = [("+", x, y), ("+", ("*", x, c), y), ("+", x, d), ("*", x, d), ("//", x, c), ("%", x, c)]
    rare = [
        ("max", x, y),
        ("where", ("<", x, c), x, y),
        ("where", ("<", x, y), x, y),
        ("+", ("*", x, c), ("*", x, d)),
        ("+", ("%", x, c), ("*", ("//", x, c), c)),
    ]
    return chance.choice(3 * common + rare)


def folded(tree: Tree, leaf: Callable[[Any], Any], apply: Callable[[str, list[Any]], Any]) -> Any:
    if not isinstance(tree, tuple):
        return leaf(tree)
    return apply(tree[0], [folded(part, leaf, apply) for part in tree[1:]])


def our_term(trees: list[Tree]) -> Sink:
    """Equal parts are one node, as they are in tinygrad."""

    def leaf(it: Any) -> Expr:
        return INDICES[it] if it in INDICES else Const(it)

    values = [folded(tree, leaf, lambda name, parts: OPERATORS[name][0](*parts)) for tree in trees]
    return congru.merge_equal(Sink(tuple(values)))


def their_term(trees: list[Tree]) -> Any:
    def leaf(it: Any) -> UOp:
        return UOp.variable(it, 0, EXTENTS[it] - 1, dtypes.weakint) if it in EXTENTS else UOp.const(it)

    return UOp.sink(*(folded(it, leaf, lambda name, parts: UOp(OPERATORS[name][1], src=tuple(parts))) for it in trees))


def our_tree(node: Any) -> Tree:
    if isinstance(node, (Index, Const, Truth)):
        return node.name if isinstance(node, Index) else node.value
    name = next(name for name, (cls, _, _) in OPERATORS.items() if isinstance(node, cls))
    return name, *map(our_tree, congru.children(node))


def their_tree(node: UOp) -> Tree:
    if node.is_variable or node.op is Ops.CONST:
        return node.arg.name if node.is_variable else node.arg
    name = next(name for name, (_, op, _) in OPERATORS.items() if node.op is op)
    return name, *map(their_tree, node.src)


def value_of(tree: Tree, point: dict[str, int]) -> int:
    value: int = folded(tree, lambda it: point.get(it, it), lambda name, parts: OPERATORS[name][2](*parts))
    return value


def sides(count: int = 500) -> tuple[int, Callable[[], object], Callable[[], object]]:
    """How many nodes the input has, and a run of each side."""
    chance = random.Random(1)
    trees = [random_tree(chance, 6) for _ in range(count)]
    ours, theirs, rules, matcher = our_term(trees), their_term(trees), our_rules(), their_rules()

    steps: list[congru.Step] = []
    result = rules.apply(ours, steps)
    their_results = [their_tree(it) for it in graph_rewrite(theirs, matcher).src]
    assert len({step.rule for step in steps}) == len(matcher.patterns) == 26
    assert result == our_term(their_results)
    for tree, *results in zip(trees, map(our_tree, result.values), their_results, strict=True):
        for _ in range(3):
            point = {name: chance.randrange(extent) for name, extent in EXTENTS.items()}
            assert {value_of(it, point) for it in results} == {value_of(tree, point)}

    nodes: list[Expr] = []
    congru.walk(ours, {Expr: nodes.append})
    return len(nodes), lambda: rules.apply(ours), lambda: graph_rewrite(theirs, matcher)
