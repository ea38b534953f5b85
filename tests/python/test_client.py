"""The calls, their arguments and their errors."""

import json
import math
import typing

import numpy as np
import pytest
from support import MATRIX_WORDS, ROOT, eventually

import shapecache


def test_every_spelling_of_a_shape_gives_the_same_entry(client):
    first = client.get_or_create((2, 3), "float32")
    others = [
        client.get_or_create([2, 3], "FLOAT", (3, 1), "c"),
        client.get_or_create((np.int32(2), np.uint8(3)), np.float32, strides=None, order="C"),
        client.get_or_create(**json.loads('{"shape": [2, 3], "dtype": "torch.float32"}')),
        client.get_or_create((2, 3), np.dtype("f4"), strides=np.array([3, 1])),
        client.get_or_create(words=MATRIX_WORDS),
        client.get_or_create(words=first.words),
        client.get_or_create(first),
    ]

    assert first.is_shared
    assert first.words.tolist() == MATRIX_WORDS
    assert len({np.asarray(shape.words).ctypes.data for shape in [first, *others]}) == 1
    assert client.stats()["shapes"]["entries"] == 1


def test_handles_describe_compare_and_hash_their_contents(client):
    shape = client.get_or_create((2, 3), "int64", order="f")
    pack = client.get_or_create_tad(shape, (-1, 1), keep_dims=True)

    assert (shape.extents, shape.strides) == ((2, 3), (1, 2))
    assert (shape.dtype, shape.order) == ("int64", "f")
    assert (pack.count, pack.dims, pack.keep_dims, pack.shape.extents) == (2, (1,), True, (1, 3))
    assert {shape, pack} == {client.get_or_create(shape), client.get_or_create_tad(shape, 1, True)}
    assert shape != pack.shape
    assert shape != pack
    assert "int64[2, 3]" in repr(shape)
    assert repr(pack).startswith("<shapecache.TadRef ")


def test_ids_and_stats_are_those_of_the_cli(daemon, client):
    shape = client.get_or_create((2, 3), "float32")
    rows = client.get_or_create_tad(shape)

    get = ("get", "2x3", "--dtype", "float32", "--json")
    assert json.loads(daemon.cli(*get))["id"] == shape.id
    assert json.loads(daemon.cli(*get, "--dims", "1"))["id"] == rows.id
    printed, stats = json.loads(daemon.cli("stats", "--json")), client.stats()
    assert stats.keys() <= printed.keys()
    assert (stats["shapes"], stats["tads"]) == (printed["shapes"], printed["tads"])
    assert stats["memory"]["limit_bytes"] == 16 << 20


def test_edge_cases(client):
    lines = (ROOT / "tests/data/cases/edges.jsonl").read_text().splitlines()
    assert lines
    for case in map(json.loads, lines):
        key = case["key"]
        intern = client.get_or_create_tad if "dims" in key else client.get_or_create
        if "refused" in case:
            with pytest.raises(shapecache.InvalidArgumentError):
                intern(**key)
        elif "offsets" in case:
            pack = intern(**key)
            assert pack.shape.words.tolist() == case["words"], key
            assert (pack.count, pack.offsets.tolist()) == (case["count"], case["offsets"]), key
        elif "dims" not in key:
            assert intern(**key).words.tolist() == case["words"], key


def test_exists_creates_nothing(client):
    assert not client.exists((2, 3), "float32")
    assert not client.exists((2, 3), "float32")
    client.get_or_create_tad(client.get_or_create(words=MATRIX_WORDS), dims=(0,))

    assert client.exists((2, 3), "float32")
    assert client.exists(words=MATRIX_WORDS, dims=[-2])
    assert not client.exists(words=MATRIX_WORDS, dims=[0], keep_dims=True)
    assert not client.exists(words=MATRIX_WORDS, dims=())


def test_reshape_tells_a_view_from_a_copy(client):
    view = client.reshape(client.get_or_create((32, 128, 768), "float32"), (-1, 768))
    copy, needs_copy = client.reshape(np.zeros((2, 3)).T, -1, order="c")

    assert (view.shape.extents, view.shape.is_shared, view.needs_copy) == ((4096, 768), True, False)
    assert (copy.extents, needs_copy) == ((6,), True)


def test_bad_values_are_refused_with_their_cause(client):
    shape = client.get_or_create((2, 3), "float32")
    for cause, call in {
        "axis 2": lambda: client.get_or_create_tad(shape, (2,)),
        "complex64": lambda: client.get_or_create((2,), "complex64"),
        "64 bits": lambda: client.get_or_create((2**63,), "int8"),
        "has 69 values": lambda: client.get_or_create(words=[1] * 69),
        "has 1000000000000 values": lambda: client.get_or_create(words=range(10**12)),
        "strides": lambda: client.get_or_create((2, 3), "int8", (1,)),
        "order": lambda: client.get_or_create((2, 3), "int8", order="k"),
        "Unicode": lambda: client.get_or_create((2,), "\ud800"),
        "4": lambda: client.reshape(shape, (4, -1)),
        "deadline": lambda: shapecache.connect(deadline=math.nan),
    }.items():
        with pytest.raises(shapecache.InvalidArgumentError, match=cause) as raised:
            call()
        assert isinstance(raised.value, ValueError)
    assert client.stats()["shapes"]["entries"] == 1


