"""The Python package beside its peers, on a balanced sum of 50,000 numbers, of which every fourth is zero."""

import dataclasses
import gc
import pickle
import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import congru
import immutables
import tvm_ffi
from commands import Row
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UOp, UPat, graph_rewrite
from tvm_ffi.dataclasses import py_class

LEAVES = 50_000
NODES = 2 * LEAVES - 1


class Expr(congru.Node): ...


@congru.node("bench.Num")
class Num(Expr):
    value: int


@congru.node("bench.Add")
class Add(Expr):
    lhs: Expr
    rhs: Expr


@dataclasses.dataclass(frozen=True, slots=True)
class PlainNum:
    value: int


@dataclasses.dataclass(frozen=True, slots=True)
class PlainAdd:
    lhs: Any
    rhs: Any


@py_class("bench.TvmExpr")
class TvmExpr(tvm_ffi.Object): ...


@py_class("bench.TvmNum")
class TvmNum(TvmExpr):
    value: int


@py_class("bench.TvmAdd")
class TvmAdd(TvmExpr):
    lhs: TvmExpr
    rhs: TvmExpr


def tiny_add(lhs: UOp, rhs: UOp) -> UOp:
    return UOp(Ops.ADD, lhs.dtype, (lhs, rhs))


def tree(leaf: Callable[[int], Any], add: Callable[[Any, Any], Any], leaves: int = LEAVES) -> Any:
    level = [leaf(i if i % 4 else 0) for i in range(leaves)]
    while len(level) > 1:
        level = [*map(add, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]]
    return level[0]


def race(work: str, count: int, ours: Callable[[], object], **peers: Callable[[], object]) -> Iterator[Row]:
    """They take turns. Freeing a result is not timed, and the cycle collector is off, which helps only the peers."""

    def nanoseconds(run: Callable[[], object]) -> float:
        start = time.perf_counter()
        _result = run()
        return (time.perf_counter() - start) * 1e9 / count

    turns = [[nanoseconds(run) for run in (ours, *peers.values())] for _ in range(7)]
    best, *others = map(min, zip(*turns, strict=True))
    for peer, theirs in zip(peers, others, strict=True):
        yield Row(work, "ns", best, peer, theirs)


def creating(leaf: Callable[[int], Any], add: Callable[[Any, Any], Any]) -> Callable[[], object]:
    leaves, one = [leaf(i) for i in range(NODES)], leaf(1)
    return lambda: [add(each, one) for each in leaves]


def reading(node: Any) -> Callable[[], object]:
    def run() -> None:
        for _ in range(NODES // 5):
            _ = node.lhs.value
            _ = node.rhs.value
            _ = node.lhs

    return run


def plain_doubled(node: Any) -> Any:
    if type(node) is PlainNum:
        return PlainNum(node.value * 2 + 1)
    return PlainAdd(plain_doubled(node.lhs), plain_doubled(node.rhs))


def terms() -> Iterator[Row]:
    ours, plain, tvm = tree(Num, Add), tree(PlainNum, PlainAdd), tree(TvmNum, TvmAdd)
    yield from race(
        "create a node of two fields",
        NODES,
        creating(Num, Add),
        dataclass=creating(PlainNum, PlainAdd),
        tinygrad=creating(UOp.const, tiny_add),
        tvm=creating(TvmNum, TvmAdd),
    )
    small = [tree(leaf, add, 2) for leaf, add in ((Num, Add), (PlainNum, PlainAdd), (TvmNum, TvmAdd))]
    yield from race("read a field", NODES, reading(small[0]), dataclass=reading(small[1]), tvm=reading(small[2]))
    twins = tree(Num, Add), tree(PlainNum, PlainAdd), tree(TvmNum, TvmAdd)
    yield from race(
        "compare equal trees",
        NODES,
        lambda: ours == twins[0],
        dataclass=lambda: plain == twins[1],
        tvm=lambda: tvm_ffi.structural_equal(tvm, twins[2]),
    )
    yield from race(
        "walk, with a callback for each leaf",
        NODES,
        lambda: congru.walk(ours, {Num: lambda _: None}),
        tvm=lambda: tvm_ffi.structural_walk(tvm, (TvmNum, lambda _: None)),
    )
    yield from race(
        "rewrite every leaf by a callback",
        NODES,
        lambda: congru.rewrite(ours, {Num: lambda n: Num(n.value * 2 + 1)}),
        dataclass=lambda: plain_doubled(plain),
        tvm=lambda: tvm_ffi.structural_map(tvm, (TvmNum, lambda n: TvmNum(n.value * 2 + 1))),
    )
    x, tiny = congru.Hole(Expr), tree(UOp.const, tiny_add)
    rules = congru.Rules().add("zero", congru.pattern(Add, congru.pattern(Num, 0), x), x)
    matcher = PatternMatcher([(UPat(Ops.ADD, src=(UPat.const(0), UPat.var("x"))), lambda x: x)])
    # Both must do the work: each firing removes one sum.
    sums: list[Add] = []
    congru.walk(rules.apply(ours), {Add: sums.append})
    assert (
        len(sums) == sum(node.op is Ops.ADD for node in graph_rewrite(tiny, matcher).toposort()) == LEAVES * 3 // 4 - 1
    )
    yield from race(
        "one rule, which fires 12,500 times",
        NODES,
        lambda: rules.apply(ours),
        tinygrad=lambda: graph_rewrite(tiny, matcher),
    )
    yield from race(
        "pickle, out and in",
        NODES,
        lambda: pickle.loads(pickle.dumps(ours)),
        dataclass=lambda: pickle.loads(pickle.dumps(plain)),
        tvm=lambda: pickle.loads(pickle.dumps(tvm)),
    )


def maps() -> Iterator[Row]:
    entries = {f"key {i}": i for i in range(1000)}
    keys = random.Random(1).choices(list(entries), k=NODES)

    def getting(mapping: Any) -> Callable[[], object]:
        return lambda: [mapping[key] for key in keys]

    def setting(mapping: Any) -> Callable[[], object]:
        return lambda: [len(mapping.set(key, -1)) for key in keys]

    ours, theirs = congru.Map(entries), immutables.Map(entries)
    yield from race("Map of 10^3: get", NODES, getting(ours), immutables=getting(theirs))
    yield from race("Map of 10^3: set, and keep the old", NODES, setting(ours), immutables=setting(theirs))


def rows() -> list[Row]:
    threading.Thread(target=int).start()
    gc.disable()
    try:
        return [*terms(), *maps()]
    finally:
        gc.enable()
