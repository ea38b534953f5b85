"""Measures how long a daemon takes for each key of its state file."""

import json
import tempfile
import time
from pathlib import Path

import measure

SIZES = (125_000, 1_000_000)


def nanoseconds_per_key(programs: Path, keys: int) -> float:
    """From the daemon's start, by its own clock, until it says that it has loaded them all."""
    with tempfile.TemporaryDirectory() as directory:
        state = Path(directory) / "keys.jsonl"
        state.write_text("".join(f'{{"dtype":"int8","shape":[{n},3,5]}}\n' for n in range(keys)))
        with measure.daemon(programs, f"--state-file={state}") as daemon:
            command = (
                programs / "shapecache",
                "stats",
                "--json",
                "--runtime-dir",
                daemon.directory,
            )
            while (stats := json.loads(measure.output_of(*command)))["loading"]:
                time.sleep(0.01)
    if stats["shapes"]["entries"] != keys:
        raise RuntimeError(f"the daemon has loaded {stats['shapes']['entries']} of {keys} keys")
    return float(stats["uptime_seconds"]) * 1e9 / keys


def loads(programs: Path, repetitions: int) -> measure.Samples:
    samples: measure.Samples = {f"state_file/{keys}": {"ns": []} for keys in SIZES}
    for _ in range(repetitions):
        for keys in SIZES:
            samples[f"state_file/{keys}"]["ns"].append(nanoseconds_per_key(programs, keys))
    return samples
