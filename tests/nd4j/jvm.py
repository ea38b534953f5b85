"""Starts real JVMs with a stock ND4J, for the agent's tests, its benchmarks and its demo."""

import functools
import os
import platform
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import final

ROOT = Path(__file__).resolve().parents[2]
CLASSES = ROOT / "build/nd4j/classes"
VERSION = os.environ.get("ND4J_VERSION", "1.0.0-M2.1")
PLATFORM = "linux-arm64" if platform.machine() == "aarch64" else "linux-x86_64"
JAVA = Path(os.environ["JAVA_HOME"], "bin/java") if "JAVA_HOME" in os.environ else "java"
HUNG_SECONDS = 900  # A JVM that is still running after this long is killed.


def maven(*arguments: str) -> None:
    pom = Path(__file__).with_name("pom.xml")
    command = ["mvn", "--batch-mode", "--quiet", f"--file={pom}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"Maven failed:\n{done.stdout}{done.stderr}")


@functools.cache
def compile_jobs() -> None:
    maven("compile", f"-Dnd4j.classifier={PLATFORM}")


@functools.cache
def class_path(version: str = VERSION, build: str = "") -> str:
    """The jobs and their jars, which Maven fetches. `build` is such as "-avx2"."""
    compile_jobs()
    with tempfile.NamedTemporaryFile("r") as jars:
        maven(
            "dependency:build-classpath",
            f"-Dmdep.outputFile={jars.name}",
            f"-Dnd4j.version={version}",
            f"-Dnd4j.classifier={PLATFORM}{build}",
        )
        return f"{CLASSES}:{jars.read()}"


def agent(programs: Path, variant: str = "") -> str:
    """The JVM's flag for the agent that was built with the programs in that directory."""
    return f"-agentpath:{programs.resolve().parent}/lib/libshapecache-nd4j{variant}.so"


def pss(pid: int) -> int:
    """A process's memory in bytes, with each shared page divided among its users."""
    fields = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return 1024 * int(fields[fields.index("Pss:") + 1])


def cpu_ns(pid: int) -> int:
    """The time for which a process's living threads have run."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


@dataclass(frozen=True)
class Progress:
    step: int
    resident_bytes: int
    cpu_ns: int


@final
class Jvm:
    """A running JVM, which ends with its `with` block. jobs/Main.java describes what it prints."""

    def __init__(
        self,
        *arguments: str,
        options: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
        main: str = "jobs.Main",
        classes: str | None = None,
        launcher: Sequence[str | Path] = (),
    ) -> None:
        self._directory = tempfile.TemporaryDirectory()  # For crash reports.
        self.lines: list[str] = []  # Of standard output and standard error, as far as read.
        self._paced = "-Dpaced=true" in options
        ours = ("SHAPECACHE_", "JAVA_TOOL_OPTIONS")
        inherited = {name: text for name, text in os.environ.items() if not name.startswith(ours)}
        java = [JAVA, "-XX:-CreateCoredumpOnCrash", *options, "-cp", classes or class_path()]
        self.process = subprocess.Popen(
            [*launcher, *java, main, *arguments],
            cwd=self._directory.name,
            env={**inherited, **(variables or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self._watchdog = threading.Timer(HUNG_SECONDS, self.process.kill)
        self._watchdog.start()

    def __enter__(self) -> "Jvm":
        return self

    def __exit__(self, *exception: object) -> None:
        self._watchdog.cancel()
        self.process.kill()
        self.process.__exit__(None, None, None)
        self._directory.cleanup()

    @property
    def output(self) -> str:
        return "".join(self.lines)

    def read_until(self, start: str) -> str | None:
        """The next line that starts so, or None if the JVM ends first."""
        assert self.process.stdout is not None
        for line in self.process.stdout:
            self.lines.append(line)
            if line.startswith(start):
                return line
        return None

    def progress(self) -> Iterator[Progress]:
        """A paced JVM stands still from each item until the next is asked for."""
        assert self.process.stdin is not None
        while line := self.read_until("progress "):
            yield Progress(*map(int, line.split()[2:]))
            if self._paced:
                os.write(self.process.stdin.fileno(), b"\n")

    def finish(self) -> int:
        """Ends its input, reads the rest of its output, and returns its exit code."""
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self.process.stdin.close()
        self.lines += self.process.stdout
        return self.process.wait()

    def crash_report(self) -> str:
        reports = Path(self._directory.name).glob("hs_err_*")
        return "".join(report.read_text(errors="replace") for report in reports)
