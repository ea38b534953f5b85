"""With the agent, real jobs give a stock ND4J's results to the bit."""

import itertools
import os
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from jvm import PLATFORM, ROOT, class_path
from programs import (
    AGENT,
    GUARDED,
    NO_DAEMON,
    guard_counts,
    on,
    results,
    start,
    stock_results,
    succeed,
    warnings,
)
from support import BIN_DIR, run

JOBS = ("knn:60", "score:30", "lstm:4", "cnn:6", "operations:3", "empty:1", "lists:1", "graph:10")

each_build = pytest.mark.parametrize("agent", [AGENT, GUARDED], ids=["product", "guarded"])


@contextmanager
def churning(daemon):
    """Keeps writing other tables over whatever the JVM has released."""
    stop = threading.Event()

    def churn():
        client = daemon.connect(strict=False)
        for width in itertools.count(100_000):
            client.get_or_create_tad((500 + width % 3000, width), dims=(1,), dtype="int8")
            if stop.wait(0.0002):
                return

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_words_and_offsets_are_libnd4js_own():
    library = BIN_DIR.parent / "libnd4j"
    run(ROOT / "tests/bench/fetch-libnd4j", library)
    variables = {"LIBND4J_DIR": str(library), "SHAPECACHE_RUNTIME_DIR": "/nonexistent"}
    run(BIN_DIR / "shapecache", "run", "--", BIN_DIR / "nd4j_answers_test", env=variables)


@each_build
@pytest.mark.parametrize("threads", [1, 4])
def test_on_a_pool_that_evicts_all_the_time(small_pool, agent, threads):
    with churning(small_pool):
        jvm = succeed(*JOBS, options=[agent, f"-Dthreads={threads}"], variables=on(small_pool))

    assert results(jvm) == sorted(stock_results(*JOBS) * threads)
    tads = small_pool.stats()["tads"]
    assert tads["hits"] > 1000  # The churn has none.
    assert tads["evictions"] > 1000


@each_build
def test_with_no_daemon(agent):
    variables = {**NO_DAEMON, "SHAPECACHE_PRIVATE_LIMIT": "1MiB", "MALLOC_PERTURB_": "165"}
    jvm = succeed(*JOBS, options=[agent], variables=variables)

    assert results(jvm) == stock_results(*JOBS)
    assert warnings(jvm) == []


@each_build
def test_with_the_daemon_killed_midway(small_pool, agent):
    with start(*JOBS, options=[agent], variables=on(small_pool)) as jvm:
        assert jvm.read_until("result lstm"), jvm.output
        assert warnings(jvm) == []
        small_pool.kill()
        assert jvm.finish() == 0, jvm.output

    assert results(jvm) == stock_results(*JOBS)
    (warning,) = warnings(jvm)
    assert "using private copies" in warning


def test_the_agent_answers_all_but_empty_arrays_on_every_thread():
    jobs = [job for job in JOBS if not job.startswith("empty")]
    counts = guard_counts(succeed(*jobs, options=[GUARDED], variables=NO_DAEMON))

    assert counts["lent"] > 5000
    assert counts["stock"] == 0
    assert counts["to_helpers"] > 0 or len(os.sched_getaffinity(0)) == 1

    with_empty = succeed("knn:1", "empty:1", options=[GUARDED], variables=NO_DAEMON)
    assert guard_counts(with_empty)["stock"] > 0


def test_with_the_avx2_build(small_pool):
    if PLATFORM != "linux-x86_64" or " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this processor has no AVX2")
    classes = class_path(build="-avx2")
    options = [GUARDED, "-Dpaced=true", "-Devery=60"]
    with start(*JOBS, options=options, variables=on(small_pool), classes=classes) as jvm:
        next(jvm.progress())
        assert "-avx2/libnd4jcpu.so" in Path(f"/proc/{jvm.process.pid}/maps").read_text()
        assert jvm.finish() == 0, jvm.output

    assert results(jvm) == stock_results(*JOBS, classes=classes)
    assert guard_counts(jvm)["lent"] > 5000


def test_beside_the_pooled_shape_provider(small_pool):
    (jar,) = (ROOT / "client/java/target").glob("shapecache-*.jar")
    jobs = ("score:30", "lstm:4", "operations:1")
    options = [AGENT, "-Dshapeinfoprovider=shapecache.nd4j.PooledShapeInfoProvider"]
    jvm = succeed(*jobs, options=options, variables=on(small_pool), classes=f"{class_path()}:{jar}")

    assert results(jvm) == stock_results(*jobs)
    stats = small_pool.stats()
    assert stats["attachments"] == 3  # The fixture's own check, the agent and the provider.
    assert stats["shapes"]["misses"] > 100
    assert stats["tads"]["misses"] > 100
