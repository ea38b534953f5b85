"""Each version's library beside the other version's daemon."""

import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest
from versions import CURRENT, RELEASED, TIMEOUT, Daemon, Version, running_daemon

import shapecache

WORKER = Path(__file__).with_name("forking_worker.py")
GROUPS = ("inherited", "child's", "parent's")


def run_worker(
    package: Version, daemon: Daemon, *options: str, meanwhile: Callable[[], None] = lambda: None
) -> tuple[list[str], str]:
    """Returns the worker's reports and its warnings. `meanwhile` runs while it holds its packs."""
    with subprocess.Popen(
        [sys.executable, WORKER, *options],
        env=package.environment(daemon.runtime_dir),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as worker:
        assert worker.stdout is not None
        if worker.stdout.readline():
            meanwhile()
        reports, warnings = worker.communicate(timeout=TIMEOUT)
    assert worker.returncode == 0, warnings
    return reports.splitlines(), warnings


def churn(daemon: Daemon) -> None:
    """Asks for new tables and shapes that would fill the pool several times."""
    client = shapecache.connect(daemon.runtime_dir, deadline=TIMEOUT)
    limit = client.stats()["memory"]["limit_bytes"]
    rows = 100
    for width in range(1000, 1000 + 4 * limit // (8 * rows)):
        # Keys that are used only once would evict each other, and nothing older.
        for _ in range(2):
            client.get_or_create_tad(client.get_or_create((rows, width), "int8"))


def test_released_package_shares_with_its_own_daemon(runtime_dir: Path) -> None:
    """The current package cannot, so this shows that the other tests load the released one."""
    with running_daemon(RELEASED, runtime_dir) as daemon:
        reports, _ = run_worker(RELEASED, daemon)

    assert reports == [f"{group}: 50 right, 50 shared" for group in GROUPS]


def test_released_library_shares_and_keeps_its_bytes_across_fork(current_daemon: Daemon) -> None:
    reports, warnings = run_worker(
        RELEASED, current_daemon, meanwhile=lambda: churn(current_daemon)
    )

    assert reports == [f"{group}: 50 right, 50 shared" for group in GROUPS]
    assert warnings == ""
    assert current_daemon.count("tads", "evictions") > 0


def test_released_child_keeps_its_bytes_before_it_can_attach(current_daemon: Daemon) -> None:
    reports, _ = run_worker(
        RELEASED, current_daemon, "--late-child", meanwhile=lambda: churn(current_daemon)
    )

    assert reports[0] == "inherited: 50 right, 50 shared"


def test_current_library_makes_private_copies_and_names_both_versions(runtime_dir: Path) -> None:
    with running_daemon(RELEASED, runtime_dir) as daemon:
        reports, warnings = run_worker(CURRENT, daemon)

    assert reports == [f"{group}: 50 right, 0 shared" for group in GROUPS]
    assert re.search(r"client speaks protocol version 2, .* speaks versions 1 to 1", warnings)


def test_current_library_refuses_the_released_daemon_if_strict(runtime_dir: Path) -> None:
    with running_daemon(RELEASED, runtime_dir), pytest.raises(shapecache.IncompatibleError):
        shapecache.connect(runtime_dir, strict=True, deadline=TIMEOUT)


def test_released_worker_carries_on_when_the_daemon_is_upgraded(runtime_dir: Path) -> None:
    """The example checks every byte that it holds, and fails on a wrong one."""
    command = ["timeout", str(TIMEOUT), str(RELEASED.program("example_worker"))]
    environment = RELEASED.environment(runtime_dir)
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as worker:
        assert worker.stdout is not None
        for number, version in enumerate((RELEASED, CURRENT), start=1):
            with running_daemon(version, runtime_dir):
                assert f"attached to daemon {number}\n" in worker.stdout
        worker.terminate()
        worker.communicate()
    assert worker.returncode == 0
