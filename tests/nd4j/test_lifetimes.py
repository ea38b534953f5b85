"""A pack stays until its operation has ended, and no longer."""

import json
import re
from statistics import median

import pytest
from jvm import Jvm
from programs import AGENT, GUARDED, NO_DAEMON, on, start, succeed
from support import BIN_DIR

MIB = 1 << 20
HABITS = "jobs.Habits"


def assert_late_read(*arguments, variables, **keywords):
    """The guarded agent's JVM dies of reading a released pack."""
    with start(*arguments, options=[GUARDED], variables=NO_DAEMON | variables, **keywords) as jvm:
        assert jvm.finish() != 0
        assert re.search(r"SIGSEGV.*si_addr: 0x000020[0-9a-f]{10}", jvm.crash_report()), jvm.output


@pytest.mark.parametrize(("packs", "job"), [(999, "lists:1"), (1, "operations:1")])
def test_the_guard_finds_a_late_read_under_a_weaker_rule(packs, job):
    assert_late_read(job, variables={"GUARD_KEEP_LAST": str(packs)})


def test_a_buffer_from_outside_any_operation_may_be_stored():
    jvm = succeed("store", main=HABITS, options=[GUARDED], variables=NO_DAEMON)

    assert "offset 693\n" in jvm.lines


def test_a_buffer_from_inside_an_operation_may_be_stored_only_with_the_switch():
    assert_late_read("store-in-callback", main=HABITS, variables={})

    variables = NO_DAEMON | {"SHAPECACHE_ND4J_KEEP_PACKS": "1"}
    jvm = succeed("store-in-callback", main=HABITS, options=[GUARDED], variables=variables)
    assert "offset 693\n" in jvm.lines


def test_idle_and_ended_threads_hold_nothing_even_after_an_exception(small_pool):
    with start("idle", main=HABITS, options=[AGENT], variables=on(small_pool)) as jvm:
        assert jvm.read_until("idle"), jvm.output
        (client,) = json.loads(small_pool.cli("clients", "--json"))["clients"]

    assert jvm.lines.count("refused\n") == 6
    assert small_pool.stats()["tads"]["hits"] > 1000
    assert client["handles"] == 0


@pytest.mark.parametrize("job", ["knn:8000", "score:8000"])
def test_a_long_job_kills_a_stock_nd4j(job):
    with Jvm(job, options=["-Xmx256m"]) as stock:
        assert stock.finish() != 0
    assert "OutOfMemoryError: Physical memory usage is too high" in stock.output


@pytest.mark.parametrize(
    ("job", "daemon"), [("knn:8000", True), ("score:8000", True), ("knn:8000", False)]
)
def test_a_long_job_runs_in_level_memory(job, daemon):
    # Java's heap is bounded, but takes thousands of steps to touch all its pages by itself.
    options = ["-Xmx256m", "-Xms256m", "-XX:+AlwaysPreTouch", "-Devery=100"]
    launcher = [BIN_DIR / "shapecache", "run", "--"]
    variables = {"SHAPECACHE_RUNTIME_DIR": "/nonexistent"} if daemon else NO_DAEMON
    with Jvm(job, options=options, launcher=launcher, variables=variables) as jvm:
        resident = [progress.resident_bytes for progress in jvm.progress()]
        assert jvm.finish() == 0, jvm.output

    assert len(resident) == 80
    assert median(resident[-20:]) - median(resident[20:40]) < 48 * MIB
    assert ("1 worker attached to a temporary pool" in jvm.output) == daemon
