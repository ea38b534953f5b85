"""Measures the ND4J agent beside a stock ND4J. The jobs are those of tests/nd4j/jobs."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import jvm
import measure

TRACES = measure.HERE.parent / "data/nd4j-traces"
POOL = "--memory-limit=64MiB"
KNN_JVMS, KNN_STEPS, KNN_RUNS = 3, 2000, 3
# Java's compiler and collector work in bursts, which only hundreds of steps average out.
WARM_UP_STEPS, TIMED_STEPS = 50, 400
# Idle OpenMP threads spin, which would add the same time to both sides and so hide the agent's.
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Setup:
    """One way to run a JVM."""

    options: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    daemon_pid: int | None = None

    def start(self, job: str, steps: int, every: int, **variables: str) -> jvm.Jvm:
        options = (*self.options, "-Dpaced=true", f"-Devery={every}")
        return jvm.Jvm(f"{job}:{steps}", options=options, variables={**self.variables, **variables})


@contextmanager
def setups(programs: Path) -> Iterator[dict[str, Setup]]:
    agent = (jvm.agent(programs),)
    with measure.daemon(programs, POOL) as daemon:
        yield {
            "stock": Setup(),
            "pool": Setup(agent, {"SHAPECACHE_RUNTIME_DIR": daemon.directory}, daemon.pid),
            "private": Setup(agent, {"SHAPECACHE_NO_DAEMON": "1"}),
        }


def repeat(
    programs: Path, times: int, run: Callable[[Mapping[str, Setup]], Mapping[str, float]]
) -> dict[str, list[float]]:
    """The figures that `run` gives for each setup, with a new daemon each time."""
    figures: dict[str, list[float]] = {}
    for _ in range(times):
        with setups(programs) as ways:
            for name, figure in run(ways).items():
                figures.setdefault(name, []).append(figure)
    return figures


def next_progress(running: jvm.Jvm, reports: Iterator[jvm.Progress]) -> jvm.Progress:
    progress = next(reports, None)
    if progress is None or "shapecache:" in running.output:
        raise RuntimeError(f"a JVM ended early, or the agent warned:\n{running.output}")
    return progress


def total_pss(setup: Setup) -> int:
    """Of several JVMs that stand at their last step, and of their daemon."""
    with ExitStack() as stack:
        jvms = [
            stack.enter_context(setup.start("knn", KNN_STEPS, KNN_STEPS)) for _ in range(KNN_JVMS)
        ]
        for running in jvms:
            next_progress(running, running.progress())
        pids = [*(running.process.pid for running in jvms), setup.daemon_pid]
        return sum(jvm.pss(pid) for pid in pids if pid is not None)


def memory(programs: Path) -> measure.Samples:
    def run(ways: Mapping[str, Setup]) -> dict[str, float]:
        return {name: total_pss(setup) for name, setup in ways.items()}

    return {"nd4j/memory": repeat(programs, KNN_RUNS, run)}


def cpu_per_step(job: str, ways: Mapping[str, Setup]) -> dict[str, float]:
    """The JVMs take turns at each step, so that the machine's drift falls on all alike."""
    steps = WARM_UP_STEPS + TIMED_STEPS
    used: dict[str, list[int]] = {name: [] for name in ways}
    with ExitStack() as stack:
        jvms = {
            name: stack.enter_context(setup.start(job, steps, 1, **ONE_THREAD))
            for name, setup in ways.items()
        }
        reports = {name: running.progress() for name, running in jvms.items()}
        for _ in range(steps):
            for name, setup in ways.items():
                own = next_progress(jvms[name], reports[name]).cpu_ns
                used[name].append(own + (jvm.cpu_ns(setup.daemon_pid) if setup.daemon_pid else 0))
    return {name: (ns[-1] - ns[WARM_UP_STEPS - 1]) / TIMED_STEPS for name, ns in used.items()}


def cpu(programs: Path, job: str, repetitions: int) -> measure.Samples:
    def run(ways: Mapping[str, Setup]) -> dict[str, float]:
        return cpu_per_step(job, {name: ways[name] for name in ("stock", "pool")})

    return {f"nd4j/cpu/{job}": repeat(programs, repetitions, run)}


def hits(programs: Path, repetitions: int) -> measure.Samples:
    """Each trace gets a process of its own, in which libnd4j's cache holds nothing else."""
    samples: measure.Samples = {}
    if "LIBND4J_DIR" not in os.environ:
        return samples
    with setups(programs) as ways:
        for job in ("lstm", "score"):
            command = [programs / "shapecache_agent_bench", TRACES / f"dl4j_{job}.keys.jsonl.gz"]
            for way in ("pool", "private"):
                found = measure.native(command, repetitions, ways[way].variables)
                samples |= {f"nd4j/hit/{job}/{way}/{name}": found[name] for name in found}
    return samples
