"""Operators on patterns. On numbers they are arithmetic that the matcher runs, and on nodes they are the IR's own."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from . import _native
from ._native import Operation, Pattern

ARITHMETIC = {
    "add": Operation.add,
    "sub": Operation.subtract,
    "mul": Operation.multiply,
    "truediv": Operation.true_divide,
    "floordiv": Operation.floor_divide,
    "mod": Operation.modulo,
    "lshift": Operation.shift_left,
    "rshift": Operation.shift_right,
    "or": Operation.logical_or,
    "neg": Operation.negate,
    "invert": Operation.logical_not,
    "lt": Operation.less,
    "le": Operation.less_equal,
}
BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "lshift", "rshift", "or", "xor", "pow", "matmul"]
MIRRORED = {"gt": "lt", "ge": "le"}


def is_number(operand: object) -> bool:
    """A number, a hole for one, or arithmetic on those."""
    return _native.is_number(operand) if isinstance(operand, Pattern) else isinstance(operand, Real)


def plain(operand: Any) -> Any:
    """NumPy's numbers as Python's."""
    if isinstance(operand, bool) or not isinstance(operand, Real):
        return operand
    return int(operand) if isinstance(operand, Integral) else float(operand)


def compute(operation: Operation, *operands: Any) -> Pattern:
    is_logic = operation in (Operation.logical_and, Operation.logical_or)
    if is_logic and not all(isinstance(it, Pattern) for it in operands):
        raise TypeError("& and | take conditions on numeric holes; to compare anything else, use a function")
    return _native.compute(operation, tuple(map(plain, operands)))


def class_among(operands: tuple[object, ...]) -> Any:
    """The IR's class that decides what an operator means, or None."""
    classes = [_native.class_matched(it) for it in operands if isinstance(it, Pattern)]
    classes += [type(it) for it in operands if hasattr(it, "_as_written")]
    return next(filter(None, classes), None)


def as_node(cls: Any, operand: Any) -> Any:
    return cls.from_number(plain(operand)) if is_number(operand) and hasattr(cls, "from_number") else operand


def method_of(cls: Any, name: str) -> Any:
    """None unless the IR defines it. A class that does not compare still has `object`'s methods for that."""
    owners = [it for it in getattr(cls, "__mro__", ()) if f"__{name}__" in vars(it) and hasattr(it, "_as_written")]
    return getattr(owners[0], f"__{name}__") if owners else None


def operate(name: str, *operands: Any) -> Any:
    if all(map(is_number, operands)):
        if name in MIRRORED:
            return operate(MIRRORED[name], *reversed(operands))
        if name not in ARITHMETIC:
            raise TypeError(f"numeric holes have no __{name}__; use a function")
        return compute(ARITHMETIC[name], *operands)
    cls = class_among(operands)
    nodes = [as_node(cls, operand) for operand in operands]
    if is_number(nodes[0]) and hasattr(cls, f"__r{name}__"):
        return getattr(cls, f"__r{name}__")(*reversed(nodes))
    if own := method_of(cls, name):
        return own(*nodes)
    # Python turns `x + 1 < y` around, because a Hole is of a subclass.
    if name in MIRRORED and (mirrored := method_of(cls, MIRRORED[name])):
        return mirrored(*reversed(nodes))
    raise TypeError(f"{getattr(cls, '__name__', 'a pattern of no class')} has no __{name}__, so its patterns have none")


def method(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    return lambda *operands: operate(name, *(reversed(operands) if is_reflected else operands))


def both(self: Pattern, other: Any) -> Pattern:
    are_conditions = any(isinstance(it, Pattern) and _native.is_computed(it) for it in (self, other))
    return compute(Operation.logical_and, self, other) if are_conditions else _native.both(self, other)


def equals(self: Pattern, other: object) -> Any:
    return compute(Operation.equal, self, other) if is_number(self) and is_number(other) else self is other


def differs(self: Pattern, other: object) -> Any:
    same = equals(self, other)
    return ~same if isinstance(same, Pattern) else not same


def truth(self: Pattern) -> bool:
    raise TypeError(f"{self!r} is neither true nor false; join conditions with &, | and ~, and patterns with either")


def least(a: Pattern | float, b: Pattern | float) -> Pattern:
    """The lesser of two numbers, in a replacement or a guard."""
    return compute(Operation.least, a, b)


def greatest(a: Pattern | float, b: Pattern | float) -> Pattern:
    """The greater of two numbers, in a replacement or a guard."""
    return compute(Operation.greatest, a, b)


METHODS: dict[str, Callable[..., Any]] = {"and": both, "eq": equals, "ne": differs, "bool": truth}
METHODS |= {name: method(name) for name in [*BINARY, "neg", "pos", "abs", "invert", "lt", "le", "gt", "ge"]}
METHODS |= {f"r{name}": method(name, is_reflected=True) for name in BINARY}
for _name, _function in METHODS.items():
    setattr(Pattern, f"__{_name}__", _function)
