"""Measures the hit beside that of the latest release's library."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import measure

KINDS = ("shape", "tad")
TURNS = 15


class Timer:
    """A process of hit_timer.cc."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self._requests, self._replies = process.stdin, process.stdout
        self.library = Path(self._replies.readline().rstrip("\n"))

    def nanoseconds_per_hit(self, kind: str) -> float:
        print(kind, file=self._requests, flush=True)
        return float(self._replies.readline())


@contextmanager
def timer(programs: Path, library_dir: Path, daemon: measure.Daemon) -> Iterator[Timer]:
    variables = {"LD_LIBRARY_PATH": str(library_dir), "SHAPECACHE_RUNTIME_DIR": daemon.directory}
    with subprocess.Popen(
        [programs / "shapecache_hit_timer"],
        env={**os.environ, **variables},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        # All timers get the same processor, since a virtual machine's can differ in speed.
        os.sched_setaffinity(process.pid, {min(os.sched_getaffinity(0))})
        started = Timer(process)
        if started.library.parent != library_dir:
            raise RuntimeError(f"the timer did not start with the library in {library_dir}")
        yield started


def take_turns(timers: dict[str, Timer], kind: str) -> dict[str, float]:
    """Each timer's median. They take turns, so that the machine's drift falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(TURNS):
        for name, running in timers.items():
            times[name].append(running.nanoseconds_per_hit(kind))
    return {name: median(turns) for name, turns in times.items()}


def hits(programs: Path, repetitions: int) -> measure.Samples:
    """Each repetition has new processes, and so another hash seed and other addresses."""
    build = programs.resolve().parent
    libraries = {"current": build / "lib", "released": build / "released/lib"}
    samples: measure.Samples = {}
    if not libraries["released"].is_dir():
        return samples
    for _ in range(repetitions):
        with ExitStack() as stack:
            daemon = stack.enter_context(measure.daemon(programs))
            timers = {
                name: stack.enter_context(timer(programs, library_dir, daemon))
                for name, library_dir in libraries.items()
            }
            for kind in KINDS:
                for name, time in take_turns(timers, kind).items():
                    samples.setdefault(f"released/{kind}", {}).setdefault(name, []).append(time)
    return samples
