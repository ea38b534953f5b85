import tempfile
from pathlib import Path

import pytest
from support import Daemon


@pytest.fixture
def runtime_dir():
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory) / "run"


@pytest.fixture
def daemon(runtime_dir):
    daemon = Daemon(runtime_dir)
    yield daemon
    daemon.kill()


@pytest.fixture
def client(daemon):
    return daemon.connect()
