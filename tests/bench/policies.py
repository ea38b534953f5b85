"""Compares the pool's hit ratio with libCacheSim's policies, on the same requests."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import libcachesim
from measure import HERE, output_of

POLICIES = {
    "LRU": libcachesim.LRU,
    "S3-FIFO": libcachesim.S3FIFO,
    "W-TinyLFU": libcachesim.WTinyLFU,
    "BeladySize": libcachesim.BeladySize,
}
# The peers get this much of the limit, and need no room for an index.
PEERS_SHARE = 0.85
# How far the pool may be below the better of LRU and S3-FIFO.
TOLERANCE = 0.03


class Case(NamedTuple):
    pattern: str
    name: str
    ours: float
    peers: dict[str, float]

    @property
    def lead(self) -> float:
        return self.ours - max(self.peers["LRU"], self.peers["S3-FIFO"])


def hit_ratio(policy: str, file: str, limit: int) -> float:
    requests = libcachesim.TraceReader(file, libcachesim.TraceType.ORACLE_GENERAL_TRACE)
    cache = POLICIES[policy](int(limit * PEERS_SHARE), hashpower=18)
    return 1 - float(cache.process_trace(requests)[0])


def cases(programs: Path) -> list[Case]:
    traces = sorted((HERE.parent / "data").glob("*traces/*.keys.jsonl.gz"))
    with tempfile.TemporaryDirectory(prefix="shapecache-") as directory:
        lines = output_of(programs / "shapecache_hit_ratios", directory, *traces).splitlines()
        return [
            Case(
                run["pattern"],
                run["name"],
                run["hit_ratio"],
                {policy: hit_ratio(policy, run["file"], run["limit"]) for policy in POLICIES},
            )
            for run in map(json.loads, lines)
        ]
