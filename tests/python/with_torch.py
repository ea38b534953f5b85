"""Real PyTorch tensors, and the type names that PyTorch and safetensors write.

PyTorch takes gigabytes, so only `./dev torch-test` runs this file.
"""

import json

import pytest
import safetensors.torch
import torch
from support import input_cases
from torch._subclasses.fake_tensor import FakeTensorMode

import shapecache
from shapecache import Shape

OURS = ["bool", "bfloat16", "float16", "float32", "float64"]
OURS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
OTHERS = ["complex64", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn_x2"]


@pytest.mark.parametrize("case", input_cases(with_torch=True), ids=lambda case: case["python"])
def test_input_is_read_right(client, case):
    assert eval(case["python"], {"client": client, "torch": torch}).tolist() == case["right"]


def test_any_tensor_with_a_description_is_taken():
    leaf = torch.ones(2, 3, 4, requires_grad=True)
    tensors = [leaf, (leaf * 2).permute(2, 0, 1), torch.nn.Parameter(leaf.detach())[:, ::2]]
    tensors += [torch.empty(2, 3, 4, 5, device="meta", memory_format=torch.channels_last)]
    tensors += [torch.ones(3).expand(2, 3), torch.tensor(1.0), torch.ones(1, 5).t()]
    tensors += [torch.ones(2, dtype=torch.complex64).conj().imag]
    with torch.inference_mode():
        tensors.append(torch.ones(2, 3))
    with FakeTensorMode():  # It describes a tensor on a GPU, and needs none.
        tensors.append(torch.empty(2, 3, device="cuda"))

    for tensor in tensors:
        assert Shape(tensor) == Shape(tuple(tensor.shape), "float32", tensor.stride())


def test_tensors_with_no_description_are_refused_with_the_cause():
    rows = [torch.ones(2), torch.ones(3)]
    for cause, tensor in [
        ("sparse_coo", torch.eye(3).to_sparse()),
        ("sparse_csr", torch.eye(3).to_sparse_csr()),
        ("nested", torch.nested.nested_tensor(rows)),
        ("nested", torch.nested.nested_tensor(rows, layout=torch.jagged)),
        ("uninitialized", torch.nn.LazyLinear(3).weight),
        *((name, torch.empty(2, dtype=getattr(torch, name))) for name in OTHERS),
    ]:
        with pytest.raises(shapecache.InvalidArgumentError, match=cause):
            Shape(tensor)


def test_reshape_decides_as_pytorch_does(client):
    base = torch.ones(2, 3, 4)
    for tensor in [base, base.permute(2, 1, 0), base[:, 1:], base[..., ::2], base[0].t()]:
        for extents in [(-1,), (2, -1), (-1, 2)]:
            is_view = tensor.reshape(extents).data_ptr() == tensor.data_ptr()
            assert client.reshape(tensor, extents).needs_copy != is_view


def profilers_name(tensor, directory):
    with torch.profiler.profile(record_shapes=True) as profile:
        tensor.t()
    profile.export_chrome_trace(str(directory / "trace.json"))
    events = json.loads((directory / "trace.json").read_text())["traceEvents"]
    return next(event["args"]["Input type"][0] for event in events if event["name"] == "aten::t")


def safetensors_name(tensor):
    data = safetensors.torch.save({"x": tensor})
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["x"]["dtype"]


@pytest.mark.parametrize("name", OURS + OTHERS)
def test_written_type_names_are_read_or_refused_by_name(name, tmp_path):
    tensor = torch.empty(2, 4, dtype=getattr(torch, name))
    for written in (str(tensor.dtype), profilers_name(tensor, tmp_path), safetensors_name(tensor)):
        if name in OURS:
            assert Shape((2,), written).dtype == Shape(tensor).dtype == name
        else:
            with pytest.raises(shapecache.InvalidArgumentError, match=written):
                Shape((2,), written)
