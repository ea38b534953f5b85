"""Workers in three languages, and one pool."""

import contextlib
import subprocess

from support import BIN_DIR, ROOT

EXTENTS = (32, 128, 768)


def test_cpp_python_and_java_workers_hold_one_entry(daemon, client):
    jars = list(ROOT.glob("client/java/target/shapecache-*.jar"))
    assert len(jars) == 1, "build the jar first: mvn -f client/java/pom.xml package"
    commands = [
        [BIN_DIR / "holding_worker"],
        ["java", "-cp", jars[0], ROOT / "client/java/examples/Worker.java"],
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    shape = client.get_or_create(EXTENTS, "float32")

    with contextlib.ExitStack() as stack:  # A worker holds the shape until its input is closed.
        workers = [
            stack.enter_context(
                subprocess.Popen([*command, *map(str, EXTENTS)], env=daemon.environment, **pipes)
            )
            for command in commands
        ]
        for worker in workers:
            report = worker.stdout.readline().split()
            assert report == [shape.id, "true", ",".join(map(str, shape.words))]
        assert client.stats()["shapes"]["entries"] == 1
        assert client.stats()["shapes"]["misses"] == 1

        del shape
        daemon.cli("clear")
        assert client.exists(EXTENTS, "float32")

    assert [worker.returncode for worker in workers] == [0, 0]
