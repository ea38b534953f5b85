"""Words and offsets are read-only views of shared memory, which keep their entry held."""

import ctypes
import io
from pathlib import Path

import numpy as np
import pytest
from support import MATRIX_WORDS, eventually


def permissions_at(address):
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions = line.split()[:2]
        start, end = (int(bound, 16) for bound in span.split("-"))
        if start <= address < end:
            return permissions
    return None


def test_numpy_wraps_the_shared_mapping_with_no_copy(client):
    rows = client.get_or_create_tad(words=MATRIX_WORDS)

    for view, values in [(rows.offsets, [0, 3]), (rows.shape.words, [1, 3, 1, 8192, 1, 99])]:
        array = np.asarray(view)
        assert (array.dtype, array.strides, array.tolist()) == (np.int64, (8,), values)
        assert permissions_at(array.ctypes.data) == "r--s"


def test_buffers_refuse_writes(client):
    words = client.get_or_create(words=MATRIX_WORDS).words

    with pytest.raises(TypeError):
        words[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        np.asarray(words).setflags(write=True)
    with pytest.raises(TypeError):
        ctypes.c_int64.from_buffer(words)
    with pytest.raises(TypeError):
        io.BytesIO(bytes(8)).readinto(words.obj)


def test_buffer_outlives_its_handle_its_client_and_the_daemon(daemon):
    client = daemon.connect()
    words = client.get_or_create(words=MATRIX_WORDS).words
    offsets = np.asarray(client.get_or_create_tad((50, 7), dtype="int32").offsets)[10:]
    del client

    daemon.clear_and_refill()
    assert daemon.connect().exists(words=MATRIX_WORDS)
    assert daemon.connect().exists((50, 7), "int32", dims=1)
    daemon.kill()

    assert words.tolist() == MATRIX_WORDS
    assert offsets.tolist() == list(range(70, 350, 7))


def test_last_buffer_lets_the_entry_go(daemon, client):
    words = client.get_or_create(words=MATRIX_WORDS).words
    assert client.local_stats()["handles"] == 1

    del words

    assert client.local_stats()["handles"] == 0
    daemon.cli("clear")
    assert not client.exists(words=MATRIX_WORDS)


def test_buffer_survives_a_restart_and_its_client_reattaches(daemon):
    client = daemon.connect(strict=False)
    words = client.get_or_create(words=MATRIX_WORDS).words

    daemon.kill()
    daemon.start()

    eventually(lambda: client.get_or_create((9,), "int8").is_shared)
    assert words.tolist() == MATRIX_WORDS


def test_pack_of_no_sub_tensors_has_an_empty_buffer(client):
    assert np.asarray(client.get_or_create_tad((0, 3), dtype="int8").offsets).shape == (0,)
