"""Shapes, handles and clients as Python objects."""

import copy
import io
import multiprocessing
import pickle
import threading
import weakref

import numpy as np
import pytest
from support import MATRIX_WORDS, PATIENCE, eventually

import shapecache
from shapecache import Flags, Shape


def test_shape_is_a_value(client):
    shape = Shape((2, 3), "float32")
    same = [Shape(extents=[2, 3], dtype=np.float32, strides=(3, 1), order="c"), Shape(shape)]
    same += [Shape(words=MATRIX_WORDS), Shape(np.zeros((2, 3), "f4")), Shape(client.pin(shape))]
    same += [pickle.loads(pickle.dumps(shape)), copy.copy(shape), copy.deepcopy(shape)]

    assert all(other == shape for other in same)
    assert len({shape, *same, shape.with_flags(Flags.VIEW)}) == 2
    assert shape != MATRIX_WORDS
    assert (shape.words.tolist(), shape.words.readonly) == (MATRIX_WORDS, True)
    assert (shape.dtype, shape.extras, shape.ews) == ("float32", 8192, 1)
    assert repr(shape) == "<shapecache.Shape float32[2, 3] strides=[3, 1] order=c ews=1>"
    with pytest.raises(AttributeError):
        shape.extents = (3, 2)


def test_flags_are_those_of_the_library():
    for flag in Flags:
        assert str(Shape((2,), "int8").with_flags(flag)).endswith(f"flags={flag.name}")


def test_reshaped_shape_meets_its_dense_twin_at_one_entry(client):
    flat = Shape((2, 3), "int8").reshape(-1).shape

    first, second = client.get_or_create_batch([flat.without_flags(), Shape(6, "int8")])

    assert first.address == second.address


def test_reshape_counts_in_c_order_unless_one_is_stated(client):
    transposed = np.zeros((2, 3), "f4").T
    inferred = Shape((3, 2), "f4", (1, 3))
    stated = Shape((3, 2), "f4", (1, 3), "f")
    assert client.get_or_create(transposed) == client.get_or_create(inferred) == client.pin(stated)
    assert inferred == Shape(transposed) != stated
    assert repr(inferred).endswith("order=f ews=1 (reshapes in c)>")

    for shape, needs_copy in [
        (transposed, True),
        (inferred, True),
        (pickle.loads(pickle.dumps(inferred)), True),
        (inferred.slice(0).shape.permute((0, 1)).with_dtype("int8"), True),
        (stated, False),
        (inferred.with_order("f"), False),
        (Shape(transposed, order="f"), False),
        (client.get_or_create(transposed), False),
        (Shape(words=inferred.words), False),
    ]:
        assert Shape(shape).reshape(-1).needs_copy == needs_copy, shape
        assert client.reshape(shape, -1).needs_copy == needs_copy, shape
    assert client.reshape((3, 2), 6, dtype="f4", strides=(1, 3)).needs_copy
    assert not client.reshape(words=stated.words, extents=6).needs_copy
    assert not client.reshape(transposed, 6, "f").needs_copy


def test_slice_takes_what_python_takes():
    shape = Shape((5,), "int8")

    assert shape.slice(0, -(10**30), 10**30) == (shape, 0)
    assert shape.slice(axis=0, step=np.int8(-1)).offset == 4
    with pytest.raises(TypeError):
        shape.slice(0, 1.5)


def test_every_call_takes_every_form(client):
    handle = client.get_or_create(words=MATRIX_WORDS)
    for form in [
        {"shape": (2, 3), "dtype": "float32"},
        {"shape": Shape(handle)},
        {"shape": handle},
        {"shape": np.zeros((2, 3), "f4")},
        {"words": MATRIX_WORDS},
    ]:
        assert client.get_or_create(**form) == client.pin(**form) == handle
        assert client.get_or_create_tad(**form) == client.pin_tad(**form)
        assert client.exists(**form)
        assert client.reshape(extents=-1, **form).shape.extents == (6,)
        if "shape" in form:
            shape, dtype = form["shape"], form.get("dtype")
            assert client.get_or_create_batch([shape], dtype) == [handle]
            assert client.get_or_create_tad_batch([(shape, -1)], dtype) == [client.pin_tad(handle)]


