"""The base of every node, and the bases of attributes."""

from __future__ import annotations

import shutil
import subprocess
from typing import TYPE_CHECKING, Any, TypeVar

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
        cls._as_written = dict(vars(cls))  # type: ignore[attr-defined]  # Accessors will take the defaults' places.

    def __replace__(self, /, **changes: Any) -> Self:
        return _native.replace(self, changes)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Free variables are pickled as objects of their own, so that terms which share one still do.
        saved, shared, classes = _native.parts_to_pickle(self)
        return _unpickle, (saved, shared, [cls for cls in classes if cls.__module__ != "congru"])

    def _repr_svg_(self) -> str | None:
        """For Jupyter, if Graphviz is installed."""
        text = _native.to_dot(self) if shutil.which("dot") else ""
        if not text or text.count("\n") > MOST_DRAWN:
            return None
        return subprocess.run(["dot", "-Tsvg"], input=text, capture_output=True, encoding="utf-8", check=True).stdout


_native.set_root(Node)


def _unpickle(saved: bytes, shared: tuple[Node, ...], _classes: list[type[Node]]) -> Node:
    """Unpickling the classes has imported their modules."""
    from ._declare import finish_all

    finish_all()
    return _native.unpickle(saved, shared)


def replace(node: N, /, **changes: Any) -> N:
    """A node with other values in those fields."""
    return _native.replace(node, changes)
