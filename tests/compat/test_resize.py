"""Workers of both versions follow resizes and restarts."""

import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from versions import CURRENT, RELEASED, TIMEOUT, running_daemon

WORKER = Path(__file__).with_name("replaying_worker.py")
TRACES = sorted((CURRENT.source / "tests/data/traces").glob("*.keys.jsonl.gz"))
LIMITS_MIB = (64, 2, 16, 1, 8)


def catch_up(workers: "list[subprocess.Popen[str]]") -> None:
    """Returns once each worker has checked more packs, and is attached to the present pool."""
    for worker in workers:
        print(file=worker.stdin, flush=True)
    for worker in workers:
        assert worker.stdout is not None
        assert worker.stdout.readline(), "a worker has failed"


def mapped_by(pid: int) -> dict[int, tuple[str, int]]:
    """The kind and the mapped size of each of the project's memory files, by its inode."""
    line = r"(\w+)-(\w+) .* (\d+) +/memfd:shapecache-(\w+)"
    return {
        int(inode): (kind, int(end, 16) - int(start, 16))
        for start, end, inode, kind in re.findall(line, Path(f"/proc/{pid}/maps").read_text())
    }


def bytes_by_inode(pid: int) -> dict[int, int]:
    """What each memory file that the process has open takes, mapped or not."""
    sizes = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if "memfd:shapecache" in str(descriptor.readlink()):
                sizes[descriptor.stat().st_ino] = descriptor.stat().st_blocks * 512
    return sizes


def test_fifty_resizes_and_twenty_restarts_give_no_wrong_answer(runtime_dir: Path) -> None:
    options = ("--memory-limit=8MiB", f"--state-file={runtime_dir.parent}/keys.jsonl.gz")
    with ExitStack() as stack:
        # The released library keeps an old arena whole, so that worker holds nothing for long.
        workers = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, WORKER, trace, *(["--keep"] if version is CURRENT else [])],
                    env=version.environment(runtime_dir),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for version, trace in zip((RELEASED, CURRENT, CURRENT, CURRENT), TRACES, strict=False)
        ]
        for _ in range(20):
            with running_daemon(CURRENT, runtime_dir, *options):
                catch_up(workers)

        with running_daemon(CURRENT, runtime_dir, *options) as daemon:
            for limit in LIMITS_MIB * 10:
                catch_up(workers)
                daemon.cli("resize", f"{limit}MiB")
            for _ in range(3):
                catch_up(workers)

            mapped = {key: file for one in workers for key, file in mapped_by(one.pid).items()}
            old = [mapped[inode] for inode in mapped.keys() - mapped_by(daemon.pid).keys()]
            # The released library unmaps its old leases late, and they count here in full.
            assert {kind for kind, _ in old} <= {"lease"}
            in_use = sum(bytes_by_inode(daemon.pid).values()) + sum(size for _, size in old)
            assert 0 < in_use <= 1.2 * (LIMITS_MIB[-1] << 20)

            for worker in workers:
                worker.communicate(timeout=TIMEOUT)
                assert worker.returncode == 0
