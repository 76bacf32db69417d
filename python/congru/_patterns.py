"""Patterns and rules."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, overload

from . import _native
from ._annotations import layout_of
from ._declare import finish_all
from ._native import Match, Pattern
from ._node import N, Node
from ._terms import Environment

T = TypeVar("T")
Guard = Callable[[Match], object]


@functools.cache
def hole_type(annotation: Any) -> _native.HoleType:
    return _native.HoleType(layout_of(annotation))


class Hole(Pattern, Generic[T]):
    """Takes a node of that class, or a plain field of that type. In several places it must take equal ones.

    `hole & pattern` takes only what also matches the pattern.
    """

    @overload
    def __init__(self: Hole[Node]) -> None: ...
    @overload
    def __init__(self, kind: type[T]) -> None: ...
    def __init__(self, kind: Any = Node) -> None:
        super().__init__(hole_type(kind), False)


class Rest(Pattern, Generic[T]):
    """Takes any number of a list's elements, as a tuple."""

    @overload
    def __init__(self: Rest[Node]) -> None: ...
    @overload
    def __init__(self, kind: type[T]) -> None: ...
    def __init__(self, kind: Any = Node) -> None:
        super().__init__(hole_type(kind), True)


def pattern(cls: type[Node], /, *fields: object, **named: object) -> Pattern:
    """A node of that class. A field is a pattern, a value, or a list of those. What is left out matches anything."""
    finish_all()
    return _native.pattern(cls, *fields, **named)


def match(shape: Pattern, term: Node, guard: Guard | None = None) -> Match | None:
    """The first way in which a term matches, and for which the guard holds."""
    return _native.match(shape, term, guard)


class Step(NamedTuple):
    rule: str
    before: Node | None
    after: Node


class Rules:
    """Rewrite rules, in one index."""

    def __init__(self) -> None:
        self._functions: list[object] = []  # The native rules only borrow them.
        self._rules = _native.RuleSet()

    def add(
        self,
        name: str,
        shape: Pattern,
        replacement: Pattern | Node | Callable[[Match], Node | None],
        guard: Guard | None = None,
    ) -> Rules:
        """A replacement is a pattern whose holes are filled, a term, or a function, which declines with None."""
        if not isinstance(replacement, (Pattern, Node)) and not callable(replacement):
            raise TypeError("a replacement is a pattern, a node or a function")
        self._functions += replacement, guard
        self._rules.add(name, shape, replacement, guard)
        return self

    def apply(self, term: N, trace: list[Step] | None = None, *, environment: Environment | None = None) -> N:
        """Rewrites until no rule fires. Each step is added to `trace`."""
        steps: list[Any] | None = None if trace is None else []
        result = self._rules.apply(term, steps, environment)
        if trace is not None and steps:
            trace += map(Step._make, steps)
        return result
