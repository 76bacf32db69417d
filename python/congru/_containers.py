"""Gives the native containers the rest of their `collections.abc` protocols."""

from collections import abc
from typing import Any

from ._native import Array, ItemsView, KeysView, Map, Set, ValuesView

SET_METHODS = (
    "_from_iterable __le__ __lt__ __gt__ __ge__ __eq__ __hash__ __and__ __rand__ "
    "__or__ __ror__ __sub__ __rsub__ __xor__ __rxor__ isdisjoint"
)


def complete(cls: Any, protocol: Any, borrowed: str, **methods: Any) -> None:
    methods |= {name: getattr(protocol, name) for name in borrowed.split()}
    for name, method in methods.items():
        setattr(cls, name, method)
    protocol.register(cls)


def complete_container(cls: Any, protocol: Any, plain: Any, **methods: Any) -> None:
    """`plain` makes the built-in container that it prints and pickles as."""
    methods["__repr__"] = lambda self: f"congru.{cls.__name__}({plain(self)!r})"
    methods["__reduce__"] = lambda self: (cls, (plain(self),))
    complete(cls, protocol, "", **methods)


def complete_view(cls: Any, protocol: Any, borrowed: str = "") -> None:
    complete(cls, protocol, f"__contains__ __repr__ {borrowed}", __reduce__=lambda self: (protocol, (self._mapping,)))


complete_container(Map, abc.Mapping, dict, __reversed__=lambda self: reversed(list(self)))
complete_container(Set, abc.Set, list)
complete_container(
    Array,
    abc.Sequence,
    list,
    __reversed__=lambda self: reversed(self._tuple),
    count=lambda self, value: self._tuple.count(value),
    index=lambda self, value, start=0, stop=None: self._tuple.index(value, start, len(self) if stop is None else stop),
)
complete_view(KeysView, abc.KeysView, SET_METHODS)
complete_view(ItemsView, abc.ItemsView, SET_METHODS)
complete_view(ValuesView, abc.ValuesView)
