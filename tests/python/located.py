"""A small language whose base class declares a carried location first."""

from dataclasses import KW_ONLY
from typing import Any

import congru


@congru.node("located.Expr", carried=["loc"])
class Expr(congru.Node):
    _: KW_ONLY
    loc: tuple[int, ...] = ()


@congru.node("located.Num")
class Num(Expr):
    value: int


@congru.node("located.Add")
class Add(Expr):
    lhs: Expr
    rhs: Expr


@congru.node("located.Call")
class Call(Expr):
    name: str
    args: tuple[Expr, ...]


@congru.node("located.Boxed")
class Boxed(Expr):
    items: Any


def parts(node):
    match node:
        case Add(lhs, rhs):
            return [lhs, rhs]
        case Call(_, items) | Boxed(items):
            return list(items)
    return []


def random_node(rng, pool, loc):
    a, b = rng.choice(pool[-4:]), rng.choice(pool)
    match rng.randrange(5):
        case 0:
            return Num(rng.randrange(2), loc=loc)
        case 1:
            return Call("f", [a, b][: rng.randrange(3)], loc=loc)
        case 2:
            return Boxed([a, b], loc=loc)
    return Add(a, b, loc=loc)


def random_graph(rng, size):
    """Most of its nodes have a location of their own, and many are shared or equal to others."""
    pool = [Num(0)]
    for line in range(size):
        pool.append(random_node(rng, pool, (line,) if rng.randrange(4) else ()))
    return Call("root", pool[-3:], loc=(size,))


def in_order(term):
    """Each distinct node, after its parts."""
    found = {}

    def visit(node):
        if id(node) not in found:
            for part in parts(node):
                visit(part)
            found[id(node)] = node

    visit(term)
    return list(found.values())


def listing(term):
    """All that a term holds: its shape, its sharing and its locations."""
    nodes = in_order(term)
    numbers = {id(node): number for number, node in enumerate(nodes)}
    return [
        (type(node), getattr(node, "value", None), [numbers[id(part)] for part in parts(node)], node.loc)
        for node in nodes
    ]
