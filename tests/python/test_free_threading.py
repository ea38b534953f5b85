"""The package under a Python that has no GIL."""

import os
import shutil

import pytest
from support import ROOT, run

PYTHON = shutil.which("python3.14t")

pytestmark = pytest.mark.skipif(PYTHON is None, reason="python3.14t is not on PATH")

# Runs work(0) to work(7) at once, and raises what any of them raised.
IN_THREADS = """
import concurrent.futures, sys, threading, shapecache
client = shapecache.connect(strict=True, deadline=60)
def in_threads(work):
    start = threading.Barrier(8)
    def when_all_are_ready(number):
        start.wait()
        work(number)
    with concurrent.futures.ThreadPoolExecutor(8) as threads:
        list(threads.map(when_all_are_ready, range(8)))
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A directory with the package in it. The build's own directory is kept for the next run."""
    path = tmp_path_factory.mktemp("free_threading")
    environment = {**os.environ, "SKBUILD_BUILD_DIR": "build/python3.14t"}
    run(PYTHON, "-m", "pip", "install", "--target", path, ROOT, env=environment)
    return path


@pytest.fixture
def worker(daemon, package):
    daemon.environment["PYTHONPATH"] = str(package)
    return lambda code: daemon.python(code, PYTHON)


@pytest.fixture
def worker_without_gil(daemon, worker):
    daemon.environment["PYTHON_GIL"] = "0"
    return lambda code: worker(IN_THREADS + code)


def test_import_leaves_the_gil_off(worker):
    assert worker("import sys, shapecache; print(sys._is_gil_enabled())") == "False\n"


def test_threads_get_the_dtypes_that_they_ask_for(worker_without_gil):
    worker_without_gil("""
dtypes = ["float16", "float32", "float64", "int8", "int16", "int32", "int64", "bool"]
def work(number):
    dtype = dtypes[number]
    for _ in range(100_000):
        assert client.get_or_create((2, 3), dtype).dtype == dtype
in_threads(work)
""")


def test_a_list_of_extents_may_change_during_a_call(worker_without_gil):
    worker_without_gil("""
extents = [1000]
def work(number):
    for _ in range(50_000):
        if number % 2:
            extents[:] = [int("1000") for _ in range(5)]
            extents[:] = [int("1000")]
            continue
        try:
            assert set(client.get_or_create(extents, "int8").extents) == {1000}
        except IndexError:  # The list has shrunk.
            pass
in_threads(work)
""")


def test_threads_share_misses_handles_and_buffers(worker_without_gil):
    worker_without_gil("""
latest = [client.get_or_create_tad((4, 1), dtype="int8")]
def work(number):
    for length in range(1, 500):
        latest[0] = client.get_or_create_tad((4, length), dtype="int8")
        pack = latest[0]
        [width] = pack.shape.extents
        assert pack.offsets.tolist() == [0, width, 2 * width, 3 * width]
in_threads(work)
assert client.stats()["tads"]["entries"] == 499
""")
