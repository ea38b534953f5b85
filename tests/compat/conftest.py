import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from versions import CURRENT, Daemon, running_daemon


@pytest.fixture
def runtime_dir() -> Iterator[Path]:
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory) / "run"


@pytest.fixture
def current_daemon(runtime_dir: Path) -> Iterator[Daemon]:
    with running_daemon(CURRENT, runtime_dir, "--memory-limit=4MiB") as daemon:
        yield daemon
