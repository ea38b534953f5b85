"""Usage: check_skips.py EXPECTED_FILE SUITE JUNIT_FILE...

Fails if the reports have a skipped test that the first file does not expect of this suite.
Words in $DEV_STRICT, such as "not-root", name further headings of that file that apply.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

SHARED_CASES = Path(__file__).resolve().parents[2] / "shared/cases/libnd4j-tests.jsonl"


def conditions(suite: str) -> set[str]:
    """The headings of the expected file that apply to this run."""
    found = {suite, *os.environ.get("DEV_STRICT", "").split()}
    if not SHARED_CASES.exists():
        found.add("no-shared-cases")
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        found.add("no-avx2")
    return found


def expected(file: Path, holding: set[str]) -> Iterator[str]:
    applies = False
    for line in file.read_text().splitlines():
        if line.startswith("["):
            applies = not holding.isdisjoint(line.strip("[]").split())
        elif applies and line and not line.startswith("#"):
            yield line


def skipped(report: str) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        # CTest marks a disabled test only by its status.
        if case.find("skipped") is not None or case.get("status") == "disabled":
            # Some versions of CMake leave GoogleTest's remark on the parameter in the name.
            yield case.attrib["name"].partition("  # ")[0]


def main(expected_file: str, suite: str, *reports: str) -> None:
    allowed = set(expected(Path(expected_file), conditions(suite)))
    if unexpected := [name for file in reports for name in skipped(file) if name not in allowed]:
        heading = f"These tests were skipped, and {expected_file} does not list them for {suite}:"
        sys.exit("\n  ".join([heading, *unexpected]))


if __name__ == "__main__":
    main(*sys.argv[1:])
