"""Attributes, and tensors to and from NumPy."""

import gc
import re

import congru
import ml_dtypes
import numpy as np
import pytest
from congru import Context, DenseAttr, models

PLAIN = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8", "c16"]
IN_DLPACK = ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"]
PACKED = ["int2", "uint2", "int4", "uint4", "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn"]


@pytest.mark.parametrize("dtype", [*PLAIN, *(getattr(ml_dtypes, name) for name in IN_DLPACK + PACKED)], ids=str)
@pytest.mark.parametrize("shape", [(), (0, 2), (7,), (3, 5)], ids=str)
def test_an_array_comes_back_bit_for_bit(dtype, shape):
    context = Context()
    for array in (np.ones(shape), np.random.default_rng(0).integers(-2, 2, shape)):
        array = np.asarray(array).astype(dtype).T
        tensor = DenseAttr.get(context, array)
        back = np.asarray(tensor)
        assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
        assert back.flags.c_contiguous and not back.flags.writeable
        assert DenseAttr.get(context, array.copy()) is tensor and congru.load(congru.save(tensor)) == tensor


@pytest.mark.parametrize("dtype", ["?", *(getattr(ml_dtypes, name) for name in PACKED)], ids=str)
def test_only_the_bits_of_a_packed_element_count(dtype):
    noise = np.random.default_rng(0).integers(0, 256, 2055, np.uint8)
    noise[::3] = 0
    width = 1 if dtype == "?" else int(re.findall(r"\d", dtype.__name__)[0])
    codes = (noise != 0).view("u1") if dtype == "?" else noise % 2**width
    tensor = DenseAttr.get(Context(), noise.view(dtype))
    bits = np.unpackbits(codes[:, None], axis=1, count=width, bitorder="little")
    assert tensor.data == np.packbits(bits, bitorder="little").tobytes()
    assert tensor.numpy().tobytes() == codes.tobytes()
    widened = DenseAttr.get(Context(), noise.view(dtype), "f32")
    assert widened.numpy().tobytes() == codes.view(dtype).astype("f4").tobytes()


def test_a_conversion_gives_what_numpy_does():
    context = Context()
    floats = np.random.default_rng(0).standard_normal(1031, np.float32)
    targets = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "f8e4m3fn": ml_dtypes.float8_e4m3fn, "f32": "f4", "f64": "f8"}
    for source in ("?", "i1", "i8", "f2", "f4", ml_dtypes.bfloat16, ml_dtypes.int4, ml_dtypes.float8_e5m2):
        array = floats.astype(source)
        for name, target in targets.items():
            expected = array.astype("f4").astype(target)
            assert DenseAttr.get(context, array, name).numpy().tobytes() == expected.tobytes(), (source, name)


def test_a_nan_is_widened_as_numpy_does():
    for array in (np.uint16([0xFE55, 0]).view("f2"), np.uint8([0x80, 0]).view(ml_dtypes.float8_e4m3fnuz)):
        assert DenseAttr.get(Context(), array, "f64").numpy().tobytes() == array.astype("f8").tobytes()


def test_a_tensor_that_all_cores_share():
    codes = np.random.default_rng(0).integers(-8, 8, 2**22 + 3, np.int8)
    assert (DenseAttr.get(Context(), codes, "i4").numpy().view("i1") == codes & 15).all()
    codes[-2] = 8
    with pytest.raises(congru.Error, match=f"index {2**20 + 1}: 8 does not fit"):
        DenseAttr.get(Context(), codes[-(2**20) - 3 :], "i4")


