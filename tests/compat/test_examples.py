"""Programs that were written for the release work with the current library and daemon."""

import re
import sys
from pathlib import Path

import pytest
from versions import CURRENT, RELEASED, Daemon, Version, run

CPP_EXAMPLES = {
    "quickstart.cc": "4096 rows; row 1 starts at 768\n",
    "device.cc": "upload 32768 bytes to device 0\none copy\nfree on device 0\n",
    "libnd4j/*.cc": "sums along {0, 2}: 60 92 124\npool: 2 shapes, 1 TAD pack\n",
}


def test_released_c_binary_runs_on_the_current_library(current_daemon: Daemon) -> None:
    example = RELEASED.program("example_c")
    environment = CURRENT.environment(current_daemon.runtime_dir)
    assert f"=> {CURRENT.library_dir}/" in run("ldd", example, environment=environment)

    assert run(example, environment=environment) == "row 0: 6\nrow 1: 15\n"
    assert current_daemon.count("tads", "entries") == 1


def test_cpp_binary_with_the_released_headers_runs_on_the_current_library(
    current_daemon: Daemon, tmp_path: Path
) -> None:
    program = tmp_path / "program"
    run(
        *("c++", "-std=c++20", "-o", program, Path(__file__).with_name("released_structs.cc")),
        *(f"-I{RELEASED.source}/{part}/include" for part in ("core", "client")),
        *(f"-L{RELEASED.library_dir}", "-lshapecache"),
    )

    run(program, environment=CURRENT.environment(current_daemon.runtime_dir))
    assert current_daemon.count("shapes", "entries") == 1


@pytest.mark.parametrize("sources", CPP_EXAMPLES)
def test_released_cpp_example_builds_and_runs(
    sources: str, current_daemon: Daemon, tmp_path: Path
) -> None:
    example = tmp_path / "example"
    run(
        *("c++", "-std=c++20", "-o", example),
        *(f"-I{CURRENT.source}/{part}/include" for part in ("core", "client")),
        *(RELEASED.source / "client/examples").glob(sources),
        *(f"-L{CURRENT.library_dir}", "-lshapecache"),
    )

    environment = CURRENT.environment(current_daemon.runtime_dir)
    assert run(example, environment=environment) == CPP_EXAMPLES[sources]
    assert current_daemon.count("tads", "entries") == 1


@pytest.mark.parametrize("package", [CURRENT, RELEASED], ids=lambda version: version.name)
def test_released_python_example_prints_what_its_manual_says(
    package: Version, current_daemon: Daemon
) -> None:
    manual = (RELEASED.source / "docs/python.md").read_text()
    ((code, output),) = re.findall(r"```python\n(.*?)```.*?```text\n(.*?)```", manual, re.DOTALL)

    environment = package.environment(current_daemon.runtime_dir)
    assert run(sys.executable, "-c", code, environment=environment) == output


@pytest.mark.parametrize("package", [CURRENT, RELEASED], ids=lambda version: version.name)
def test_released_java_example_gets_a_shared_shape(
    package: Version, current_daemon: Daemon
) -> None:
    example = RELEASED.source / "client/java/examples/Worker.java"

    environment = package.environment(current_daemon.runtime_dir)
    output = run("java", "-cp", package.jar, example, "2", "3", environment=environment)
    assert output.split() == ["02f97875fda1b05cb48deb87de530298", "true", "2,2,3,3,1,8192,1,99"]
