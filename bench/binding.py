"""The Python package beside its peers. Most rows are for each node of a balanced sum of 50,000 numbers."""

import gc
import pickle
import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import binding_models
import congru
import immutables
import simplifier
import tvm_ffi
from binding_terms import (
    LOC,
    OURS,
    PLAIN,
    TINYGRAD,
    TVM,
    Add,
    Checked,
    Expr,
    Num,
    PlainAdd,
    PlainChecked,
    PlainNum,
    PlainTyped,
    TvmAdd,
    TvmNum,
    Typed,
)
from commands import Row
from congru import models, pattern
from tinygrad.uop import Ops
from tinygrad.uop.ops import PatternMatcher, UPat, graph_rewrite

LEAVES = 50_000
NODES = 2 * LEAVES - 1
SIZE = 1000  # Of a container.
SUMS = {Add, PlainAdd, TvmAdd}
Run = Callable[[], object]


def race(work: str, count: int, ours: Run, **peers: Run) -> Iterator[Row]:
    """They take turns. Freeing a result is not timed, and the cycle collector is off, which helps only the peers."""

    def nanoseconds(run: Run) -> float:
        start = time.process_time_ns()
        _result = run()
        return (time.process_time_ns() - start) / count

    turns = [[nanoseconds(run) for run in (ours, *peers.values())] for _ in range(7)]
    best, *others = map(min, zip(*turns, strict=True))
    for peer, theirs in zip(peers, others, strict=True):
        yield Row(work, "ns", best, peer.replace("_", "-"), theirs)


def creation() -> Iterator[Row]:
    def creating(num: Callable[[int], Any], make: Callable[[Any, Any], Any]) -> Run:
        leaves, one = [num(i) for i in range(LEAVES)], num(1)
        return lambda: [make(each, one) for each in leaves]

    yield from race(
        "create a node with operands, attributes and a location",
        LEAVES,
        creating(*OURS),
        dataclass=creating(*PLAIN),
        tinygrad=creating(*TINYGRAD),
        tvm=creating(*TVM),
    )
    for hook, ours, plain in (("check", Checked, PlainChecked), ("canonicalize", Typed, PlainTyped)):
        work = f"create a node of two fields, with `{hook}`"
        yield from race(work, LEAVES, creating(OURS.num, ours), dataclass=creating(PLAIN.num, plain))


def total(node: Any) -> Any:
    return node.attributes["bits"] + sum(map(total, node.operands)) if type(node) in SUMS else node.value


def reading() -> Iterator[Row]:
    ours, plain, tvm = OURS.tree(LEAVES), PLAIN.tree(LEAVES), TVM.tree(LEAVES)
    peers = {"dataclass": lambda: total(plain), "tvm": lambda: total(tvm)}
    # An object keeps the fields that it has read. A copy of the root starts with none, and frees them all again.
    yield from race("read a tree by recursion, the first time", NODES, lambda: total(congru.replace(ours)), **peers)
    yield from race("read it again", NODES, lambda: total(ours), **peers)

    entries = {f"key {i}": i for i in range(SIZE)}
    keys = list(entries)
    wide = Add((Add(tuple(map(OURS.num, range(SIZE))), entries),), {})
    tvm_wide = TvmAdd((TvmAdd(tuple(map(TVM.num, range(SIZE))), entries, LOC),), {}, LOC)

    def operands(outer: Any) -> Run:
        return lambda: [outer.operands[0].operands[i] for i in range(SIZE)]

    def attributes(outer: Any) -> Run:
        return lambda: [outer.operands[0].attributes[key] for key in keys]

    yield from race("`a.operands[0].operands[i]`, of 10^3", SIZE, operands(wide), tvm=operands(tvm_wide))
    yield from race("`a.operands[0].attributes[key]`, of 10^3", SIZE, attributes(wide), tvm=attributes(tvm_wide))


def plain_doubled(node: Any) -> Any:
    if type(node) is PlainNum:
        return PlainNum(node.value * 2 + 1, node.loc)
    return PlainAdd(tuple(map(plain_doubled, node.operands)), node.attributes, node.loc)


def algorithms() -> Iterator[Row]:
    ours, plain, tvm = OURS.tree(LEAVES), PLAIN.tree(LEAVES), TVM.tree(LEAVES)
    twins = OURS.tree(LEAVES), PLAIN.tree(LEAVES), TVM.tree(LEAVES)
    assert (ours, plain) == twins[:2] and tvm_ffi.structural_equal(tvm, twins[2])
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
        "rewrite every leaf by a callback, and keep its location",
        NODES,
        lambda: congru.rewrite(ours, {Num: lambda n: Num(n.value * 2 + 1)}),
        dataclass=lambda: plain_doubled(plain),
        tvm=lambda: tvm_ffi.structural_map(tvm, (TvmNum, lambda n: TvmNum(n.value * 2 + 1, n.loc))),
    )
    yield from race(
        "pickle, out and in",
        NODES,
        lambda: pickle.loads(pickle.dumps(ours)),
        dataclass=lambda: pickle.loads(pickle.dumps(plain)),
        tvm=lambda: pickle.loads(pickle.dumps(tvm)),
    )


