"""From the keywords of a declaration to its line, as C++ would write it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

Names = Sequence[str]


class Roles(TypedDict, total=False):
    ignored: Names
    carried: Names
    derived: Names
    contents: Names
    implied: Names
    added: Names
    defines: Names
    assigned: Names
    commutative: Names | Sequence[Names]
    """Two neighbouring fields, or one list; or several of those."""
    scope: Names | Sequence[Names]
    recursive_scope: Names | Sequence[Names]
    binds: Mapping[str, Names]
    line: str
    """All of the above, in any order of the fields, as in `CONGRU_NODE`."""


# From the inside out, where two cover the same fields.
SINGLE = ("ignored", "carried", "derived", "contents", "implied", "defines", "assigned")
ORDER = (*SINGLE, "commutative", "added", "binds", "scope", "recursive_scope")
GROUPS = ("commutative", "scope", "recursive_scope")


def listed(names: str | Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def groups_in(roles: Roles) -> Iterator[tuple[str, list[str]]]:
    for word, given in roles.items():
        if word not in Roles.__annotations__:
            raise TypeError(f"{word!r} is not a role; the roles are {', '.join(ORDER)}")
        if isinstance(given, Mapping):
            yield from ((word, [variable, *listed(scope)]) for variable, scope in given.items())
        elif word in GROUPS and isinstance(given, Sequence) and not isinstance(given, str):
            are_nested = any(not isinstance(group, str) for group in given)
            yield from ((word, listed(group)) for group in (given if are_nested else [given]) if group)
        elif word == "binds":
            raise TypeError('binds maps a variable to its scope, as in binds={"var": ["body"]}')
        elif word != "line":
            yield from ((word, [name]) for name in listed(given))  # type: ignore[arg-type]


def line_of(fields: list[str], declarations: list[Roles]) -> str:
    """The declarations are those of a class's bases, and then its own."""
    if declarations and "line" in declarations[-1]:
        if len(declarations[-1]) != 1:
            raise TypeError("give either a line or roles")
        return declarations[-1]["line"]
    if any("line" in roles for roles in declarations):
        raise TypeError("its base has a line, so it needs one too")
    spans = set()
    for word, names in (group for roles in declarations for group in groups_in(roles)):
        if unknown := [name for name in names if name not in fields]:
            raise TypeError(f"{word} names {unknown[0]!r}, which is not one of its fields")
        places = sorted(map(fields.index, names))
        if places != list(range(places[0], places[0] + len(places))) or (
            word == "binds" and fields[places[0]] != names[0]
        ):
            raise TypeError(
                f"the fields of {word}({', '.join(names)}) must follow one another, in that order; or give a line"
            )
        spans.add((places[0], places[-1], word))
    parts = list(fields)
    for first, last, word in sorted(spans, key=lambda span: (span[1] - span[0], ORDER.index(span[2]))):
        if any(a < first <= b < last for a, b, _ in spans):
            raise TypeError(f"{word} overlaps another role, and neither is inside the other")
        parts[first] = f"{word}({parts[first]}"
        parts[last] += ")"
    return ", ".join(parts)
