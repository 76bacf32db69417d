"""Quantised weights in files without a graph, which have their scales beside them."""

import ml_dtypes
import numpy as np
import pytest
from harness import changes, noise
from safetensors.numpy import save_file

FP8 = ml_dtypes.float8_e4m3fn


def saved(path, tensors):
    save_file({name: np.asarray(values, order="C") for name, values in tensors.items()}, path)
    return path


def quantised(w, block, kind=FP8):
    """Codes, a scale for each block, and the values that they stand for."""
    counts = [-(-length // size) for length, size in zip(w.shape, block, strict=True)]
    scales = (np.abs(w).max() / 100 * (1 + np.abs(noise(*counts, seed=7)))).astype("f")
    spread = scales[np.ix_(*(np.arange(length) // size for length, size in zip(w.shape, block, strict=True)))]
    codes = (w / spread).astype(kind)
    return codes, scales, codes.astype("f") * spread


@pytest.mark.parametrize("kind", [FP8, ml_dtypes.float8_e5m2, np.int8])
@pytest.mark.parametrize(
    ("name", "shape", "block", "stored"),
    [
        ("fc.weight_scale", (40, 40), (40, 40), ()),
        ("fc.scale_weight", (40, 40), (40, 40), (1,)),
        ("fc.weight_scale", (40, 40), (1, 40), (40, 1)),
        ("fc.weight_scale", (40, 40), (1, 40), (40,)),
        ("fc.weight_scale", (6, 96), (1, 32), (6, 3)),
        ("fc.weight_scale", (6, 120), (1, 24), (6, 5)),
        ("fc.weight_scale_inv", (576, 200), (128, 128), (5, 2)),
        ("fc.scale", (3, 64, 40), (1, 32, 32), (3, 2, 2)),
    ],
)
def test_codes_are_judged_with_their_scales(kind, name, shape, block, stored):
    w = noise(*shape) / 50
    codes, scales, values = quantised(w, block, kind)
    a = saved("a.safetensors", {"fc.weight": w})
    b = saved("b.safetensors", {"fc.weight": codes, name: scales.reshape(stored)})
    error = float(np.abs(values - w).max())
    for pair in ((a, b), (b, a)):
        (found,) = changes(*pair)
        assert found["dequantised"] and found["elements"]["largest"] == pytest.approx(error)
    assert changes(a, b, "--atol", str(error * 1.01)) == [] != changes(a, b, "--atol", str(error * 0.99))


def test_a_zero_point_and_a_bare_parameter():
    codes = np.arange(12, dtype="u1").reshape(3, 4)
    scale, zero = np.float32([[1], [2], [3]]), np.uint8([[4], [5], [6]])
    a = saved("a.safetensors", {"down_proj": (codes.astype("f") - zero) * scale})
    b = saved("b.safetensors", {"down_proj": codes, "down_proj_scale": scale, "down_proj_zero_point": zero})
    assert [found["elements"]["largest"] for found in changes(a, b)] == [0]


def test_a_changed_scale_is_judged_by_the_values_and_its_codes_are_not_changed():
    codes = np.float32([[448, 1], [2, 3]]).astype(FP8)
    a, b = (saved(f"{i}.safetensors", {"fc.weight": codes, "fc.weight_scale": np.float32(i / 1024)}) for i in (1, 2))
    for flags in ([], ["--atol", "0.01"]):
        (found,) = changes(a, b, *flags)
        assert (found["name"], found["elements"]["largest"]) == ("fc.weight_scale", 448 / 1024)
    (found,) = changes(a, saved("bare.safetensors", {"fc.weight": codes}), "--atol", "1000")
    assert (found["change"], found["name"]) == ("removed", "fc.weight_scale")


def test_other_codes_for_the_same_values_are_one_change():
    a, b = (
        saved(f"{i}.safetensors", {"fc.weight": np.float32([[i, 2 * i]]).astype(FP8), "fc.scale": np.float32(1 / i)})
        for i in (1, 2)
    )
    assert [(found["name"], found["elements"]["largest"]) for found in changes(a, b)] == [("fc.weight", 0)]


@pytest.mark.parametrize("scale", [np.ones((3, 1), "f"), np.ones((4, 4, 4), "f"), np.ones(0, "f"), np.int32([2])])
def test_a_scale_that_does_not_fit_is_just_a_tensor(scale):
    a = saved("a.safetensors", {"fc.weight": noise(4, 4)})
    found = changes(a, saved("b.safetensors", {"fc.weight": np.ones((4, 4), "i1"), "fc.weight_scale": scale}))
    assert sorted(one["change"] for one in found if "elements" not in one) == ["added", "changed"]
