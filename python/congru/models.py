"""Model files, and the graph IR. Its nodes are classes here, such as `models.Op`. Long calls release the GIL."""

from __future__ import annotations

import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Union

from . import _native
from ._native import Context, Pattern, in_place_of, name_of, operands, operator_of, output, value_type
from ._node import Node
from ._patterns import Rules, Step
from ._tensors import DenseAttr, elements
from ._terms import Environment

__all__ = [
    "Builder",
    "Change",
    "Dedup",
    "Diff",
    "Elements",
    "Model",
    "Stats",
    "Written",
    "dedup",
    "diff",
    "hash",
    "in_place_of",
    "name_of",
    "operands",
    "operator_of",
    "output",
    "read",
    "stats",
    "value_type",
    "write",
]

_native.add_classes(sys.modules[__name__], "graph.")
if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


File = Union[str, "os.PathLike[str]"]


@dataclasses.dataclass
class Model:
    """To edit one, give it another `program`, or change its `metadata`."""

    program: Any = None
    metadata: dict[str, str] = dataclasses.field(default_factory=dict)
    _as_read: _native.Model = dataclasses.field(default_factory=_native.Model, repr=False, compare=False)
    # A program, and its weights once they have been asked for.
    _weights: tuple[Any, Any] = dataclasses.field(default=(None, None), init=False, repr=False, compare=False)

    @property
    def weights(self) -> Mapping[str, Any]:
        """Its tensors, by name. To change one, rewrite its `Constant`."""
        weights: Mapping[str, Any] | None
        program, weights = self._weights
        if weights is None or program is not self.program:
            program = self.program
            weights = _native.Map(self._as_read.edited(program, self.metadata).weights)
            self._weights = program, weights
        return weights

    def apply(self, rules: Rules, trace: list[Step] | None = None, *, environment: Environment | None = None) -> Model:
        """A new model. A new operation takes the name and the type of the value that it replaces."""
        if self.program is None:
            raise _native.Error("a model that has only weights has no operations for rules to change")
        program = rules._apply(self.program, trace, environment, is_program=True)
        return dataclasses.replace(self, program=program, metadata=dict(self.metadata))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        if (self.program, self.metadata) != (other.program, other.metadata):
            return False
        return self.program is not None or hash(self) == hash(other)  # A checkpoint's weights are in neither.

    def _native(self) -> _native.Model:
        return self._as_read.edited(self.program, self.metadata)


Source = Union[File, Model, Mapping[str, Any]]  # noqa: UP007
"""A file, a model, or a checkpoint in memory: names and arrays, as in a state dict or an `.npz`."""


def named_elements(name: str, values: Any) -> tuple[str, Any, str]:
    if not isinstance(name, str):
        raise TypeError(f"a checkpoint's names are text, and not {name!r}")
    try:
        return name, *elements(values)
    except TypeError as error:
        raise TypeError(f"the checkpoint's {name!r}: {error}") from None


class Opened:
    """A source as the native module takes it."""

    def __init__(self, source: Source, needs_model: bool = False) -> None:
        self.native: Any
        if isinstance(source, Model):
            self.name, self.native = "the model", source._native()
        elif isinstance(source, Mapping):
            arrays = [named_elements(name, values) for name, values in source.items()]
            self.name, self.native = "the checkpoint", _native.checkpoint(arrays)
        else:
            self.name = os.fsdecode(source)
            self.native = _native.read(Context(), source, False) if needs_model else source


def read(path: File, context: Context | None = None, *, mapped: bool = False) -> Model:
    """An ONNX, safetensors or GGUF file. `mapped` saves a copy in memory, and then the file must not change."""
    native = _native.read(Context() if context is None else context, path, not mapped)
    return Model(native.program, dict(native.metadata), native)


class Written(NamedTuple):
    bytes: int
    data_files: tuple[Path, ...]
    unused_data: tuple[Path, ...]


def write(model: Model, path: File, external_data: Literal["as_read", "large", "none"] = "as_read") -> Written:
    """Writes ONNX, as safely as `dedup` does."""
    if not isinstance(model, Model):
        raise TypeError(f"write takes a Model, and not {type(model).__name__}")
    policies = ["as_read", "large", "none"]
    if external_data not in policies:
        raise ValueError(f"external_data is one of {policies}")
    return Written(*_native.write(model._native(), path, policies.index(external_data)))


def hash(source: Source, form: Literal["full", "structure", "weights"] = "full") -> bytes:
    """The digest that `congru hash` prints."""
    opened = Opened(source)
    return bytes.fromhex(_native.hash_model(opened.native, form))


class Stats(NamedTuple):
    bytes: int
    nodes: int
    repeated_nodes: int
    operators: dict[str, int]
    weights: dict[str, tuple[int, int]]
    """By element type: how many tensors, and how many bytes."""
    largest: tuple[tuple[tuple[str, ...], str, int], ...]
    """This and the next two have names, a type and bytes."""
    duplicates: tuple[tuple[tuple[str, ...], str, int], ...]
    splats: tuple[tuple[tuple[str, ...], str, int], ...]
    unused: tuple[str, ...]
    inputs: tuple[tuple[str, str], ...]
    """This and the next have a name and a type."""
    outputs: tuple[tuple[str, str], ...]
    opsets: Mapping[str, int]
    parameters: int
    non_finite: tuple[tuple[str, int, int], ...]
    """A name, and how many NaNs and infinities."""
    transposed: tuple[tuple[tuple[str, ...], str, int], ...]
    unnamed_bytes: int


