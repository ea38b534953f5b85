"""Workers in three languages, and one pool."""

import contextlib
import subprocess
import sys
import zipfile

from support import BIN_DIR, ROOT, run

EXTENTS = (32, 128, 768)


def jar():
    jars = list(ROOT.glob("client/java/target/shapecache-*.jar"))
    assert len(jars) == 1, "build the jar first: mvn -f client/java/pom.xml package"
    return jars[0]


def test_jar_has_the_nd4j_provider_and_none_of_nd4j():
    classes = [name for name in zipfile.ZipFile(jar()).namelist() if name.endswith(".class")]

    assert "shapecache/nd4j/PooledShapeInfoProvider.class" in classes
    assert all(name.startswith("shapecache/") for name in classes)


def test_jar_needs_nd4j_only_for_its_tests():
    def needs_nd4j(*options):
        pom = ROOT / "client/java/pom.xml"
        return "org.nd4j:" in run("mvn", "--batch-mode", "--file", pom, "dependency:list", *options)

    assert needs_nd4j()
    assert not needs_nd4j("-DskipTests")


def test_softmax_examples_of_python_and_java_are_right(daemon):
    for command in [
        [sys.executable, ROOT / "client/python/examples/softmax.py"],
        ["java", "-cp", jar(), ROOT / "client/java/examples/Softmax.java"],
    ]:
        assert (
            run(*command, env=daemon.environment) == "axis 0: right\naxis 1: right\naxis 2: right\n"
        )
    assert daemon.stats()["tads"]["entries"] == 6


def test_cpp_python_and_java_workers_hold_one_entry(daemon, client):
    commands = [
        [BIN_DIR / "holding_worker"],
        ["java", "-cp", jar(), ROOT / "client/java/examples/Worker.java"],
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
