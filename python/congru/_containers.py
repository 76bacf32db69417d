"""Gives the native containers the rest of their `collections.abc` protocols."""

from collections import abc
from typing import Any

from ._native import Array, Map, Set


def complete(cls: Any, protocol: Any, borrowed: str, plain: Any, **methods: Any) -> None:
    """`plain` makes the built-in container that it prints and pickles as."""
    methods |= {name: vars(protocol)[name] for name in borrowed.split()}
    methods["__repr__"] = lambda self: f"congru.{cls.__name__}({plain(self)!r})"
    methods["__reduce__"] = lambda self: (cls, (plain(self),))
    for name, method in methods.items():
        setattr(cls, name, method)
    cls.__module__ = "congru"
    protocol.register(cls)


complete(
    Map,
    abc.Mapping,
    "keys items values __eq__",
    dict,
    __hash__=lambda self: hash(frozenset(self.items())),
    __reversed__=lambda self: reversed(list(self)),
    __or__=lambda self, other: self.update(other) if isinstance(other, abc.Mapping) else NotImplemented,
)
complete(
    Set,
    abc.Set,
    "_from_iterable __le__ __lt__ __gt__ __ge__ __eq__ __and__ __rand__ "
    "__or__ __ror__ __sub__ __rsub__ __xor__ __rxor__ isdisjoint",
    list,
    __hash__=lambda self: hash(frozenset(self)),
)
complete(
    Array,
    abc.Sequence,
    "__iter__ __contains__ __reversed__ index count",
    list,
    __hash__=lambda self: hash(tuple(self)),
    __eq__=lambda self, other: tuple(self) == tuple(other) if isinstance(other, (Array, tuple)) else NotImplemented,
)
