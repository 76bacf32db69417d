"""Values of every kind that Python can store. Released pickles name this module, so its declarations stay as they are."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Annotated, Any

import congru
import ml_dtypes
import numpy as np
from congru import loops, models

PROTOCOLS = (0, 2, 4, 5)


class Expr(congru.Node): ...


@congru.variable("stored.Var", ignored=["name"])
class Var(Expr):
    name: str
    size: Expr | None = None


@congru.distinct("stored.Cell")
class Cell(Expr):
    content: Expr | None = None


@congru.node("stored.Call", commutative=["args"], derived=["count"], added=["weight"])
class Call(Expr):
    op: Any
    args: tuple[Expr, ...] = ()
    weight: int = 1
    count: int = 0

    def canonicalize(self):
        return {"count": len(self.args)}

    def commutes(self):
        return self.op == "add"


@congru.node("stored.Located", ignored=["line"])
class Located(Call):
    line: int = 0


@congru.node("stored.Let", assigned=["value"], binds={"var": ["body"]})
class Let(Expr):
    value: Expr
    var: Var
    body: Expr


class Colour(enum.Enum):
    red = "r"
    green = "g"


class Space(enum.IntEnum):
    shared = 3
    local = 200


@congru.struct(ignored=["note"])
class Scalar:
    dtype: str = "f32"
    lanes: int = 1
    note: str = "none"


@congru.struct()
class Tensor(Scalar):
    rank: int = 0


@congru.node("stored.Buffer")
class Buffer(congru.Node):
    type: Tensor
    views: tuple[Tensor, ...] = ()
    alias: Tensor | None = None
    named: Mapping[str, Tensor] = congru.Map()
    padded: Tensor = Tensor("i8", 4, "padded", 1)


@congru.struct(defines=["result"])
class Binding:
    value: Expr
    result: Var


@congru.node("stored.Block", scope=["bindings", "last"])
class Block(Expr):
    bindings: tuple[Binding, ...]
    last: Expr


@congru.node("stored.Fields", contents=["data"])
class Fields(congru.Node):
    flag: bool
    numbers: tuple[congru.i8, congru.u16, int, congru.u64, congru.f32, float]
    text: str
    data: bytes
    dtype: congru.DType
    colour: Colour
    space: Annotated[Space, "u8"]
    scalar: Scalar
    either: tuple[int | str | Scalar | Expr | None, ...]
    rows: list[list[int]]
    names: frozenset[str]
    table: dict[Expr, Colour]
    anything: Any


KERNEL = "kernel k(n: i64, x: input f32[n], y: output f32[n]) { for i in 0..n { y[i] = x[i] * 2.0 + x[i]; } }"


def program():
    build = models.Builder({"ai.onnx": 21})
    x = build.input("x", "f32[batch,2]")
    product = build.op("MatMul", [x, build.constant(np.float32([[1, 2], [3, 4]]), "w")])
    total = build.op("Add", [build.op("LeakyRelu", [product], alpha=0.25), x])
    return build.program([x], [("y", "f32[batch,2]", build.op("Softmax", [total]))])


def closed_terms():
    """Each has a fingerprint."""
    n, one, context = Var("n"), Call(1), congru.Context()
    a, b = Var("a", n), Var("b")
    arrays = [np.arange(6, dtype="f4").reshape(2, 3), np.ones(5, "i8"), np.bool_([1, 0, 1]), np.zeros((0, 2), "f2")]
    arrays += [np.float32([1, -2, 3]).astype(dtype) for dtype in (ml_dtypes.bfloat16, ml_dtypes.int4)]
    return {
        "binders": Let(one, n, Let(one, a, Located("add", [a, n, Call("sub", [one, a], weight=2)], line=7))),
        "block": Block([Binding(one, n), Binding(Call("neg", [n]), b)], b),
        "fields": Fields(
            flag=True,
            numbers=(-128, 65535, -(2**63), 2**64 - 1, 0.1, -0.0),
            text="a\0é\udcff",
            data=b"\0\xff",
            dtype="bf16",
            colour=Colour.green,
            space=Space.local,
            scalar=Scalar("i8", 4, "four"),
            either=(1, "a", Scalar("f16"), one, None),
            rows=[[1, 2], []],
            names=["a", "b"],
            table={one: Colour.red},
            anything={"axes": [1, 2], "mixed": [None, 1.5, "x", True, one], "empty": []},
        ),
        "tensors": congru.ArrayAttr([congru.DenseAttr.get(context, array) for array in arrays]),
        "kernel": loops.parse(KERNEL),
        "program": program(),
    }


def terms():
    """0.2 stored only a derived struct's own fields, so the others have their defaults here."""
    n, cell = Var("n"), Cell(Call(1))
    tensor = Tensor(rank=2)
    return closed_terms() | {
        "variables": Call("f", [Var("a", Call(8)), n, cell, Let(cell, n, n), cell]),
        "derived": Buffer(tensor, [Tensor(rank=1), tensor], tensor, {"k": tensor}, Tensor(rank=3)),
    }


def objects():
    """What only a pickle holds."""
    x, cell = Var("x", Call(8)), Cell()
    return {
        "sharing": [Call("f", [x, cell]), Call("g", [cell, Let(x, x, x)]), x, cell],
        "containers": [congru.Map({x: Colour.red}), congru.Set([1, "a"]), congru.Array([x, None])],
        "struct": Tensor("i8", 4, "four", 2),
        "cpp_enum": loops.parse(KERNEL).parameters[2].access,
    }
