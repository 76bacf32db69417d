"""The algorithms on terms."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from . import _native
from ._declare import finish_all
from ._node import N, Node

Callbacks = Mapping[type[Any], Callable[..., Any]] | Callable[..., Any]
"""One function for all nodes, or one for each class. A node goes to the first that takes its class or a base."""
Pairs = Mapping[Any, Any] | Iterable[tuple[Node, Node]]


def listed(pairs: Pairs) -> list[tuple[Node, Node]]:
    found = list(pairs.items() if isinstance(pairs, Mapping) else pairs)
    for variable, term in found:
        if not isinstance(variable, Node) or not isinstance(term, Node):
            raise TypeError(f"a pair is a variable and a node, not {type(variable).__name__} and {type(term).__name__}")
    return found


class Difference(NamedTuple):
    kind: Literal["changed", "added", "removed"]
    path: str
    left: str
    right: str
    left_node: Node | None
    right_node: Node | None

    def __str__(self) -> str:
        sides = f"{self.left} -> {self.right}" if self.kind == "changed" else f"{self.kind} {self.left}{self.right}"
        return f"{self.path}: {sides}" if self.path else sides


def equal(a: Node, b: Node, free: Pairs = ()) -> bool:
    """As `==`, but a free variable of `a` stands for the one of `b` that it is paired with."""
    return _native.equal(a, b, listed(free))


def find_renaming(a: Node, b: Node) -> dict[Node, Node] | None:
    """A pairing of their free variables under which two terms are equal."""
    pairs = _native.find_renaming(a, b)
    return None if pairs is None else dict(pairs)


def fingerprint(term: Node, free: Iterable[Node] = (), *, contents: bool = True) -> bytes:
    """A SHA-256 digest that may be stored. Free variables must be listed."""
    return bytes.fromhex(_native.fingerprint(term, list(free), contents))


def diff(a: Node, b: Node, free: Pairs = ()) -> list[Difference]:
    """Every difference, from left to right."""
    return [Difference(*found) for found in _native.diff(a, b, listed(free))]


def walk(term: Node, callbacks: Callbacks, *, after: bool = False) -> bool:
    """Visits each distinct node once, before its children or after. False if a callback returned `Walk.stop`."""
    return _native.walk(term, callbacks, after)


def rewrite(term: N, callbacks: Callbacks) -> N:
    """Rebuilds a term from the leaves up. A callback returns a replacement, or None."""
    return _native.rewrite(term, callbacks)


@dataclass(frozen=True)
class Environment:
    """What holds at a place, from the root down. Its values must be hashable.

    A handler takes a node, the name of a field, and the value around the node. It returns the value inside that field.
    """

    initial: Hashable
    handlers: Callbacks


def mutate(
    term: N,
    leave: Callbacks | None = None,
    *,
    enter: Callbacks | None = None,
    use: Callbacks | None = None,
    environment: Environment | None = None,
) -> N:
    """`rewrite` with context. Each callback takes a node and a `Cursor`."""
    return _native.mutate(term, leave, enter, use, environment)


def substitute(term: N, replacements: Pairs) -> N:
    """Replaces free variables, all at once, without capture."""
    return _native.substitute(term, listed(replacements))


def unique_names(term: Node, reserved: Iterable[str] = ()) -> Mapping[Node, str]:
    """A different name for each variable."""
    return _native.unique_names(term, list(reserved))


def load(saved: bytes | bytearray | memoryview) -> Any:
    """What `save` was given. Its classes must be declared."""
    if not isinstance(saved, (bytes, bytearray, memoryview)):
        raise TypeError(f"load takes the bytes that save gave, and not {type(saved).__name__}")
    finish_all()
    return _native.load(bytes(saved))
