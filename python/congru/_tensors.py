"""Dense tensors, to and from NumPy and DLPack. NumPy is imported only when one crosses."""

from __future__ import annotations

import math
from functools import cache
from typing import TYPE_CHECKING, Any

from . import _native
from ._declare import cpp_class
from ._node import Node

if TYPE_CHECKING:

    class Attr(Node):
        """The base of constants."""

else:
    Attr = _native.base_of("congru.DenseAttr")

NUMPY_NAMES = {
    "bool": "bool",
    "index": "int64",
    **{f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{name: name for name in ("complex64", "complex128")},
}
# With each one's DLPack code, if DLPack holds it as ml_dtypes does.
ML_DTYPES = {
    "bf16": ("bfloat16", 4),
    "f8e4m3fn": ("float8_e4m3fn", 10),
    "f8e4m3fnuz": ("float8_e4m3fnuz", 11),
    "f8e5m2": ("float8_e5m2", 12),
    "f8e5m2fnuz": ("float8_e5m2fnuz", 13),
    "f8e8m0": ("float8_e8m0fnu", 14),
    "f6e2m3": ("float6_e2m3fn", None),
    "f6e3m2": ("float6_e3m2fn", None),
    "f4e2m1": ("float4_e2m1fn", None),
    **{f"{kind[0]}{bits}": (f"{kind}{bits}", None) for kind in ("int", "uint") for bits in (2, 4)},
}
BY_NUMPY_NAME = {name: dtype for dtype, name in NUMPY_NAMES.items()} | {
    name: dtype for dtype, (name, _) in ML_DTYPES.items()
}
NEEDS_COPY = "a tensor whose elements are all alike, or are under a byte, cannot be an array without a copy"
DLPACK_UNSIGNED = 1
BY_DLPACK_CODE = {code: dtype for dtype, (_, code) in ML_DTYPES.items() if code}


@cache
def numpy_module() -> Any:
    """An `import` in each call would be much of the cost of a small tensor."""
    import numpy

    return numpy


@cache
def element_type(dtype: Any) -> tuple[str, Any]:
    """Its name here, given NumPy's type, and the type in this machine's byte order if that is another."""
    if dtype.name not in BY_NUMPY_NAME:
        raise TypeError(f"a tensor cannot hold {dtype}")
    name = BY_NUMPY_NAME[dtype.name]
    return name, None if dtype.isnative or name in ML_DTYPES else dtype.newbyteorder("=")


@cache
def numpy_dtype(dtype: str) -> Any:
    numpy = numpy_module()
    if dtype in NUMPY_NAMES:
        return numpy.dtype(NUMPY_NAMES[dtype])
    if dtype not in ML_DTYPES:
        raise TypeError(f"NumPy has no type for {dtype}")
    import ml_dtypes

    return numpy.dtype(getattr(ml_dtypes, ML_DTYPES[dtype][0]))


def from_dlpack(values: Any) -> tuple[Any, str | None]:
    """A NumPy view. Elements of a type that NumPy lacks come as their bits, with the name of that type."""
    numpy = numpy_module()
    # PyTorch exports nothing that has a gradient, and may leave a conjugation or a negation for later.
    for settle in ("detach", "resolve_conj", "resolve_neg"):
        values = getattr(values, settle)() if hasattr(values, settle) else values
    dtype = BY_DLPACK_CODE.get(_native.dlpack_code(values) or 0)
    try:
        return numpy.from_dlpack(_native.typed_as(values, DLPACK_UNSIGNED, False) if dtype else values), dtype
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"its elements cannot be read: {error}") from None


def starts_with_float(values: Any) -> bool:
    while isinstance(values, (list, tuple)):
        values = values[0]
    return isinstance(values, float)


def as_array(values: Any) -> Any:
    """For anything but an object that has only DLPack."""
    numpy = numpy_module()
    array = numpy.asarray(values, order="C")
    if (
        isinstance(values, (list, tuple, range))
        and array.size
        and array.dtype.char == "d"
        and not starts_with_float(values)
    ):
        # NumPy makes floats of integers that it takes for both signed and unsigned.
        exact = numpy.array(values, object)
        if all(isinstance(it, (int, numpy.integer)) for it in exact.flat):
            integers = [int(it) for it in exact.flat]
            array = numpy.array(integers, "int64" if min(integers) < 0 else "uint64").reshape(array.shape)
    return array


