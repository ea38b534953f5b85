"""A worker that replays a key file until its input ends. It runs with either version's package.

It checks each pack against plain arithmetic when it comes, and again when it goes. For each line of
its input it waits until it uses the present pool, and then prints how many packs it has checked.
"""

import argparse
import gzip
import json
import select
import sys
from collections import deque

import shapecache


class Request:
    def __init__(self, line: str) -> None:
        self.key = json.loads(line)
        extents, strides = self.key["shape"], self.key["strides"]
        inner = {dim % len(extents) for dim in self.key["dims"]}
        outer = [axis for axis in range(len(extents)) if inner and axis not in inner]
        self.count = 1
        for axis in outer:
            self.count *= extents[axis]
        self.last = sum((extents[axis] - 1) * strides[axis] for axis in outer)

    def ask(self, client: shapecache.Client) -> "tuple[Request, shapecache.TadRef]":
        shape = client.get_or_create(self.key["shape"], self.key["dtype"], self.key["strides"])
        pack = client.get_or_create_tad(shape, self.key["dims"])
        self.check(pack)
        return self, pack

    def check(self, pack: shapecache.TadRef) -> None:
        offsets = pack.offsets
        found = (len(offsets), offsets[0], offsets[-1], sum(offsets) * 2)
        # The offsets of a grid are symmetric about their middle.
        assert found == (self.count, 0, self.last, self.count * self.last), self.key


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace")
    parser.add_argument("--keep", action="store_true", help="keep a pack of each pool for ever")
    arguments = parser.parse_args()
    with gzip.open(arguments.trace, "rt") as lines:
        requests = [Request(line) for line in lines if '"dims"' in line]
    smallest = min(requests, key=lambda request: request.count)
    client = shapecache.connect(deadline=60)
    recent = deque([smallest.ask(client)])
    kept = []
    checked = 0
    while True:
        recent.append(requests[checked % len(requests)].ask(client))
        checked += 1
        if len(recent) > 20:
            request, pack = recent.popleft()
            request.check(pack)
            del pack
        if checked % 50 != 0 or not select.select([sys.stdin], [], [], 0)[0]:
            continue
        if not sys.stdin.readline():
            break
        client.stats()
        if arguments.keep:
            kept.append(smallest.ask(client))
        print(checked, flush=True)
    for request, pack in kept:
        request.check(pack)


if __name__ == "__main__":
    main()
