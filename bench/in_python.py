"""The peers that run in this process: NumPy for tensors.cpp, and CPython for the interpreter."""

import timeit
from collections.abc import Callable
from functools import partial

import ml_dtypes
import numpy as np

TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8e4m3fn": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    "i8": np.int8,
    "i64": np.int64,
}


def nanoseconds(work: Callable[[], object], count: int, rounds: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=rounds)) * 1e9 / count


def numpy_conversion(source: str, target: str) -> float:
    """As in tensors.cpp, a read fills an array that is there already, and the rest make a new one."""
    values = (np.random.default_rng(1).standard_normal(10**6) * (10 if source == "i64" else 1)).astype(TYPES[source])
    out = np.zeros(values.size, TYPES[target])
    is_read = target == "f32" and source != "f64"
    work = partial(np.copyto, out, values, casting="unsafe") if is_read else partial(values.astype, TYPES[target])
    return nanoseconds(work, values.size, 15)


def python_matmul() -> float:
    """The loops of examples/kernels/matmul.loops."""
    n = 40
    a = [[1.0] * n for _ in range(n)]

    def run() -> None:
        c = [[0.0] * n for _ in range(n)]
        for i0 in range(0, n, 4):
            for j0 in range(0, n, 4):
                tile = [[0.0] * 4 for _ in range(4)]
                for i in range(min(4, n - i0)):
                    for j in range(min(4, n - j0)):
                        tile[i][j] = 0.0
                        for p in range(n):
                            tile[i][j] += a[i0 + i][p] * a[p][j0 + j]
                        c[i0 + i][j0 + j] = tile[i][j]

    return nanoseconds(run, n**3, 15)
