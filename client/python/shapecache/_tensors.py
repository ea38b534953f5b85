"""Asks other libraries' tensors for their description, and turns their refusals into ours."""

import operator
from typing import Any

from shapecache._errors import InvalidArgumentError


def describe_torch(tensor: Any) -> tuple[tuple[int, ...], object, tuple[int, ...]]:
    """Returns extents, dtype and strides. PyTorch's DLPack export refuses too many tensors."""
    try:
        layout = "nested" if tensor.is_nested else str(tensor.layout)
        if layout == "torch.strided":
            extents = tuple(map(operator.index, tensor.shape))
            return extents, tensor.dtype, tuple(map(operator.index, tensor.stride()))
    except Exception as error:
        raise InvalidArgumentError(f"cannot read the tensor's shape: {error}") from error
    raise InvalidArgumentError(f"a {layout} tensor has no extents and strides: pass a dense one")


def export_dlpack(tensor: Any) -> object:
    """Returns a capsule. Only a versioned one can describe a read-only tensor."""
    try:
        try:
            return tensor.__dlpack__(max_version=(1, 0))
        except TypeError:  # An older producer does not know the keyword.
            return tensor.__dlpack__()
    except Exception as error:
        raise InvalidArgumentError(f"cannot read the tensor's shape: {error}") from error