def test_batch_keeps_its_order_and_names_a_bad_item(client):
    shapes = client.get_or_create_batch(((n, 2) for n in range(1, 2500)), "int8", order="f")

    assert [(s.extents, s.order, s.is_shared) for s in shapes] == [
        ((n, 2), "f", True) for n in range(1, 2500)
    ]
    mixed = [(2,), Shape((2,), "bool"), Shape(np.zeros(2)), shapes[0]]
    dtypes = [shape.dtype for shape in client.get_or_create_batch(mixed, "int16")]
    assert dtypes == ["int16", "bool", "float64", "int8"]
    assert client.get_or_create_batch([np.zeros((2, 3)).T], order="c")[0].order == "c"
    with pytest.raises(TypeError, match="not with a numpy"):
        client.get_or_create_batch(np.array([[2, 3], [4, 5]]), "int8")
    assert client.get_or_create_batch([]) == client.get_or_create_tad_batch([]) == []
    with pytest.raises(shapecache.InvalidArgumentError, match="item 1 of the batch: negative"):
        client.get_or_create_batch([(7,), (-1,)], "int8")
    assert not client.exists((7,), "int8")
    with pytest.raises(TypeError, match="must be a tuple"):
        client.get_or_create_tad_batch([shapes[0]])


def test_pin_keeps_its_address_through_a_restart(daemon):
    client = daemon.connect(strict=False)
    addresses = client.pin((77, 3), "int8").address, client.pin_tad((77, 3), dtype="int8").address

    daemon.kill()
    daemon.start()

    eventually(lambda: client.get_or_create((9,), "int8").is_shared)
    assert client.pin((77, 3), "int8").address == addresses[0]
    assert client.pin_tad((77, 3), dtype="int8").address == addresses[1]


def test_handles_have_addresses_and_can_be_copied_and_weakly_referenced(client):
    shape = client.get_or_create(words=MATRIX_WORDS)
    pack = client.get_or_create_tad(shape)
    assert shape.address == np.asarray(shape.words).ctypes.data
    assert pack.address == np.asarray(pack.offsets).ctypes.data
    copies = [copy.copy(shape), copy.deepcopy(shape), copy.copy(pack), copy.deepcopy(pack)]
    assert [each.address for each in copies] == [shape.address] * 2 + [pack.address] * 2
    weak = weakref.WeakValueDictionary(shape=shape, pack=pack)
    assert len(weak) == 2

    del shape, pack, copies

    assert (len(weak), client.local_stats()["handles"]) == (0, 0)


def test_pickled_handle_is_its_key_and_is_looked_up_again(daemon, client):
    pack = client.get_or_create_tad((10_000, 3), 1, True, dtype="int8")
    data = pickle.dumps((pack, pack.shape))
    assert len(data) < 300
    daemon.connect().close()

    again, shape = pickle.loads(data)

    assert (again, shape) == (pack, pack.shape)
    assert (again.address, shape.address) == (pack.address, pack.shape.address)


def describe(pack):
    return pack.is_shared, pack.offsets.tolist()


def test_spawned_child_unpickles_with_no_client_of_its_own(daemon, client, monkeypatch):
    monkeypatch.setenv("SHAPECACHE_RUNTIME_DIR", str(daemon.runtime_dir))
    pack = client.get_or_create_tad(words=MATRIX_WORDS)

    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(describe, [pack]).get(PATIENCE) == (True, [0, 3])


def test_client_closes_with_its_block_and_its_handles_live_on(daemon):
    with daemon.connect(name="in-a-block") as client:
        shape = client.get_or_create(words=MATRIX_WORDS)
        assert not client.closed

    assert client.closed
    assert shape.words.tolist() == MATRIX_WORDS
    for call in (lambda: client.get_or_create(words=MATRIX_WORDS), client.local_stats):
        with pytest.raises(shapecache.Error, match="closed"):
            call()
    client.close()
    del shape
    eventually(lambda: "in-a-block" not in daemon.cli("clients"))
    with pytest.raises(KeyError), daemon.connect():
        raise KeyError


def test_close_lets_a_waiting_call_finish(daemon, client):
    answers = []
    daemon.pause()
    thread = threading.Thread(target=lambda: answers.append(client.get_or_create((5,), "int8")))
    thread.start()
    eventually(lambda: client.local_stats()["misses"] == 1)

    client.close()
    daemon.resume()
    thread.join()

    assert [(shape.extents, shape.is_shared) for shape in answers] == [((5,), True)]


def test_live_handles_are_printed_without_our_frames(daemon, monkeypatch):
    monkeypatch.setenv("SHAPECACHE_TRACK_HANDLES", "1")
    client = daemon.connect()
    held = [client.get_or_create((n,), dtype) for dtype in ("int8", "bool") for n in range(1, 51)]
    report = io.StringIO()

    client.print_handles(report)

    assert "live shared handles: 100" in report.getvalue()
    for handle in (held[0], held[-1]):
        assert f",{Shape(handle).extras},1,99]" in report.getvalue()
    assert "    at " in report.getvalue()
    assert "_native" not in report.getvalue()