class Foreign:
    """It has DLPack, and nothing else."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()


@pytest.mark.parametrize("dtype", ["f4", *(getattr(ml_dtypes, name) for name in IN_DLPACK)], ids=str)
def test_dlpack_both_ways(dtype):
    context = Context()
    tensor = DenseAttr.get(context, np.float32([[1, 2], [4, 8]]).astype(dtype))
    assert DenseAttr.get(context, Foreign(tensor)) is tensor


def test_a_tensor_is_not_copied_out_and_cannot_be_changed():
    source = np.arange(1000, dtype="f4")
    tensor = DenseAttr.get(Context(), source)
    source[:] = 0
    views = [tensor.numpy(), np.asarray(tensor), np.asarray(tensor, copy=False), np.from_dlpack(tensor, copy=False)]
    del tensor
    gc.collect()
    for view in views:
        assert view.ctypes.data == views[0].ctypes.data and view[999] == 999
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.setflags(write=True)


@pytest.mark.parametrize("values", [[1.0, 2.0], [1.0, 1.0], [True, False]], ids=str)
def test_dlpack_lends_nothing_unless_it_is_asked_to(values):
    tensor = DenseAttr.get(Context(), values)
    for taken in (np.from_dlpack(tensor), np.from_dlpack(tensor, copy=True), np.array(tensor)):
        assert taken.flags.c_contiguous
        taken[0] = 0
        assert taken.tolist() == [0, values[1]] and tensor.numpy().tolist() == values


def test_a_copy_that_is_forbidden_is_an_error():
    context = Context()
    for values in ([1.0, 1.0], [True, False]):
        with pytest.raises(ValueError, match="copy"):
            np.asarray(DenseAttr.get(context, values), copy=False)
        with pytest.raises(BufferError, match="copy"):
            np.from_dlpack(DenseAttr.get(context, values), copy=False)
    with pytest.raises(ValueError, match="copy"):
        np.asarray(DenseAttr.get(context, [1.0, 2.0]), "f4", copy=False)
    with pytest.raises(BufferError, match="copy"):
        DenseAttr.get(context, [1.0, 2.0]).__dlpack__(copy=False)


class Transposed(Foreign):
    """Each export is a new copy, which only its consumer keeps alive, with the first axis running fastest."""

    def __dlpack__(self, **options):
        bits = self.tensor.numpy().view("u2").copy().T
        return congru._native.typed_as(bits, 4, True).__dlpack__(**options)


def test_what_a_producer_exports_is_held_until_it_has_been_read():
    array = np.random.default_rng(0).standard_normal((600, 500)).astype(ml_dtypes.bfloat16)
    context = Context()
    tensor = DenseAttr.get(context, array)
    for producer, expected in ((Foreign(tensor), array), (Transposed(tensor), array.T)):
        assert DenseAttr.get(context, producer) is DenseAttr.get(context, expected)
        assert models.hash({"a": producer, "b": producer}) == models.hash({"a": expected, "b": expected})


def test_byte_order_and_lists():
    context = Context()
    tensor = DenseAttr.get(context, [[1, 2]], "i32")
    assert (tensor.dtype, tensor.shape) == ("i32", (1, 2)) and DenseAttr.get(
        context, np.array([[1, 2]], ">i4")
    ) is tensor
    assert DenseAttr.get(context, [2**64 - 1, 1], "u64").numpy().tolist() == [2**64 - 1, 1]
    for integers in ([np.int64(-1), np.uint64(1)], range(2**63 - 1, 2**63 + 1)):
        assert DenseAttr.get(context, integers).numpy().tolist() == list(integers)
    with pytest.raises(TypeError, match="cannot hold"):
        DenseAttr.get(context, ["a"])


@pytest.mark.parametrize(("values", "dtype"), [(np.int64([300]), "i8"), ([1.5], "i32"), ([9], "i4"), ([-1], "u8")])
def test_a_number_that_does_not_fit_is_refused(values, dtype):
    with pytest.raises(congru.Error, match="fit"):
        DenseAttr.get(Context(), values, dtype)


def test_a_context_interns_and_collects():
    context = Context()
    name = context.intern(congru.StringAttr("a"))
    assert context.intern(congru.ArrayAttr([congru.StringAttr("a")])).elements[0] is name
    assert len(context) == 2 and context.collect() == 1 and len(context) == 1
