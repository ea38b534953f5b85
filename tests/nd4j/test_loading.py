"""However the agent is loaded, the JVM runs, and an agent that has no effect says so once."""

import shutil
import subprocess
from pathlib import Path

import pytest
from jvm import PLATFORM, class_path
from programs import (
    AGENT,
    AGENT_FILE,
    GUARDED,
    NO_DAEMON,
    guard_counts,
    on,
    results,
    start,
    stock_results,
    succeed,
    warnings,
)

HABITS = "jobs.Habits"
KNN = "knn:10"


def assert_has_no_effect(jvm, cause):
    (warning,) = warnings(jvm)
    assert "the ND4J agent has no effect" in warning
    assert cause in warning


def compile_class(directory, name):
    """Returns a class path on which it takes the place of any other class of that name."""
    package, _, simple_name = name.rpartition(".")
    source = directory / f"{simple_name}.java"
    source.write_text(f"package {package}; public class {simple_name} {{}}")
    subprocess.run(["javac", "-d", directory, source], check=True)
    return f"{directory}:{class_path()}"


def test_without_nd4j_it_does_nothing(small_pool):
    before = small_pool.stats()["attachments"]
    jvm = succeed(
        "load-class", "java.sql.Date", main=HABITS, options=[AGENT], variables=on(small_pool)
    )

    assert jvm.output == ""
    assert small_pool.stats()["attachments"] == before


def test_with_no_daemon_by_accident_it_warns_once_and_works():
    jvm = succeed(KNN, options=[GUARDED], variables={"SHAPECACHE_RUNTIME_DIR": "/nonexistent"})

    (warning,) = warnings(jvm)
    assert "using private copies" in warning
    assert results(jvm) == stock_results(KNN)
    assert guard_counts(jvm)["lent"] >= 10


def test_named_twice_and_as_two_files_it_attaches_once(small_pool, tmp_path):
    copy = shutil.copy(AGENT_FILE, tmp_path / "another copy.so")
    variables = on(small_pool) | {"JAVA_TOOL_OPTIONS": AGENT}
    before = small_pool.stats()["attachments"]
    jvm = succeed(KNN, options=[AGENT, f"-agentpath:{copy}"], variables=variables)

    assert warnings(jvm) == []
    assert results(jvm) == stock_results(KNN)
    assert small_pool.stats()["attachments"] == before + 1


def test_it_serves_every_class_loaders_nd4j_and_passes_the_jvms_checks(tmp_path):
    options = [GUARDED, "-Xcheck:jni", "-Xverify:all"]
    jvm = succeed("load-twice", str(tmp_path), main=HABITS, options=options, variables=NO_DAEMON)

    assert results(jvm) == stock_results(KNN, "knn:20", "knn:30")
    one_loader = succeed(KNN, "knn:20", "knn:30", options=[GUARDED], variables=NO_DAEMON)
    assert guard_counts(jvm) == guard_counts(one_loader)
    assert warnings(jvm) == []


def test_options_are_named_and_ignored():
    jvm = succeed(KNN, options=[f"{GUARDED}=limit=\x1b1g"], variables=NO_DAEMON)

    (warning,) = warnings(jvm)
    assert r'takes no options, and ignores "limit=\x1b1g"' in warning
    assert guard_counts(jvm)["lent"] >= 10


def test_an_nd4j_that_is_too_old_is_left_as_it_was():
    if PLATFORM != "linux-x86_64":
        pytest.skip("ND4J 1.0.0-beta7 is fetched for x86-64 only")
    classes = class_path("1.0.0-beta7")
    jvm = succeed(KNN, options=[GUARDED], variables=NO_DAEMON, classes=classes)

    assert_has_no_effect(jvm, "cannot use libnd4jcpu.so: it lacks _ZN2sd14PointerWrapper")
    assert results(jvm) == stock_results(KNN, classes=classes)
    assert guard_counts(jvm)["lent"] == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("org.nd4j.linalg.cpu.nativecpu.CpuNDArrayFactory", "it has no code for pullRows("),
        ("org.nd4j.linalg.jcublas.ops.executioner.CudaExecutioner", "its CUDA backend"),
    ],
)
def test_a_class_that_it_does_not_know_is_left_as_it_was(tmp_path, name, cause):
    classes = compile_class(tmp_path, name)
    jvm = succeed("load-class", name, main=HABITS, options=[AGENT], classes=classes)

    assert_has_no_effect(jvm, cause)


def test_a_damaged_class_gets_the_jvms_own_error(tmp_path):
    name = "org.nd4j.linalg.api.ndarray.BaseNDArray"
    classes = compile_class(tmp_path, name)
    file = tmp_path / Path(*name.split(".")).with_suffix(".class")
    file.write_bytes(file.read_bytes()[:100])

    with start("load-class", name, main=HABITS, options=[AGENT], classes=classes) as jvm:
        assert jvm.finish() == 1
    assert "ClassFormatError" in jvm.output
    assert_has_no_effect(jvm, "its class file is cut short")


def test_loaded_as_a_plain_library_it_says_that_it_needs_the_flag():
    loaded = succeed("load-library", str(AGENT_FILE), main=HABITS)
    preloaded = succeed(KNN, variables={"LD_PRELOAD": str(AGENT_FILE)})

    assert_has_no_effect(loaded, "It needs -agentpath")
    assert_has_no_effect(preloaded, "It needs -agentpath")
    assert results(preloaded) == stock_results(KNN)
