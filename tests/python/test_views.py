"""Random chains of views, beside NumPy's."""

import collections
import random

import numpy as np
import pytest

import shapecache
from shapecache import Shape

CHAINS = 6000


class Chain:
    """An array and a Shape that have been through the same steps. Each step is a method."""

    def __init__(self, rng):
        self.rng = rng
        extents = [rng.choice([1, 1, 2, 3, 4, 6]) for _ in range(rng.randint(0, 4))]
        self.order = rng.choice("ccf") if extents else "c"
        self.restart(np.zeros(extents, np.int32, self.order.upper()))
        self.shape = Shape(extents, "int32", order=self.order)

    def restart(self, base):
        self.base = self.array = base
        self.offset = 0

    def axis(self, rank):
        """Now and then it is out of range."""
        return (
            self.rng.randint(-rank - 1, rank)
            if self.rng.random() < 0.1 or rank == 0
            else self.rng.randrange(-rank, rank)
        )

    def axes(self, rank, most):
        return tuple(self.axis(rank) for _ in range(self.rng.randint(1, most)))

    def both(self, of_numpy, ours):
        """Returns both results, or None if NumPy refuses, which we must then do too."""
        try:
            expected = of_numpy()
        except (ValueError, IndexError):
            with pytest.raises(shapecache.InvalidArgumentError):
                ours()
            return None
        return expected, ours()

    def view(self, of_numpy, ours):
        if results := self.both(of_numpy, ours):
            self.array, self.shape = results
        return "done" if results else "refused"

    def permute(self):
        rank = self.array.ndim
        axes = self.rng.sample(range(rank), rank)
        if rank > 1 and self.rng.random() < 0.1:
            axes[0] = self.axis(rank)
        return self.view(lambda: self.array.transpose(axes), lambda: self.shape.permute(axes))

    def slice(self):
        axis = self.axis(self.array.ndim)
        start, stop = (self.rng.choice([None, None, self.rng.randint(-7, 7)]) for _ in range(2))
        step = self.rng.choice([None, 1, 2, 3, -1, -1, -2])

        def of_numpy():
            index = [slice(None)] * self.array.ndim
            index[axis] = slice(start, stop, step)
            return self.array[tuple(index)]

        results = self.both(of_numpy, lambda: self.shape.slice(axis, start, stop, step))
        if not results:
            return "refused"
        self.array, (self.shape, offset) = results
        self.offset += offset
        return "done"

    def other_extents(self):
        extents = [self.rng.choice([1, 2]) for _ in range(self.rng.randint(0, 1))]
        for extent in self.array.shape:
            changes = self.rng.random() < (0.5 if extent == 1 else 0.1)
            extents.append(self.rng.choice([1, 3]) if changes else extent)
        return extents

    def broadcast_to(self):
        extents = self.other_extents()
        return self.view(
            lambda: np.broadcast_to(self.array, extents), lambda: self.shape.broadcast_to(extents)
        )

    def squeeze(self):
        # NumPy lets a scalar be squeezed along axis 0, but not along (0,).
        axes = self.rng.choice([None, self.axes(self.array.ndim, 2)])
        return self.view(lambda: self.array.squeeze(axes), lambda: self.shape.squeeze(axes))

    def expand_dims(self):
        axes = self.axes(self.array.ndim + 1, 2)
        return self.view(
            lambda: np.expand_dims(self.array, axes), lambda: self.shape.expand_dims(axes)
        )

    def reshape(self):
        extents, rest = [], self.array.size
        while self.rng.random() < 0.6:
            extents.append(self.rng.choice([n for n in range(1, 7) if rest % n == 0]))
            rest //= extents[-1]
        extents.insert(self.rng.randint(0, len(extents)), self.rng.choice([rest, -1]))
        # A scalar is always in order c, and so is what is derived from it.
        order = self.shape.order.upper()
        expected = self.array.reshape(extents, order=order)
        self.shape, needs_copy = self.shape.reshape(extents)
        self.array = expected
        if expected.size == 0:
            return "empty"
        assert needs_copy == (not np.may_share_memory(expected, self.base))
        if needs_copy:
            self.restart(expected)
        return "copy" if needs_copy else "view"

    def broadcast_with(self):
        other = self.other_extents()[self.rng.randint(0, 1) :]
        results = self.both(
            lambda: np.broadcast_shapes(self.array.shape, other),
            lambda: self.shape.broadcast_with(other),
        )
        if results:
            assert results[1] == Shape(results[0], "int32", order=self.shape.order)
        return "done" if results else "refused"

    def reduced(self):
        rank, keep = self.array.ndim, self.rng.random() < 0.5
        dims = tuple(self.rng.sample(range(rank), self.rng.randint(1, rank))) if rank else None
        extents = self.array.sum(dims, keepdims=keep).shape
        assert self.shape.reduced(dims, keep) == Shape(extents, "int32", order=self.shape.order)
        return "done"

    def check(self):
        array, shape = self.array, self.shape
        if array.ndim == 0:
            self.order = "c"
        assert (shape.extents, shape.order) == (array.shape, self.order)
        assert shape.is_empty == (array.size == 0)
        assert shape.without_flags() == Shape(shape.extents, "int32", shape.strides, self.order)
        if array.size == 0:
            return
        # No element uses the stride of a unit axis, and NumPy's own functions differ on it.
        used = [axis for axis, extent in enumerate(array.shape) if extent > 1]
        assert [shape.strides[i] * 4 for i in used] == [array.strides[i] for i in used]
        assert self.offset * 4 == array.ctypes.data - self.base.ctypes.data
        assert shape.is_contiguous == array.flags[self.order.upper()]
        index = [self.rng.randrange(-extent, extent) for extent in array.shape]
        element = array[(*index, ...)]
        assert shape.offset_of(index) * 4 == element.ctypes.data - array.ctypes.data


def test_chains_of_views_equal_numpy():
    rng = random.Random(14)
    steps = ["permute", "slice", "slice", "broadcast_to", "squeeze", "expand_dims", "reshape"]
    steps += ["broadcast_with", "reduced"]
    seen = collections.Counter()
    for _ in range(CHAINS):
        chain = Chain(rng)
        for step in [*rng.choices(steps, k=rng.randint(1, 6)), "reshape"]:
            seen[step, getattr(chain, step)()] += 1
            chain.check()

    assert len(seen) == 16
    assert min(seen.values()) > 50, seen
