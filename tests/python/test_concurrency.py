"""Threads, the GIL, and child processes."""

import contextlib
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import MATRIX_WORDS, PATIENCE

import shapecache

KEYS = 200


@contextlib.contextmanager
def once_the_gil_is_released(action):
    """Runs the action on another thread, as soon as this one gives up the GIL of its own will."""
    gate = threading.Lock()
    gate.acquire()
    thread = threading.Thread(target=lambda: gate.acquire() and action())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(10 * PATIENCE)
    thread.start()
    gate.release()
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_gil_is_released_while_the_daemon_is_awaited(daemon, client):
    for call in [
        lambda: client.get_or_create((2, 3), "int8"),
        lambda: client.get_or_create_tad((2, 3), dtype="int8"),
        lambda: client.reshape(np.zeros(6), (3, 2)),
        lambda: not client.exists((7,), "int8"),
        client.stats,
        daemon.connect,
    ]:
        daemon.pause()
        with once_the_gil_is_released(daemon.resume):
            assert call()


def test_gil_is_kept_on_a_hit(client):
    shape = client.get_or_create(words=MATRIX_WORDS)
    client.get_or_create_tad(shape)
    released = threading.Event()

    with once_the_gil_is_released(released.set):
        for _ in range(100_000):
            client.get_or_create((2, 3), "float32")
            client.get_or_create_tad(shape)
        assert not released.is_set()


def intern_packs(client):
    packs = [client.get_or_create_tad((4, length), dtype="int8") for length in range(1, KEYS + 1)]
    for length, pack in enumerate(packs, 1):
        assert pack.is_shared
        assert pack.offsets.tolist() == [0, length, 2 * length, 3 * length]
    return packs


def test_threads_share_one_client_and_one_copy(client):
    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(intern_packs, [client] * 8))

    for packs in zip(*results, strict=True):
        assert len({np.asarray(pack.offsets).ctypes.data for pack in packs}) == 1
    assert client.stats()["tads"]["entries"] == KEYS


def test_interpreter_exits_while_threads_look_up(daemon):
    code = """
import itertools, threading, shapecache
client = shapecache.connect()
running = threading.Barrier(5)
def look_up():
    running.wait()
    for length in itertools.count(1):
        client.get_or_create_tad((2, length), dtype="int8")
        client.stats()
for _ in range(4):
    threading.Thread(target=look_up, daemon=True).start()
running.wait()
print(client.get_or_create((3,), "int8").extents)
"""
    for _ in range(5):
        assert daemon.python(code) == "(3,)\n"


def ids_from_a_new_client(runtime_dir):
    client = shapecache.connect(runtime_dir, strict=True, deadline=PATIENCE)
    return [pack.id for pack in intern_packs(client)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pool_of_processes_shares_one_set_of_entries(daemon, client, method):
    with multiprocessing.get_context(method).Pool(3) as pool:
        results = pool.map_async(ids_from_a_new_client, [daemon.runtime_dir] * 3).get(PATIENCE)

    assert client.stats()["tads"]["entries"] == KEYS
    assert results == [[pack.id for pack in intern_packs(client)]] * 3


def test_forked_child_keeps_its_client_and_buffers_after_the_parent_lets_go(daemon, client):
    context = multiprocessing.get_context("fork")
    parent_let_go = context.Event()
    inherited = [client.get_or_create_tad((50, 7), dtype="int32").offsets]

    def child():
        assert parent_let_go.wait(PATIENCE)
        assert inherited[0].tolist() == list(range(0, 350, 7))
        assert client.exists((50, 7), "int32", dims=1)
        intern_packs(client)

    process = context.Process(target=child)
    process.start()
    inherited.clear()
    daemon.clear_and_refill()
    parent_let_go.set()
    process.join(PATIENCE)

    assert process.exitcode == 0
