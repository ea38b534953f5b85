"""What the agent's test files share."""

import functools
from pathlib import Path

from jvm import Jvm, agent
from support import BIN_DIR

AGENT = agent(BIN_DIR)
AGENT_FILE = Path(AGENT.removeprefix("-agentpath:"))
GUARDED = agent(BIN_DIR, "-guarded")  # See guarded_lending.cc.
NO_DAEMON = {"SHAPECACHE_NO_DAEMON": "1"}
# These runs are too short to gain from the optimising compiler.
QUICK = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")


def on(daemon):
    return {"SHAPECACHE_RUNTIME_DIR": str(daemon.runtime_dir)}


def start(*arguments, options=(), **keywords):
    return Jvm(*arguments, options=[*QUICK, *options], **keywords)


def succeed(*arguments, **keywords):
    """Returns the JVM once it has exited with 0."""
    with start(*arguments, **keywords) as jvm:
        assert jvm.finish() == 0, jvm.output
    return jvm


def results(jvm):
    return sorted(line for line in jvm.lines if line.startswith("result "))


def warnings(jvm):
    return [line for line in jvm.lines if line.startswith("shapecache: ")]


def guard_counts(jvm):
    (line,) = (line for line in jvm.lines if line.startswith("guard "))
    return dict(zip(("lent", "to_helpers", "stock"), map(int, line.split()[1:]), strict=True))


@functools.cache
def stock_results(*jobs, classes=None):
    found = results(succeed(*jobs, classes=classes))
    assert len(found) == len(jobs)
    return found
