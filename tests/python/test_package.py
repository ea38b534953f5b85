"""The package as users get it: installed, beside other libraries, and as its page shows it."""

import os
import re
import shutil
import sys

import pytest
from support import ROOT, run

import shapecache

WORKER = """
import importlib.metadata, importlib.resources, sys, shapecache
assert shapecache.__file__.startswith(sys.prefix)
assert shapecache.__version__ == importlib.metadata.version("shapecache")
for name in ("py.typed", "_native.pyi"):
    assert (importlib.resources.files("shapecache") / name).is_file()
rows = shapecache.connect(strict=True, deadline=60).get_or_create_tad((2, 3), dtype="float32")
print(rows.is_shared, rows.offsets.tolist())
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository outside the checkout."""
    path = tmp_path_factory.mktemp("repository") / "shapecache"
    outputs = shutil.ignore_patterns(".*", "build", "dist", "target", "venv")
    shutil.copytree(ROOT, path, ignore=outputs)
    git = ("git", "-C", path, "-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "The working tree")
    return path


@pytest.fixture
def build_environment(tmp_path):
    """Fails a build that looks for gRPC or Boost, and lets ccache see through temporary paths."""
    hidden = ("gRPC", "Protobuf", "Boost", "PkgConfig")
    environment = {
        **os.environ,
        "CMAKE_ARGS": " ".join(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in hidden),
        "TMPDIR": str(tmp_path),
        "CCACHE_BASEDIR": str(tmp_path),
        "SKBUILD_BUILD_DIR": "build/python",
    }
    if shutil.which("ccache"):
        environment["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"
    return environment


def install_in_a_fresh_venv(requirement, directory, environment):
    python = directory / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", directory / "venv")
    run(sys.executable, "-m", "pip", "--python", python, "install", requirement, env=environment)
    return python


def test_installs_from_a_wheel_built_from_the_sdist(
    daemon, repository, tmp_path, build_environment
):
    run(sys.executable, "-m", "build", "--outdir", tmp_path, repository, env=build_environment)
    [wheel] = tmp_path.glob("*.whl")

    python = install_in_a_fresh_venv(wheel, tmp_path, build_environment)

    assert daemon.python(WORKER, python) == "True [0, 3]\n"


def test_installs_from_a_git_url(daemon, repository, tmp_path, build_environment):
    python = install_in_a_fresh_venv(f"git+{repository.as_uri()}", tmp_path, build_environment)

    assert daemon.python(WORKER, python) == "True [0, 3]\n"


@pytest.mark.parametrize("first", ["shapecache", "grpc, google.protobuf.struct_pb2"])
def test_works_beside_grpcio_and_protobuf(daemon, first):
    code = f"""
import {first}
import grpc, shapecache
from google.protobuf.wrappers_pb2 import Int32Value
shape = shapecache.connect(strict=True, deadline=60).get_or_create((2, 3), "float32")
with grpc.insecure_channel("unix:{daemon.runtime_dir}/grpc.sock") as channel:
    reply = channel.unary_unary("/grpc.health.v1.Health/Check")(b"", 60, wait_for_ready=True)
print(shape.is_shared, Int32Value.FromString(reply).value)  # The same fields; 1 is SERVING.
"""
    assert daemon.python(code) == "True 1\n"


def test_module_exports_only_its_init_function():
    module = shapecache._native.__file__

    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", module)
    assert exported.split() == ["PyInit__native"]
    assert not re.search("grpc|protobuf|boost|libshapecache", run("readelf", "--dynamic", module))


def test_example_of_the_manual_prints_what_it_says(daemon):
    page = (ROOT / "docs/python.md").read_text()
    code, output = re.search(r"```python\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()

    assert daemon.python(code) == output
