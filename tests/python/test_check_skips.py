"""scripts/check_skips.py, on the reports of a real pytest and a real CTest."""

import subprocess
import sys

import pytest
from support import ROOT, run

CTEST_FILE = """
add_test(passes true)
add_test(skips false)
add_test("disabled  # GetParam() = 1" true)
set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
set_tests_properties("disabled  # GetParam() = 1" PROPERTIES DISABLED ON)
"""
PYTEST_FILE = "import pytest\ndef test_passes(): pass\ndef test_skips(): pytest.skip()\n"


@pytest.fixture
def unexpected(tmp_path):
    """Returns the names that the script refuses, given the text of its file of expected skips."""
    (tmp_path / "CTestTestfile.cmake").write_text(CTEST_FILE)
    (tmp_path / "test_it.py").write_text(PYTEST_FILE)
    run("ctest", "--output-junit", "ctest.xml", cwd=tmp_path)
    run(sys.executable, "-m", "pytest", "--junit-xml", "pytest.xml", cwd=tmp_path)

    def check(expected, strict="1"):
        (tmp_path / "expected").write_text(expected)
        script = [sys.executable, ROOT / "scripts/check_skips.py"]
        done = subprocess.run(
            [*script, "expected", "asan", "ctest.xml", "pytest.xml"],
            cwd=tmp_path,
            env={"DEV_STRICT": strict},
            capture_output=True,
            text=True,
        )
        names = {line.strip() for line in done.stderr.splitlines()[1:]}
        assert (done.returncode != 0) == bool(names)
        return names

    return check


def test_only_the_headings_that_apply_excuse_a_skip(unexpected):
    expected = "[tsan asan]\nskips\n[tsan]\ndisabled\n[not-root]\ndisabled\ntest_skips\n"

    assert unexpected("") == {"skips", "disabled", "test_skips"}
    assert unexpected(expected) == {"disabled", "test_skips"}
    assert unexpected(expected, strict="not-root") == set()
