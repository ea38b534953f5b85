"""Runs the benchmark programs, and gathers their samples under names like "traces/absl"."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from python_hit import read_requests

HERE = Path(__file__).resolve().parent
NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}

# These get a process each. Other daemons would lower a daemon's PSS, and forked workers would
# inherit the clients of other pools.
ALONE = ("disjoint/", "evicting/", "shared_tables/")
# These get a process for each repetition, since libnd4j's cache only grows.
FRESH = ("async_miss/", "spaced_miss/")

# For each name, and each of its fields, one value per repetition.
Samples = dict[str, dict[str, list[float]]]


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


class Daemon(NamedTuple):
    directory: str
    pid: int


@contextmanager
def daemon(programs: Path, *options: str) -> Iterator[Daemon]:
    with tempfile.TemporaryDirectory(prefix="shapecache-") as directory:
        where = f"--runtime-dir={directory}"
        command = [str(programs / "shapecached"), where, "--metrics-listen=off", *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                output_of(programs / "shapecache", "health", where, "--wait=30")
                yield Daemon(directory, process.pid)
            finally:
                process.terminate()


def native(
    command: Sequence[str | Path], repetitions: int, variables: Mapping[str, str] | None = None
) -> Samples:
    """Repetitions are shuffled, so that a drift in the machine's speed falls on all alike."""
    with tempfile.NamedTemporaryFile() as results:
        subprocess.run(
            [
                *command,
                f"--benchmark_repetitions={repetitions}",
                "--benchmark_enable_random_interleaving",
                "--benchmark_min_time=0.1",
                "--benchmark_display_aggregates_only",
                f"--benchmark_out={results.name}",
            ],
            env={**os.environ, **(variables or {})},
            stdout=sys.stderr,
            check=True,
        )
        runs = json.loads(results.read() or "{}").get("benchmarks", [])

    samples: Samples = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if run["run_type"] != "iteration" or run.get("error_occurred"):
            continue
        settings = ("iterations:", "repeats:", "real_time", "threads:1")
        name = "/".join(part for part in run["name"].split("/") if not part.startswith(settings))
        run.setdefault("ns", run["real_time"] * NANOSECONDS[run["time_unit"]])
        for field, value in run.items():
            if isinstance(value, float):
                samples[name][field].append(value)
    return samples


def native_suite(program: Path, pattern: str, repetitions: int) -> Samples:
    """Runs the program's benchmarks whose names match, together unless they need to be apart."""

    def run(names: Sequence[str], times: int) -> Samples:
        exactly = "|".join(names)
        return native([program, f"--benchmark_filter=^({exactly})$"], times) if names else {}

    names = output_of(program, "--benchmark_list_tests", f"--benchmark_filter={pattern}").split()
    samples = run([name for name in names if not name.startswith(ALONE + FRESH)], repetitions)
    for name in names:
        if name.startswith(ALONE):
            samples |= run([name], repetitions)
    for _ in range(repetitions):
        for name, fields in run([name for name in names if name.startswith(FRESH)], 1).items():
            for field, values in fields.items():
                samples.setdefault(name, {}).setdefault(field, []).extend(values)
    return samples


def python(programs: Path, repetitions: int) -> Samples:
    with daemon(programs) as (directory, _):
        script = HERE / "python_hit.py"
        results = json.loads(
            output_of(sys.executable, script, directory, "--repetitions", repetitions)
        )
    return {f"python/{kind}": results[kind] for kind in ("shape", "tad")}


def java_command(source: str) -> tuple[str | Path, ...]:
    jar = next((HERE.parents[1] / "client/java/target").glob("shapecache-*[0-9].jar"))
    return "java", "-cp", jar, HERE / source


def batches(programs: Path, language: str, repetitions: int) -> Samples:
    python_command = (sys.executable, HERE / "python_batch.py")
    command = java_command("JavaBatch.java") if language == "java" else python_command
    with daemon(programs) as (directory, _):
        lines = output_of(*command, directory, repetitions).splitlines()
    batch, single = zip(*(map(float, line.split()) for line in lines), strict=True)
    return {f"{language}_miss": {"batch_ns": list(batch), "single_ns": list(single)}}


def java(programs: Path, repetitions: int) -> Samples:
    with daemon(programs) as (directory, _), tempfile.NamedTemporaryFile("w") as requests:
        for extents, dtype, strides, dims in read_requests("bert_base"):
            if dims is None:
                print(dtype, *extents, *strides, file=requests)
        requests.flush()
        program = java_command("JavaHit.java")
        lines = output_of(*program, directory, requests.name, repetitions).splitlines()
    turns = [[float(number) for number in line.split()] for line in lines]
    return {"java": {"shapecache_ns": [t[0] for t in turns], "map_ns": [t[1] for t in turns]}}


def footprint(programs: Path, workers: int) -> Samples:
    traces = sorted((HERE.parent / "data/traces").glob("*.keys.jsonl.gz"))
    with daemon(programs) as (directory, _):
        options = (
            f"--runtime-dir={directory}",
            f"--workers={workers}",
            "--compare-private",
            "--no-sizing",
            "--json",
        )
        pss = json.loads(output_of(programs / "shapecache", "replay", *traces, *options))["pss"]
    return {f"pss/{workers}": {field: [value] for field, value in pss.items()}}
