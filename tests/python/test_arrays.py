"""NumPy arrays and DLPack tensors as input, and a kernel that uses the output."""

import ctypes
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import shapecache

DTYPES = ["bool", "float16", "float32", "float64"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


class Tensor:
    """Shows nothing of an array but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class UnversionedTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class TensorWithoutStrides(Tensor):
    """An older producer leaves a dense tensor's strides null."""

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_void_p.from_address(tensor + 32).value = None
        return capsule


def random_view(rng, base):
    """Permutes, slices and flips."""
    view = base.transpose(rng.permutation(base.ndim))
    return view[tuple(slice(None, None, rng.choice([1, 2, -1])) for _ in view.shape)]


def test_byte_strides_become_element_strides(client):
    base = np.zeros((4, 5, 6), np.float64)
    for array, strides, order in [
        (base, (30, 6, 1), "c"),
        (base.T, (1, 6, 30), "f"),
        (base[::-1, ::2, 0], (-30, 12), "c"),
        (np.broadcast_to(base[0, 0], (3, 6)), (0, 1), "c"),
        (np.zeros((1, 5)).T, (1, 5), "c"),
        (base[:0], (0, 0, 0), "c"),
        (np.float64(1), (), "c"),
    ]:
        shape = client.get_or_create(array)
        assert (shape.extents, shape.strides, shape.order) == (array.shape, strides, order)


def test_stride_that_no_element_uses_need_not_divide(client):
    for extents, strides in [((1, 6), (0, 1)), ((3, 0), (0, 0))]:
        array = np.ndarray(extents, "f8", np.zeros(99), strides=(4, 8))
        assert client.get_or_create(array).strides == strides


def test_arrays_and_tensors_give_the_entry_of_their_fields(client):
    for dtype in DTYPES:
        base = np.zeros((4, 6), dtype)
        for array, strides in [(base, (6, 1)), (base.T, (1, 6)), (base[:, ::2], (6, 2))]:
            for order in (None, "f"):
                expected = client.get_or_create(array.shape, dtype, strides, order)
                for source in (array, Tensor(array), UnversionedTensor(array)):
                    assert client.get_or_create(source, order=order) == expected


def test_tensor_without_strides_is_dense(client):
    array = np.zeros((4, 5, 6), np.int16)

    for order in (None, "f"):
        expected = client.get_or_create(array, order=order)
        assert client.get_or_create(TensorWithoutStrides(array), order=order) == expected


def test_tensor_may_be_read_only_and_is_let_go(client):
    array = np.broadcast_to(np.zeros(3, np.int8), (2, 3))
    tensor = Tensor(array)
    references = sys.getrefcount(array)

    assert client.get_or_create_tad(tensor).offsets.tolist() == [0, 0]
    assert sys.getrefcount(array) == references


def test_arrays_that_no_shape_describes_are_refused(client):
    for cause, array in {
        "stride of 5 bytes": np.zeros(3, [("a", "u1"), ("b", "f4")])["b"],
        "complex64": np.zeros(3, np.complex64),
        "[<>]f4": np.zeros(3, np.dtype("f4").newbyteorder()),
        "object": np.zeros(3, object),
        "complex128": Tensor(np.zeros(3, np.complex128)),
        "<U1": np.array(["a"]),
        "cannot read the tensor's shape": Tensor(np.zeros(3, object)),
    }.items():
        with pytest.raises(shapecache.InvalidArgumentError, match=cause):
            client.get_or_create(array)


def test_reduction_by_offsets_equals_numpy_sum(client):
    rng = np.random.default_rng(6)
    for _ in range(300):
        base = rng.integers(-99, 99, rng.integers(1, 5, rng.integers(1, 6)))
        array = random_view(rng, base)
        dims = rng.choice(array.ndim, rng.integers(1, array.ndim + 1), replace=False)
        pack = client.get_or_create_tad(array, dims)

        memory = base.ravel()
        origin = (array.ctypes.data - base.ctypes.data) // array.itemsize
        strides = [stride * array.itemsize for stride in pack.shape.strides]
        sums = [
            as_strided(memory[origin + offset :], pack.shape.extents, strides).sum()
            for offset in pack.offsets
        ]

        np.testing.assert_array_equal(sums, np.sum(array, axis=tuple(dims)).ravel())
