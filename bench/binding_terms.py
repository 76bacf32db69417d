"""One language in congru and in each of its peers. A sum has a list of operands, attributes and a location."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import congru
import tvm_ffi
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp
from tvm_ffi.dataclasses import field, py_class

LOC = "model.py:12"


@congru.node("bench.Expr", carried=["loc"])
class Expr(congru.Node):
    _: KW_ONLY
    loc: str = ""


@congru.node("bench.Num")
class Num(Expr):
    value: int


@congru.node("bench.Add")
class Add(Expr):
    operands: tuple[Expr, ...]
    attributes: Mapping[str, int]


@congru.node("bench.Checked")
class Checked(congru.Node):
    lhs: Num
    rhs: Num

    def check(self) -> None:
        if self.rhs.value == 0:
            raise ZeroDivisionError


@congru.node("bench.Typed", derived=["dtype"])
class Typed(congru.Node):
    lhs: Num
    rhs: Num
    dtype: str = ""

    def canonicalize(self) -> dict[str, str]:
        return {"dtype": "i64"}


@dataclasses.dataclass(frozen=True, slots=True)
class PlainNum:
    value: int
    loc: str = dataclasses.field(compare=False)


@dataclasses.dataclass(frozen=True, slots=True)
class PlainAdd:
    operands: tuple[Any, ...]
    attributes: Mapping[str, int]
    loc: str = dataclasses.field(compare=False)


@dataclasses.dataclass(frozen=True, slots=True)
class PlainChecked:
    lhs: PlainNum
    rhs: PlainNum

    def __post_init__(self) -> None:
        if self.rhs.value == 0:
            raise ZeroDivisionError


@dataclasses.dataclass(frozen=True, slots=True)
class PlainTyped:
    lhs: PlainNum
    rhs: PlainNum
    dtype: str = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", "i64")


@py_class("bench.TvmExpr", structural_eq="tree")
class TvmExpr(tvm_ffi.Object): ...


@py_class("bench.TvmNum", structural_eq="tree")
class TvmNum(TvmExpr):
    value: int
    loc: str = field(structural_eq="ignore")


@py_class("bench.TvmAdd", structural_eq="tree")
class TvmAdd(TvmExpr):
    operands: Any  # These become an Array and a Map, faster than if they were annotated so.
    attributes: Any
    loc: str = field(structural_eq="ignore")


class Language(NamedTuple):
    num: Callable[[int], Any]
    add: Callable[[Any, Any], Any]

    def tree(self, leaves: int) -> Any:
        """A balanced sum, in which every fourth number is zero."""
        level = [self.num(i if i % 4 else 0) for i in range(leaves)]
        while len(level) > 1:
            level = [*map(self.add, level[::2], level[1::2]), *level[len(level) // 2 * 2 :]]
        return level[0]


OURS = Language(lambda value: Num(value, loc=LOC), lambda a, b: Add((a, b), {"bits": 32, "wraps": 1}, loc=LOC))
PLAIN = Language(lambda value: PlainNum(value, LOC), lambda a, b: PlainAdd((a, b), {"bits": 32, "wraps": 1}, LOC))
TVM = Language(lambda value: TvmNum(value, LOC), lambda a, b: TvmAdd((a, b), {"bits": 32, "wraps": 1}, LOC))
# A UOp has no place for a location, and its attributes must be hashable.
TINYGRAD = Language(UOp.const, lambda a, b: UOp(Ops.ADD, a.dtype, (a, b), (("bits", 32), ("wraps", 1))))