def elements(values: Any) -> tuple[Any, str]:
    """A contiguous NumPy array that the native module can read, and its element type."""
    numpy = numpy_module()
    if not isinstance(values, numpy.ndarray):
        if hasattr(values, "__dlpack__") and not isinstance(values, DenseAttr):
            values, dtype = from_dlpack(values)
            if dtype:
                return numpy.asarray(values, order="C"), dtype
        values = as_array(values)
    array = numpy.asarray(values, order="C")
    dtype, swapped = element_type(array.dtype)
    if dtype in ML_DTYPES:
        return array.view(f"u{array.itemsize}"), dtype
    return array if swapped is None else array.astype(swapped), dtype


def keeps_nan_bits(own: str, dtype: str | None) -> bool:
    """Whether a NaN that NumPy widens has a sign or a payload that `dtype` keeps, and that C++ would not give it."""
    return own.endswith("fnuz") or (own in ("f16", "bf16") and dtype in ("f64", "complex128"))


@cpp_class("congru.DenseAttr")
class DenseAttr(Attr):
    """A constant tensor of numbers. It owns its elements, and nothing can change them."""

    __module__ = "congru"
    type: Any
    data: bytes
    splat: bool

    @staticmethod
    def get(context: _native.Context, values: Any, dtype: str | None = None) -> DenseAttr:
        """The interned tensor for an array, anything with `__dlpack__`, or nested lists. The elements are copied.

        With a `dtype`, floats round to the nearest, and a number that does not fit is an error.
        """
        if dtype is not None and not isinstance(dtype, str):
            raise TypeError(f'dtype is a name such as "f32", and not {dtype!r}')
        if (tensor := _native.dense_if_plain(context, values, dtype)) is not None:
            return tensor
        array, own = elements(values)
        if dtype not in (None, own) and keeps_nan_bits(own, dtype):
            array, own = array.view(numpy_dtype(own)).astype("float64"), "f64"
        return _native.dense(context, array, own, dtype)

    @property
    def dtype(self) -> str:
        return _native.dtype_of(self)

    @property
    def shape(self) -> tuple[int, ...]:
        return _native.shape_of(self)

    @property
    def _has_view(self) -> bool:
        """Whether it is stored as an array is."""
        return not _native.is_packed(self) and not (self.splat and math.prod(self.shape) > 1)

    def numpy(self) -> Any:
        """A contiguous, read-only array. It is a view, unless the elements are all alike or are under a byte."""
        numpy = numpy_module()
        shape = self.shape
        stored = numpy.frombuffer(_native.stored_elements(self), numpy_dtype(self.dtype))
        if stored.size == math.prod(shape):
            return stored.reshape(shape)
        spread = numpy.broadcast_to(stored, shape).copy()
        spread.flags.writeable = False
        return spread

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False and not self._has_view:
            raise ValueError(NEEDS_COPY)
        return numpy_module().array(self.numpy(), dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __dlpack__(
        self, *, max_version: tuple[int, int] | None = None, copy: bool | None = None, **options: Any
    ) -> Any:
        """A consumer may ignore that memory is read-only, as PyTorch does. So only `copy=False` lends it."""
        lends = copy is False
        if self.dtype in ML_DTYPES and not ML_DTYPES[self.dtype][1]:
            raise BufferError(f"{self.dtype} has no form in DLPack")
        if lends and not self._has_view:
            raise BufferError(NEEDS_COPY)
        if lends and (not max_version or max_version < (1, 0)):
            raise BufferError("before version 1, DLPack cannot say that a tensor is read-only, so it needs a copy")
        array = self.numpy() if lends else self.numpy().copy()
        if self.dtype in ML_DTYPES:
            array = _native.typed_as(array.view(f"u{array.itemsize}"), ML_DTYPES[self.dtype][1] or 0, not lends)
        return array.__dlpack__(max_version=max_version, **options)
