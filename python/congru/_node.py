"""The base of every node, and the bases of attributes."""

from __future__ import annotations

import os
import shutil
import subprocess
import threading
import weakref
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from . import _native

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform
else:

    def dataclass_transform(**_options: bool) -> Any:
        return lambda cls: cls


N = TypeVar("N", bound="Node")
MOST_DRAWN = 400  # Lines of DOT. Beyond that a drawing is slow, and says nothing.


@dataclass_transform(frozen_default=True)
class Node(_native.Handle, metaclass=_native.NodeClass):
    """An immutable node. `is` is identity, and `==` and `hash` are structural.

    A subclass is abstract until it is declared with `congru.node`, `congru.variable` or `congru.distinct`.
    """

    __module__ = "congru"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "__dataclass_fields__"):
            raise TypeError(f"{cls.__name__} is a node, so it cannot derive from a dataclass")
        cls._as_written = dict(vars(cls))  # type: ignore[attr-defined]  # Accessors will take the defaults' places.

    def __replace__(self, /, **changes: Any) -> Self:
        return _native.replace(self, changes)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        saved, individuals, classes = _native.parts_to_pickle(self)
        return _unpickle_sharing, (
            saved,
            Ticket.for_each(individuals),
            [it for it in classes if it.__module__ != "congru"],
        )

    def _repr_svg_(self) -> str | None:
        """For Jupyter, if Graphviz is installed."""
        text = _native.to_dot(self) if shutil.which("dot") else ""
        if not text or text.count("\n") > MOST_DRAWN:
            return None
        return subprocess.run(["dot", "-Tsvg"], input=text, capture_output=True, encoding="utf-8", check=True).stdout


_native.set_root(Node)


class Ticket:
    """Stands in a pickle for a variable or a distinct node, so that the terms which share one still do.

    A node has one ticket for as long as a pickler remembers it. It is unpickled as an empty list, in which the first
    term that holds the node leaves it for the others. So nothing is pickled by recursion, however such nodes nest.
    """

    __slots__ = ("__weakref__", "node")
    issued: ClassVar[weakref.WeakValueDictionary[int, Ticket]] = weakref.WeakValueDictionary()
    lock = threading.RLock()

    def __init__(self, node: Node) -> None:
        self.node = node  # While it is held, no other node takes its id.

    @classmethod
    def for_each(cls, nodes: tuple[Node, ...]) -> list[Ticket]:
        with cls.lock:
            return [cls.issued.setdefault(id(node), cls(node)) for node in nodes]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ()


# A thread that was pickling does not follow a fork, so it would never let go of the lock.
os.register_at_fork(after_in_child=lambda: setattr(Ticket, "lock", threading.RLock()))


# Stored pickles name these two functions. Unpickling their last argument has imported the modules of the classes.
def _unpickle_sharing(saved: bytes, tickets: list[list[Node]], _classes: list[type[Node]]) -> Node:
    from ._declare import finish_all

    finish_all()
    term, individuals = _native.unpickle(saved, [ticket[0] if ticket else None for ticket in tickets])
    for ticket, individual in zip(tickets, individuals, strict=True):
        ticket[:] = [individual]
    return term


def _unpickle(saved: bytes, shared: tuple[Node, ...], classes: list[type[Node]]) -> Node:
    """For the pickles of 0.2, which hold the shared nodes themselves."""
    return _unpickle_sharing(saved, [[node] for node in shared], classes)


def replace(node: N, /, **changes: Any) -> N:
    """A node with other values in those fields."""
    return _native.replace(node, changes)
