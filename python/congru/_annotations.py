"""From a field's annotation to its layout, as nested tuples that the native module reads."""

from __future__ import annotations

import collections
import collections.abc
import enum
import functools
import inspect
import keyword
import types
import typing
import zlib
from typing import Annotated, Any, Union

from . import _native
from ._node import Node

i8 = Annotated[int, "i8"]
i16 = Annotated[int, "i16"]
i32 = Annotated[int, "i32"]
u8 = Annotated[int, "u8"]
u16 = Annotated[int, "u16"]
u32 = Annotated[int, "u32"]
u64 = Annotated[int, "u64"]
f32 = Annotated[float, "f32"]
DType = Annotated[str, "dtype"]

Layout = Union[str, tuple[Any, ...]]  # noqa: UP007

SCALARS: dict[Any, str] = {
    bool: "bool",
    int: "i64",
    float: "f64",
    str: "str",
    bytes: "bytes",
    types.NoneType: "none",
    None: "none",
    Any: "value",
    object: "value",
}
WIDTHS = {f"{kind}{bits}" for kind in "iu" for bits in (8, 16, 32, 64)} | {"f32", "f64", "dtype"}
UNION_ORDER = "bool i64 u64 i32 u32 i16 u16 i8 u8 f64 f32 dtype str bytes enum struct tuple list set map node".split()  # noqa: SIM905
CONTAINERS: dict[Any, str] = {
    **dict.fromkeys((list, collections.abc.Sequence, _native.Array), "list"),
    **dict.fromkeys((set, frozenset, collections.abc.Set, _native.Set), "set"),
    **dict.fromkeys((dict, collections.abc.Mapping, _native.Map), "map"),
}


def is_node_class(annotation: object) -> bool:
    return isinstance(annotation, _native.NodeClass)


def evaluated(annotation: Any, names: dict[str, Any]) -> Any:
    """With a type in place of each name in quotes. Python 3.10 by itself leaves the one in `list["Tree"]`."""
    holder = type("Holder", (), {"__annotations__": {"it": annotation}})
    hint = typing.get_type_hints(holder, names, names, include_extras=True)["it"]
    origin: Any = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    count = {Annotated: 1, typing.Literal: 0, typing.ClassVar: 0}.get(origin, len(arguments))
    inner = (*(evaluated(argument, names) for argument in arguments[:count]), *arguments[count:])
    return hint if inner == arguments else (Union if origin is types.UnionType else origin)[inner]


def enum_layout(cls: type[enum.Enum], width: str) -> Layout:
    """Members go by their values if those are integers, and else by their names, so that a new one moves no other."""
    if issubclass(cls, enum.Flag):
        raise TypeError("a Flag cannot be a field; use a set of an Enum")
    are_numbers = all(isinstance(member.value, int) for member in cls)
    bits = int(width[1:])
    numbers = {it.name: it.value if are_numbers else zlib.crc32(it.name.encode()) % 2 ** (bits - 1) for it in cls}
    if len(set(numbers.values())) != len(numbers):
        raise TypeError(f"two names of {cls.__name__} have one number; give its members integer values")

    least = -(2 ** (bits - 1)) if width[0] == "i" else 0
    if not all(least <= number < least + 2**bits for number in numbers.values()):
        raise TypeError(f"the values of {cls.__name__} do not fit {width}")
    return (
        "enum",
        width,
        cls,
        tuple(sorted(((name, number % 2**bits) for name, number in numbers.items()), key=lambda m: m[1])),
    )


def union_layout(options: tuple[Any, ...]) -> Layout:
    """All its classes of nodes share one handle, for their nearest common base.

    The alternatives get a fixed order: `A | B` equals `B | A`, and `typing` hands out whichever it saw first.
    """
    nodes = sorted(filter(is_node_class, options), key=lambda cls: cls.__qualname__)
    others = [layout_of(option) for option in options if option not in nodes and option is not types.NoneType]
    may_be_none = types.NoneType in options
    if nodes:
        base = next(cls for cls in nodes[0].__mro__ if all(issubclass(node, cls) for node in nodes))
        handle = ("node", base, may_be_none and not others, *(() if base in nodes else nodes))
        if not others:
            return handle
        others.append(handle)
    return ("union", *["none"] * may_be_none, *sorted(others, key=rank_of))


