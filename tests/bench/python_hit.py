"""Times a Python hit beside building the same key as a tuple and looking it up in a dict.

Both sides replay the same requests of a trace, in turns. Prints JSON: for each repetition, the
CPU nanoseconds per request of each side, with the loop's own time included. The dict holds the very
tuples and strings that it is asked for, which is its best case: it compares them by identity.
"""

import argparse
import array
import gzip
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import shapecache

TRACES = Path(__file__).resolve().parents[1] / "data/traces"

Ints = tuple[int, ...]
Request = tuple[Ints, str, Ints, Ints | None]  # Extents, dtype, strides, and a TAD pack's dims.


def read_requests(trace: str) -> list[Request]:
    def parse(key: dict[str, Any]) -> Request:
        dims = tuple(key["dims"]) if "dims" in key else None
        return tuple(key["shape"]), key["dtype"], tuple(key["strides"]), dims

    with gzip.open(TRACES / f"{trace}.keys.jsonl.gz") as lines:
        keys = [parse(json.loads(line)) for line in lines]
    order = array.array("I", gzip.decompress((TRACES / f"{trace}.order.u32.gz").read_bytes()))
    return [keys[line] for line in order]


def time_in_turns(
    ours: Callable[[], None], peer: Callable[[], None], requests: int, repetitions: int
) -> dict[str, list[float]]:
    def nanoseconds_per_request(replay: Callable[[], None]) -> float:
        start = time.thread_time_ns()
        replay()
        return round((time.thread_time_ns() - start) / requests, 2)

    ours()  # Fills the pool.
    turns = [[nanoseconds_per_request(side) for side in (ours, peer)] for _ in range(repetitions)]
    return {"shapecache_ns": [t[0] for t in turns], "tuple_dict_ns": [t[1] for t in turns]}


def time_shapes(
    client: shapecache.Client, requests: list[Request], repetitions: int
) -> dict[str, list[float]]:
    keys = [request[:3] for request in requests if request[3] is None]
    cache = dict.fromkeys(keys)

    def ours() -> None:
        for extents, dtype, strides in keys:
            client.get_or_create(extents, dtype, strides)

    def peer() -> None:
        for extents, dtype, strides in keys:
            cache[extents, dtype, strides]

    return time_in_turns(ours, peer, len(keys), repetitions)


def time_tads(
    client: shapecache.Client, requests: list[Request], repetitions: int
) -> dict[str, list[float]]:
    keys = [(*request[:3], request[3]) for request in requests if request[3] is not None]
    cache = dict.fromkeys(keys)

    def ours() -> None:
        for extents, dtype, strides, dims in keys:
            client.get_or_create_tad(extents, dims, dtype=dtype, strides=strides)

    def peer() -> None:
        for extents, dtype, strides, dims in keys:
            cache[extents, dtype, strides, dims]

    return time_in_turns(ours, peer, len(keys), repetitions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime_dir", help="the directory of a running daemon")
    parser.add_argument("--trace", default="bert_base", help="a name in tests/data/traces")
    parser.add_argument("--repetitions", type=int, default=9)
    arguments = parser.parse_args()

    client = shapecache.connect(arguments.runtime_dir, strict=True)
    requests = read_requests(arguments.trace)
    results = {
        "trace": arguments.trace,
        "shape": time_shapes(client, requests, arguments.repetitions),
        "tad": time_tads(client, requests, arguments.repetitions),
    }
    print(json.dumps(results))


if __name__ == "__main__":
    main()
