"""A key file that the release exported warms the current daemon."""

import gzip
import json
import tempfile
from pathlib import Path

import pytest
from versions import CURRENT, RELEASED, Daemon, running_daemon

TRACE = RELEASED.source / "tests/data/traces/resnet50_channels_last.keys.jsonl.gz"
KEYS_THAT_NO_TRACE_HAS = """\
{"dtype": "int8", "shape": [2, 3, 4], "dims": [0, 2], "keep_dims": true}
{"dtype": "int8", "shape": [2, 3, 4], "dims": []}
{"dtype": "bool", "shape": [0, 3], "order": "f"}
{"dtype": "float64", "shape": []}
"""


def keys_in(key_file: Path) -> list[str]:
    return sorted(gzip.decompress(key_file.read_bytes()).decode().splitlines())


@pytest.fixture(scope="module")
def released_export(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("keys")
    more_keys, key_file = directory / "more.jsonl", directory / "exported.jsonl.gz"
    more_keys.write_text(KEYS_THAT_NO_TRACE_HAS)
    with tempfile.TemporaryDirectory() as top, running_daemon(RELEASED, Path(top) / "run") as old:
        old.cli("import", TRACE, more_keys)
        old.cli("export", key_file)
        assert old.count("shapes", "entries") > 0
        assert old.count("tads", "entries") > 0
    return key_file


def exported_keys(daemon: Daemon) -> list[str]:
    return sorted(daemon.cli("export").splitlines())


def test_import_loses_no_key(released_export: Path, runtime_dir: Path) -> None:
    with running_daemon(CURRENT, runtime_dir) as daemon:
        daemon.cli("import", released_export)

        assert exported_keys(daemon) == keys_in(released_export)


def test_preload_loses_no_key(released_export: Path, runtime_dir: Path) -> None:
    with running_daemon(CURRENT, runtime_dir, f"--preload={released_export}") as daemon:
        assert exported_keys(daemon) == keys_in(released_export)


def test_state_file_loses_no_key(released_export: Path, runtime_dir: Path) -> None:
    state_file = runtime_dir.parent / "state.jsonl.gz"
    state_file.write_bytes(released_export.read_bytes())
    with running_daemon(CURRENT, runtime_dir, f"--state-file={state_file}") as daemon:
        while json.loads(daemon.cli("stats", "--json"))["loading"]:
            pass

    assert state_file.read_bytes() != released_export.read_bytes()
    assert keys_in(state_file) == keys_in(released_export)