def rank_of(layout: Any) -> tuple[Any, ...]:
    if isinstance(layout, tuple):
        return (len(UNION_ORDER), "", *map(rank_of, layout))
    return (
        (UNION_ORDER.index(layout), "") if layout in UNION_ORDER else (-1, getattr(layout, "__qualname__", str(layout)))
    )


def layout_of(annotation: Any) -> Layout:
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        width = next((note for note in arguments[1:] if isinstance(note, str) and note in WIDTHS), None)
        if width is None:
            return layout_of(arguments[0])
        return enum_layout(arguments[0], width) if isinstance(arguments[0], enum.EnumMeta) else width  # type: ignore[arg-type]
    if origin in (Union, types.UnionType):
        return union_layout(arguments)
    if is_node_class(origin):
        return "node", origin, False
    if origin is tuple:
        if len(arguments) == 2 and arguments[1] is ...:
            return "list", layout_of(arguments[0])
        return ("tuple", *map(layout_of, arguments)) if arguments else ("list", "value")
    if origin in CONTAINERS:
        parts = [layout_of(argument) for argument in arguments or (Any, Any)]
        return ("map", ("tuple", *parts)) if CONTAINERS[origin] == "map" else (CONTAINERS[origin], parts[0])
    if origin in SCALARS:
        return SCALARS[origin]
    if isinstance(origin, enum.EnumMeta):
        return enum_layout(origin, "i32")  # type: ignore[arg-type]
    if hasattr(origin, "_congru_layout"):
        return typing.cast("Layout", origin._congru_layout())
    if hasattr(origin, "__supertype__"):
        return layout_of(origin.__supertype__)
    raise TypeError(f"{text_of(annotation)} cannot be a field; a plain class needs @congru.struct")


def text_of(annotation: Any) -> str:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return text_of(arguments[0])
    if origin in (Union, types.UnionType):
        return " | ".join(map(text_of, arguments))
    if origin:
        return f"{text_of(origin)}[{', '.join(map(text_of, arguments))}]"
    names: dict[Any, str] = {types.NoneType: "None", ...: "..."}
    return names.get(annotation) or str(getattr(annotation, "__name__", annotation))


def comparable(layout: Any) -> Any:
    """The same for classes that have only been run again."""
    if isinstance(layout, tuple):
        return tuple(map(comparable, layout))
    if isinstance(layout, dict):  # A struct's defaults.
        return repr(layout)
    if is_node_class(layout) and layout is not Node:
        return _native.family_key(layout)
    return (layout.__module__, layout.__qualname__) if isinstance(layout, type) else layout


def signature_of(positional: list[str], carried: list[str]) -> inspect.Signature | None:
    """A C++ field may be named like a keyword, which no signature can show."""
    if any(map(keyword.iskeyword, positional + carried)):
        return None
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in positional]
    parameters += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=...) for name in carried]
    return inspect.Signature(parameters)


class HeldList(tuple[Any, ...]):
    """A list from an `Any` field that goes back into one as it was held, such as in 32 bits."""

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a field's value cannot change")  # All its readers share it.

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


class CppEnum(enum.IntEnum):
    """A member of an enum that C++ declares."""

    def __reduce_ex__(self, _protocol: object) -> tuple[Any, ...]:
        return _member, (tuple((member.name, member.value) for member in type(self)), self.name)


def _member(members: tuple[tuple[str, int], ...], name: str) -> Any:
    return enum_class(members)[name]


@functools.cache
def enum_class(members: tuple[tuple[str, int], ...]) -> Any:
    return CppEnum("Enum", members)  # type: ignore[call-arg,arg-type]


@functools.cache
def struct_class(names: tuple[str, ...]) -> Any:
    def pickled(self: tuple[Any, ...]) -> tuple[Any, ...]:
        return _struct, (names, tuple(self))

    return type("Struct", (collections.namedtuple("Struct", names),), {"__slots__": (), "__reduce__": pickled})


def _struct(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return struct_class(names)._make(values)
