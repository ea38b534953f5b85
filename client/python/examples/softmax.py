"""A softmax along each axis of a permuted, sliced and reversed array.

The kernel knows nothing of the layout but what the library tells it, and the result is checked
against NumPy's.
"""

import numpy as np
from numpy.typing import NDArray

import shapecache
from shapecache import Client, Shape

Doubles = NDArray[np.float64]


def positions(client: Client, shape: Shape, axis: int) -> NDArray[np.int64]:
    """The offset of every element, with one row for each sub-tensor along the axis."""
    rows = client.get_or_create_tad(shape, axis)
    [length], [step] = rows.shape.extents, rows.shape.strides
    starts: NDArray[np.int64] = np.asarray(rows.offsets)
    return starts[:, None] + np.arange(length, dtype=np.int64) * step


def softmax(client: Client, memory: Doubles, origin: int, shape: Shape, axis: int) -> Doubles:
    """`memory[origin]` is element [0, 0, ...] of the input. The result is dense."""
    rows = memory[origin + positions(client, shape, axis)]
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    dense = shape.with_order("c", dense=True)
    result = np.empty(dense.length)
    result[positions(client, dense, axis)] = powers / powers.sum(axis=1, keepdims=True)
    return result.reshape(dense.extents)


def main() -> None:
    memory = np.sin(np.arange(60.0))
    sliced, slice_offset = Shape((4, 3, 5), "float64").permute((2, 0, 1)).slice(0, 1, None, 2)
    view, reverse_offset = sliced.slice(2, step=-1)
    powers = np.exp(memory.reshape(4, 3, 5).transpose(2, 0, 1)[1::2, :, ::-1])

    with shapecache.connect() as client:
        for axis in range(view.rank):
            result = softmax(client, memory, slice_offset + reverse_offset, view, axis)
            right = np.allclose(result, powers / powers.sum(axis, keepdims=True), 1e-12, 0)
            print(f"axis {axis}:", "right" if right else "WRONG")


if __name__ == "__main__":
    main()
