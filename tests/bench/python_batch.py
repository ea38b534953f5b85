"""Times 1,000 misses from Python, in one batch and one by one, in turns.

Arguments: a daemon's directory, and the repetitions. Prints the nanoseconds per miss of both
sides, one line for each repetition. Both sides keep their handles until the time is taken.
"""

import sys
import time

import shapecache

BATCH = 1000
BATCHES_PER_TURN = 10


def main() -> None:
    client = shapecache.connect(sys.argv[1], strict=True)
    for turn in range(int(sys.argv[2])):
        batched = single = 0
        for batch in range(BATCHES_PER_TURN):
            shapes = [(turn + 1, batch + 1, i + 1) for i in range(BATCH)]
            start = time.perf_counter_ns()
            handles = client.get_or_create_batch(shapes, "int32")
            middle = time.perf_counter_ns()
            handles += [client.get_or_create(shape, "int64") for shape in shapes]
            single += time.perf_counter_ns() - middle
            batched += middle - start
            del handles
        print(batched / BATCH / BATCHES_PER_TURN, single / BATCH / BATCHES_PER_TURN)


if __name__ == "__main__":
    main()
