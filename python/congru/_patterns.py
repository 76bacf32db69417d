"""Patterns and rules."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, Union, overload

from . import _native
from ._annotations import layout_of
from ._declare import finish_all
from ._native import Match, Pattern
from ._node import N, Node
from ._operators import as_node, class_among, is_number
from ._terms import Environment

T = TypeVar("T")
Guard = Union[Pattern, Callable[[Match], object]]  # noqa: UP007
Side = Union[Pattern, Node, Sequence[Union[Pattern, Node]]]  # noqa: UP007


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
        shape: Side,
        replacement: Side | float | Callable[[Match], Node | Sequence[Node] | None],
        guard: Guard | None = None,
    ) -> Rules:
        """A replacement is a pattern whose holes are filled, a term, or a function, which declines with None.

        A guard is a condition on numeric holes, or a function. A rule with several roots has a list on each side.
        """
        if not isinstance(shape, (Pattern, Node, list, tuple)):
            raise TypeError("a rule matches a pattern, a node, or a list of those")
        if is_number(replacement):
            replacement = as_node(class_among((shape,)), replacement)
        if not isinstance(replacement, (Pattern, Node, list, tuple)) and not callable(replacement):
            raise TypeError("a replacement is a pattern, a node or a function, or a number if the IR has from_number")
        if guard is not None and not isinstance(guard, Pattern) and not callable(guard):
            raise TypeError(f"a guard is a condition on holes or a function, and not {guard!r}")
        self._functions += replacement, guard
        self._rules.add(name, [shape] if isinstance(shape, Node) else shape, replacement, guard)
        return self

    def __add__(self, other: Rules) -> Rules:
        """The rules of both, with these first."""
        if not isinstance(other, Rules):
            return NotImplemented
        both = Rules()
        both._functions = self._functions + other._functions
        both._rules = self._rules + other._rules
        return both

    def apply(self, term: N, trace: list[Step] | None = None, *, environment: Environment | None = None) -> N:
        """Rewrites until no rule fires. Each step is added to `trace`."""
        return self._apply(term, trace, environment, is_program=False)

    def explain(
        self, node: Node, within: Node | None = None, *, environment: Environment | None = None
    ) -> dict[str, str]:
        """For each rule that comes close to the node: that it fires, or the first part that fails.

        `within` is the whole term, which decides uses, definitions and environments.
        """
        return dict(self._rules.explain(node, within, environment))

    def _apply(self, term: N, trace: list[Step] | None, environment: Environment | None, is_program: bool) -> N:
        steps: list[Any] | None = None if trace is None else []
        result = self._rules.apply(term, steps, environment, is_program)
        if trace is not None and steps:
            trace += map(Step._make, steps)
        return result
