"""Tensors to and from the real PyTorch. It is large, so these tests run only where it is installed."""

import congru
import ml_dtypes
import numpy as np
import pytest
from congru import Context, DenseAttr, models

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

NAMES = ["float32", "float16", "int64", "bool", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
LAYOUTS = {
    "plain": lambda it: it,
    "transposed": lambda it: it.T,
    "sliced": lambda it: it[1::2, 3:],
    "expanded": lambda it: it[:1].expand(700, -1),
    "scalar": lambda it: it[2, 3],
    "empty": lambda it: it[:0],
}


def as_numpy(tensor, name):
    return tensor.float().numpy().astype(getattr(ml_dtypes, name, name))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_tensor_of_any_layout_is_read_whole(name, layout):
    source = torch.randint(0, 8, (600, 500), generator=torch.Generator().manual_seed(0)).to(getattr(torch, name))
    tensor, context = LAYOUTS[layout](source), Context()
    expected = as_numpy(tensor, name)
    assert DenseAttr.get(context, tensor) is DenseAttr.get(context, expected)
    assert {models.hash({"w": tensor}) for _ in range(3)} == {models.hash({"w": expected})}
    assert models.diff({"w": tensor}, {"w": expected}).same
    back = torch.from_dlpack(DenseAttr.get(context, tensor))
    assert back.dtype == tensor.dtype and back.is_contiguous() and torch.equal(back.float(), tensor.float())


def test_what_pytorch_has_put_off_is_done():
    values = torch.tensor([1 + 2j, 3 - 4j])
    for tensor in (values.conj(), values.conj().imag, torch.nn.Parameter(values.real)):
        assert DenseAttr.get(Context(), tensor).numpy().tolist() == tensor.tolist()


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16], ids=str)
@pytest.mark.parametrize("values", [[1, 2, 3], [1, 1, 1]], ids=str)
def test_pytorch_cannot_write_into_a_tensor(dtype, values):
    tensor = DenseAttr.get(Context(), np.array(values, dtype))
    saved = congru.save(tensor)
    for taken in (torch.from_dlpack(tensor), torch.utils.dlpack.from_dlpack(tensor.__dlpack__())):
        taken[0] += 4
        assert taken.tolist() == [5, *values[1:]] and congru.save(tensor) == saved


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_tensor_that_has_no_elements_in_memory_is_named(dtype):
    for tensor in (torch.ones(2, dtype=dtype, device="meta"), torch.ones(2, dtype=dtype).to_sparse()):
        with pytest.raises(TypeError, match="the checkpoint's 'w'"):
            models.hash({"w": tensor})
