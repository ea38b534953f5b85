"""The two versions under test, and ways to run their programs."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT = 60  # Seconds, for what should take a moment.

Argument = str | Path


@dataclass(frozen=True)
class Version:
    name: str
    source: Path
    build: Path
    jar_dir: Path
    python_path: Path | None  # None stands for the package that is installed.

    def program(self, name: str) -> Path:
        return self.build / "bin" / name

    @property
    def library_dir(self) -> Path:
        return self.build / "lib"

    @property
    def jar(self) -> Path:
        (jar,) = self.jar_dir.glob("shapecache*.jar")
        return jar

    def environment(self, runtime_dir: Path) -> dict[str, str]:
        """The variables under which a C, C++ or Python worker loads this version's library."""
        return {
            **os.environ,
            "SHAPECACHE_RUNTIME_DIR": str(runtime_dir),
            "LD_LIBRARY_PATH": str(self.library_dir),
            "PYTHONPATH": str(self.python_path or ""),
        }


CURRENT = Version(
    name="current",
    source=ROOT,
    build=ROOT / "build/release",
    jar_dir=ROOT / "client/java/target",
    python_path=None,
)
RELEASED = Version(
    name="released",
    source=ROOT / "build/released/source",
    build=ROOT / "build/released/native",
    jar_dir=ROOT / "build/released",
    python_path=ROOT / "build/released/python",
)


def run(*command: Argument, environment: Mapping[str, str] | None = None) -> str:
    """Returns the output of a command, which must succeed without a warning."""
    done = subprocess.run(
        command, env=environment, input="", capture_output=True, text=True, timeout=TIMEOUT
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


@dataclass(frozen=True)
class Daemon:
    """A running daemon, which is reached through the CLI of its own version."""

    version: Version
    runtime_dir: Path
    pid: int

    def cli(self, *arguments: Argument) -> str:
        where = f"--runtime-dir={self.runtime_dir}"
        return run(self.version.program("shapecache"), *arguments, where)

    def count(self, section: str, counter: str) -> int:
        """One figure of `shapecache stats`."""
        return int(json.loads(self.cli("stats", "--json"))[section][counter])


@contextmanager
def running_daemon(version: Version, runtime_dir: Path, *options: str) -> Iterator[Daemon]:
    arguments = [f"--runtime-dir={runtime_dir}", "--metrics-listen=off", *options]
    with subprocess.Popen([version.program("shapecached"), *arguments]) as process:
        try:
            daemon = Daemon(version, runtime_dir, process.pid)
            daemon.cli("health", f"--wait={TIMEOUT}")
            yield daemon
        finally:
            process.terminate()
    assert process.returncode == 0
