"""Tensors from Python, beside NumPy on the same arrays."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial

import ml_dtypes
import numpy as np
from commands import Row
from congru import Context, DenseAttr
from in_python import TYPES
from numpy.typing import NDArray

COUNT = 10**6


def race(work: str, ours: Callable[[], object], theirs: Callable[[], object], calls: int = 1, count: int = 1) -> Row:
    """The two take turns, and each keeps its best."""
    turns = [[timeit.timeit(side, number=calls) for side in (ours, theirs)] for _ in range(40)]
    our_best, their_best = (min(times) * 1e9 / calls / count for times in zip(*turns, strict=True))
    return Row(f"{work}, from Python", "ns", our_best, "NumPy", their_best)


def new_tensor(values: object, dtype: str) -> DenseAttr:
    return DenseAttr.get(Context(), values, dtype)


def unpack_nibbles(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    spread = np.empty(2 * packed.size, np.uint8)
    spread[::2] = packed & 15
    spread[1::2] = packed >> 4
    return spread


def large_rows() -> Iterator[Row]:
    """For each element."""
    floats = np.random.default_rng(1).standard_normal(COUNT, np.float32)
    for dtype in ("f16", "bf16"):
        ours, theirs = partial(new_tensor, floats, dtype), partial(floats.astype, TYPES[dtype])
        yield race(f"f32 to {dtype}", ours, theirs, count=COUNT)
    mask = DenseAttr.get(Context(), floats > 0)
    unpack_bits = partial(np.unpackbits, np.frombuffer(mask.data, np.uint8), bitorder="little")
    yield race("bool to an array", mask.numpy, unpack_bits, count=COUNT)
    codes = DenseAttr.get(Context(), floats.astype(np.int8).astype(ml_dtypes.int4))
    nibbles = np.frombuffer(codes.data, np.uint8)
    yield race("i4 to an array", codes.numpy, partial(unpack_nibbles, nibbles), count=COUNT)


def small_rows() -> Iterator[Row]:
    """For each call. The Context has the tensor already."""
    context = Context()
    array = np.arange(4, dtype=np.float32)
    tensor = DenseAttr.get(context, array)
    stored = tensor.data
    sides: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "get": (lambda: DenseAttr.get(context, array), lambda: array.copy()),
        "numpy()": (lambda: tensor.numpy(), lambda: np.frombuffer(stored, np.float32).reshape(4)),
        "shape": (lambda: tensor.shape, lambda: array.shape),
    }
    for name, (ours, theirs) in sides.items():
        yield race(f"{name} of 4 elements", ours, theirs, calls=2000)


def rows() -> Iterator[Row]:
    yield from large_rows()
    yield from small_rows()
