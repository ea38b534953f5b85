import tempfile
from pathlib import Path

import pytest
from support import Daemon


@pytest.fixture
def small_pool():
    """A daemon with a pool of 1 MiB."""
    with tempfile.TemporaryDirectory() as directory:
        daemon = Daemon(Path(directory) / "run", limit="1MiB")
        yield daemon
        daemon.kill()