def one_rule(work: str, rules: congru.Rules) -> Iterator[Row]:
    ours, tiny = OURS.tree(LEAVES), TINYGRAD.tree(LEAVES)
    matcher = PatternMatcher([(UPat(Ops.ADD, src=(UPat.const(0), UPat.var("x"))), lambda x: x)])
    # Both must do the work: each firing removes one sum.
    sums: list[Add] = []
    congru.walk(rules.apply(ours), {Add: sums.append})
    their_sums = sum(node.op is Ops.ADD for node in graph_rewrite(tiny, matcher).toposort())
    assert len(sums) == their_sums == LEAVES * 3 // 4 - 1
    sums.clear()
    yield from race(work, NODES, lambda: rules.apply(ours), tinygrad=lambda: graph_rewrite(tiny, matcher))


def rewriting() -> Iterator[Row]:
    x = congru.Hole(Expr)
    shape = pattern(Add, [pattern(Num, 0), x])
    yield from one_rule("one rule, which fires 12,500 times", congru.Rules().add("zero", shape, x))
    yield from one_rule("the same, with a callback", congru.Rules().add("zero", shape, lambda m: m[x]))
    nodes, ours, theirs = simplifier.sides()
    yield from race("a simplifier of 26 rules", nodes, ours, tinygrad=theirs)


def model_reading() -> Iterator[Row]:
    ours, theirs = binding_models.read_by_both()
    names = list(ours.weights)
    yield from race(
        "`model.weights[name]`",
        len(names),
        lambda: [ours.weights[name] for name in names],
        onnx_ir=lambda: [theirs.graph.initializers[name] for name in names],
    )
    yield from race(
        '`op.attributes["strides"]`, in a walk that meets each once',
        len(names),
        lambda: congru.walk(ours.program, {models.Op: lambda op: op.attributes["strides"]}),
        onnx_ir=lambda: [node.attributes["strides"].value for node in theirs.graph],
    )
    ops: list[Any] = []
    congru.walk(ours.program, {models.Op: ops.append})
    nodes = list(theirs.graph)
    yield from race(
        "the same, again on a list of operations",
        len(names),
        lambda: [op.attributes["strides"] for op in ops],
        onnx_ir=lambda: [node.attributes["strides"].value for node in nodes],
    )


def containers() -> Iterator[Row]:
    entries = {f"key {i}": i for i in range(SIZE)}
    keys = random.Random(1).choices(list(entries), k=NODES)
    repeats = range(NODES // SIZE)

    def getting(kind: Any) -> Run:
        mapping = kind(entries)
        return lambda: [mapping[key] for key in keys]

    def setting(kind: Any) -> Run:
        mapping = kind(entries)
        return lambda: [len(mapping.set(key, -1)) for key in keys]

    def using_map(kind: Any) -> Run:
        return lambda: [(list((made := kind(entries)).items()), made == kind(entries), hash(made)) for _ in repeats]

    def using_set(kind: Any) -> Run:
        a, b = kind(range(SIZE)), kind(range(SIZE // 2, SIZE * 3 // 2))
        return lambda: [(len(a | b), len(a & b), len(a - b)) for _ in repeats]

    def using_array(kind: Any) -> Run:
        a, b = kind(range(SIZE)), kind(range(SIZE))
        return lambda: [(len(list(a)), a == b, hash(a + b)) for _ in repeats]

    for work, run in (("get", getting), ("set, and keep the old", setting), ("make, list, compare, hash", using_map)):
        yield from race(f"Map of 10^3: {work}", NODES, run(congru.Map), immutables=run(immutables.Map))
    yield from race(
        "Set of 10^3: unite, intersect, subtract", NODES, using_set(congru.Set), frozenset=using_set(frozenset)
    )
    yield from race(
        "Array of 10^3: list, compare, join, hash", NODES, using_array(congru.Array), tuple=using_array(tuple)
    )


def rows() -> list[Row]:
    threading.Thread(target=int).start()
    gc.disable()
    try:
        return [*creation(), *reading(), *algorithms(), *rewriting(), *model_reading(), *containers()]
    finally:
        gc.enable()