def test_bad_calls_raise_type_error(client):
    shape = client.get_or_create((2, 3), "float32")
    for cause, call in {
        "must be given": lambda: client.get_or_create(),
        "need a dtype": lambda: client.get_or_create((2, 3)),
        "not float": lambda: client.get_or_create((2.0, 3), "int8"),
        "name the width": lambda: client.get_or_create((2, 3), float),
        "order must be": lambda: client.get_or_create((2, 3), "int8", order=1),
        "cannot be combined": lambda: client.get_or_create((2,), words=MATRIX_WORDS),
        "has its own": lambda: client.get_or_create(shape, "int8"),
        "not with a numpy.ndarray": lambda: client.get_or_create(np.array([2, 3]), "int8"),
        "unexpected keyword argument 'dim'": lambda: client.get_or_create_tad(shape, dim=0),
        "multiple values": lambda: client.get_or_create_tad(shape, 0, dims=1),
        "at most 3 positional": lambda: client.get_or_create_tad(shape, 0, False, "int8"),
        "not NoneType": lambda: client.get_or_create_tad(shape, None),
        "needs dims": lambda: client.exists(shape, keep_dims=True),
        "needs a shape and extents": lambda: client.reshape(shape),
        "needs 'c' or 'f'": lambda: shapecache.Shape(shape).with_order(None),
        "cannot create": lambda: shapecache.ShapeRef(),
    }.items():
        with pytest.raises(TypeError, match=cause):
            call()


def test_integers_of_every_size_arrive_intact(client):
    for bits in (0, 15, 30, 31, 60, 62):
        for stride in (2**bits - 1, 2**bits, 1 - 2**bits, -(2**bits)):
            assert client.get_or_create((2,), "int8", [stride]).strides == (stride,)


def test_list_that_shrinks_while_it_is_read_is_an_error(client):
    class Shrinks:
        def __index__(self):
            extents.clear()
            return 5

    extents = [Shrinks(), 6, 7]

    with pytest.raises(IndexError):
        client.get_or_create(extents, "int8")


def test_without_a_daemon_answers_are_private_and_counted(runtime_dir):
    client = shapecache.connect(runtime_dir)

    rows = client.get_or_create_tad(words=MATRIX_WORDS)

    assert (rows.is_shared, rows.offsets.tolist()) == (False, [0, 3])
    assert client.local_stats()["fallbacks"]["unavailable"] == 1
    assert client.local_stats()["attached"] is False
    for call in (client.stats, lambda: shapecache.connect(runtime_dir, strict=True)):
        with pytest.raises(shapecache.UnavailableError, match=str(runtime_dir)):
            call()


def test_async_miss_is_private_at_once_and_shared_later(daemon):
    client = daemon.connect(strict=False, async_misses=True)
    daemon.pause()
    rows = client.get_or_create_tad((2, 3), dtype="float32")
    daemon.resume()

    assert (rows.is_shared, rows.offsets.tolist()) == (False, [0, 3])
    assert client.local_stats()["async_copies"] == 1
    eventually(lambda: client.get_or_create_tad((2, 3), dtype="float32").is_shared)


def test_table_larger_than_the_pool_is_exhausted_or_private(daemon, client):
    key = {"shape": (4_000_000, 2), "dtype": "int8"}

    with pytest.raises(shapecache.ExhaustedError):
        client.get_or_create_tad(**key)
    rows = daemon.connect(strict=False).get_or_create_tad(**key)
    assert (rows.is_shared, rows.offsets[-1]) == (False, 7_999_998)


def test_name_reaches_the_daemon(daemon):
    client = daemon.connect(name="trainer-7")

    assert "trainer-7" in daemon.cli("clients")
    assert client.local_stats()["attached"]


def test_stats_have_the_declared_keys(client):
    def check(value, declared):
        if typing.is_typeddict(declared):
            assert value.keys() == declared.__annotations__.keys()
            for key, item in value.items():
                check(item, declared.__annotations__[key])
        else:
            assert type(value) is declared

    check(client.stats(), shapecache.Stats)
    check(client.local_stats(), shapecache.LocalStats)


def test_warnings_go_to_logging(runtime_dir, caplog, capfd):
    shapecache.connect(runtime_dir / "100%s").get_or_create((2, 3), "float32")

    (record,) = caplog.records
    assert (record.name, record.levelname) == ("shapecache", "WARNING")
    assert "100%s/client.sock" in record.getMessage()
    assert capfd.readouterr().err == ""
