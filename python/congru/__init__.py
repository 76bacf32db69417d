"""Nodes, containers, structural identity and passes for tensor compilers. The manual is in docs/python.md."""

import sys as _sys
from pathlib import Path as _Path
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from . import _native  # isort: skip  It comes first, since it may put back the modules of an earlier import.
from . import _containers  # noqa: F401  It completes Map, Set and Array.
from ._annotations import DType, f32, i8, i16, i32, u8, u16, u32, u64
from ._declare import cpp_class, distinct, node, struct, variable
from ._native import (
    Analysis,
    Array,
    Context,
    Cursor,
    Error,
    Map,
    Match,
    Pattern,
    Set,
    Uses,
    Walk,
    anything,
    children,
    either,
    free_variables,
    freshen,
    in_order,
    maybe,
    merge_equal,
    only_use,
    save,
    through,
    to_dot,
    to_string,
)
from ._native import base_of as cpp_base
from ._node import Node, replace
from ._operators import greatest, least
from ._patterns import Hole, Rest, Rules, Step, match, pattern
from ._tensors import Attr, DenseAttr
from ._terms import (
    Difference,
    Environment,
    diff,
    equal,
    find_renaming,
    fingerprint,
    load,
    mutate,
    rewrite,
    substitute,
    unique_names,
    walk,
)

# The classes of these two are made from C++, on bases that must exist by now.
from . import loops, models  # isort: skip

__version__: str = _native.version
_native.add_classes(__import__(__name__), "congru.")
_native.modules.update({name: it for name, it in _sys.modules.copy().items() if name.partition(".")[0] == __name__})
if _TYPE_CHECKING:
    ArrayAttr: _Any
    BoolAttr: _Any
    DenseStringAttr: _Any
    Dialect: _Any
    DictionaryAttr: _Any
    DistinctAttr: _Any
    FloatAttr: _Any
    IntegerAttr: _Any
    StringAttr: _Any
    TypeAttr: _Any


def cmake_dir() -> _Path:
    """Where `find_package(congru_python)` finds what a C++ module of your own needs."""
    return _Path(__file__).parent


__all__ = [
    "Analysis",
    "Array",
    "ArrayAttr",
    "Attr",
    "BoolAttr",
    "Context",
    "Cursor",
    "DType",
    "DenseAttr",
    "DenseStringAttr",
    "Dialect",
    "DictionaryAttr",
    "Difference",
    "DistinctAttr",
    "Environment",
    "Error",
    "FloatAttr",
    "Hole",
    "IntegerAttr",
    "Map",
    "Match",
    "Node",
    "Pattern",
    "Rest",
    "Rules",
    "Set",
    "Step",
    "StringAttr",
    "TypeAttr",
    "Uses",
    "Walk",
    "anything",
    "children",
    "cmake_dir",
    "cpp_base",
    "cpp_class",
    "diff",
    "distinct",
    "either",
    "equal",
    "f32",
    "find_renaming",
    "fingerprint",
    "free_variables",
    "freshen",
    "greatest",
    "i8",
    "i16",
    "i32",
    "in_order",
    "least",
    "load",
    "loops",
    "match",
    "maybe",
    "merge_equal",
    "models",
    "mutate",
    "node",
    "only_use",
    "pattern",
    "replace",
    "rewrite",
    "save",
    "struct",
    "substitute",
    "through",
    "to_dot",
    "to_string",
    "u8",
    "u16",
    "u32",
    "u64",
    "unique_names",
    "variable",
    "walk",
]