def stats(source: Source) -> Stats:
    opened = Opened(source)
    size, nodes, repeated, operators, weights, *rest = _native.stats(opened.native)
    counts = {name: count for name, count, _ in operators}
    return Stats(size, nodes, repeated, counts, {name: (count, total) for name, count, total in weights}, *rest)


class Elements(NamedTuple):
    differing: int
    total: int
    largest: float
    relative: float


class Change(NamedTuple):
    subject: str
    change: str
    name: str
    old_name: str
    what: str
    part: str
    before: str
    after: str
    removed: tuple[str, ...]
    added: tuple[str, ...]
    elements: Elements | None


class Diff:
    """It prints as the command's report."""

    def __init__(self, native: _native.ModelDiff, names: tuple[str, str]) -> None:
        self._native, self._names = native, names
        self.changes = [Change._make((*rest, figures and Elements(*figures))) for *rest, figures in native.changes]
        self.same = not self.changes

    def report(self, in_full: bool = False) -> str:
        return "\n".join(self._native.report(*self._names, in_full))

    def to_dot(self) -> str:
        return self._native.to_dot()

    def __repr__(self) -> str:
        return self.report()


def diff(a: Source, b: Source, *, atol: float = 0, rtol: float = 0, ignore: Iterable[str] = ()) -> Diff:
    """What changed from `a` to `b`, as `congru diff` finds it."""
    if not (atol >= 0 and rtol >= 0):
        raise ValueError("a tolerance must be a number, and not negative")
    is_mixed = any(isinstance(source, (Model, Mapping)) for source in (a, b))
    first, second = Opened(a, is_mixed), Opened(b, is_mixed)
    return Diff(
        _native.diff_models(first.native, second.native, atol, rtol, patterns(ignore)), (first.name, second.name)
    )


def patterns(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class Dedup(NamedTuple):
    bytes_before: int
    bytes_after: int
    merged: tuple[tuple[str, str], ...]
    """Each name that was removed, with the one that was kept."""
    left_alone: tuple[tuple[str, str], ...]
    """Each with its reason."""
    data_files: tuple[Path, ...]
    unused_data: tuple[Path, ...]


def dedup(
    source: File | Sequence[File],
    output: File = "",
    *,
    keep: Iterable[str] = (),
    dry_run: bool = False,
    transposed: bool = False,
) -> Dedup:
    """Merges what repeats in an ONNX file, or in several that then share one data file in the folder `output`."""
    inputs = [source] if isinstance(source, (str, os.PathLike)) else list(source)
    return Dedup(
        *_native.dedup(inputs, not isinstance(source, (str, os.PathLike)), output, patterns(keep), dry_run, transposed)
    )


OPERATORS = _native.operator_names()


class Builder:
    """Makes operations as the reader does. It is for a model, a program, or opsets such as `{"ai.onnx": 21}`.

    Each standard operator is a method: `op.Conv(x, w, strides=[2, 2])` is `op("Conv", x, w, strides=[2, 2])`.
    """

    def __init__(self, target: Model | Node | Mapping[str, int], context: Context | None = None) -> None:
        self.context = Context() if context is None else context
        self._native = _native.Builder(self.context, target.program if isinstance(target, Model) else target)

    def __call__(self, name: str, /, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """An operation from terms, or a pattern if any argument is one. With several outputs, a tuple of those.

        A number, a list of numbers or an array stands for a constant.
        """
        given = [self.constant(it) if hasattr(it, "__dlpack__") or hasattr(it, "__array__") else it for it in inputs]
        made = self._native.call(name, given, self._with_tensors(attributes), outputs)
        return made if outputs == 1 else tuple(output(made, index) for index in range(outputs))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OPERATORS:
            raise AttributeError(f"ONNX has no operator {name!r}", name=name, obj=self)
        return functools.partial(self, OPERATORS[name])

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *OPERATORS]

    def _with_tensors(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {
            key: DenseAttr.get(self.context, value) if getattr(value, "ndim", 0) != 0 else value
            for key, value in attributes.items()
        }

    def op(self, name: str, inputs: Iterable[Node | None], /, *, outputs: int = 1, **attributes: Any) -> Any:
        """None is an omitted input. An attribute may be an array."""
        return self._native.op(name, list(inputs), self._with_tensors(attributes), outputs)

    def pattern(self, name: str, inputs: Iterable[Pattern | Node | None], outputs: int = 1) -> Pattern:
        return self._native.pattern(name, list(inputs), outputs)

    def constant(self, values: Any, name: str = "") -> Any:
        return _native.graph_constant(values if isinstance(values, Node) else DenseAttr.get(self.context, values), name)

    @staticmethod
    def input(name: str, type: str) -> Any:
        return _native.graph_input(name, type)

    @staticmethod
    def graph(inputs: Iterable[Node], outputs: Iterable[Node]) -> Any:
        return _native.subgraph(list(inputs), list(outputs))

    def program(self, inputs: Iterable[Node], outputs: Iterable[tuple[str, str, Node]]) -> Any:
        """Each output is a name, a type and a value."""
        return self._native.program(list(inputs), list(outputs))
