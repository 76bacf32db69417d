"""The loop IR. Its nodes are classes here, such as `loops.For`, with the fields that C++ gives them."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._native import cse, parse, simplify, specialize, to_text
from ._node import Node
from ._tensors import DenseAttr

__all__ = ["cse", "interpret", "parse", "simplify", "specialize", "to_text", "unroll"]

_native.add_classes(sys.modules[__name__], "loops.")
if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


def unroll(kernel: Node, most_trips: int = 0) -> Any:
    """Writes out each loop with constant bounds that is marked, or runs at most that often."""
    return _native.unroll(kernel, most_trips)


def interpret(
    kernel: Node, arguments: Mapping[str, Any], intrinsics: Callable[[str, tuple[Any, ...]], Any] | None = None
) -> dict[str, Any]:
    """Runs a kernel on arrays and numbers, by name. Returns the buffers that are not inputs, as read-only arrays."""
    context, parameters = _native.Context(), {parameter.name: parameter for parameter in kernel.parameters}  # type: ignore[attr-defined]

    def tensor(name: str, value: Any) -> DenseAttr:
        if name not in parameters:
            raise TypeError(f"the kernel has no parameter {name!r}")
        takes_its_type = isinstance(value, (int, float)) and hasattr(parameters.get(name), "type")
        return DenseAttr.get(context, value, parameters[name].type if takes_its_type else None)

    results = _native.interpret(kernel, {name: tensor(name, value) for name, value in arguments.items()}, intrinsics)
    return {name: result.numpy() for name, result in results.items()}
