"""A real daemon, and other things that several test files need."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import shapecache

ROOT = Path(__file__).resolve().parents[2]
BIN_DIR = Path(os.environ.get("SHAPECACHE_BIN_DIR", ROOT / "build/release/bin")).resolve()
PATIENCE = 60  # Seconds, for what should take a moment.
MATRIX_WORDS = [2, 2, 3, 3, 1, 8192, 1, 99]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def run(*command, **options):
    """Returns the output of a command, which must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def input_cases(with_torch):
    """The lines of inputs.jsonl that need PyTorch, or the others."""
    cases = map(json.loads, (ROOT / "tests/data/cases/inputs.jsonl").read_text().splitlines())
    chosen = [case for case in cases if ("torch." in case.get("python", "")) == with_torch]
    assert chosen
    return chosen


class Daemon:
    def __init__(self, runtime_dir, limit="16MiB"):
        self.limit = limit
        self.runtime_dir = runtime_dir
        self.environment = {**os.environ, "SHAPECACHE_RUNTIME_DIR": str(runtime_dir)}
        self.start()

    def start(self):
        command = [BIN_DIR / "shapecached", "--metrics-listen", "off", "--memory-limit", self.limit]
        self.process = subprocess.Popen(command, env=self.environment)
        eventually(self._answers)

    def _answers(self):
        assert self.process.poll() is None, "the daemon has exited"
        try:
            self.connect()
        except shapecache.UnavailableError:
            return False
        return True

    def kill(self):
        self.process.kill()
        self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def connect(self, strict=True, deadline=PATIENCE, **options):
        return shapecache.connect(self.runtime_dir, strict, deadline=deadline, **options)

    def cli(self, *arguments):
        return run(BIN_DIR / "shapecache", *arguments, env=self.environment)

    def stats(self):
        return json.loads(self.cli("stats", "--json"))

    def python(self, code, interpreter=sys.executable):
        """Runs code as a worker of this daemon, outside the checkout."""
        directory = self.runtime_dir.parent
        return run(interpreter, "-c", code, env=self.environment, cwd=directory, timeout=PATIENCE)

    def clear_and_refill(self):
        """Frees every entry that is not held, and writes other entries over the freed space."""
        self.cli("clear")
        client = self.connect()
        for i in range(1, 100):
            client.get_or_create_tad((i, 1000 + i), dtype="int8")
