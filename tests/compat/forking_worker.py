"""A worker that holds TAD packs across a fork. It runs with the Python package of either version.

The parent asks for packs, forks, lets go of them and asks for others. Both processes then wait for
the end of their input, so that the test can churn the pool. At last they print one line for each
group of packs: its name, how many are right, and how many are shared.
"""

import argparse
import ctypes
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shapecache import Client, TadRef

PACKS_IN_GROUP = 50
FLOAT32 = 8192


class Group:
    """The rows of matrices that no other group has."""

    def __init__(self, client: "Client", first_width: int) -> None:
        self.packs: dict[int, TadRef] = {
            width: client.get_or_create_tad(client.get_or_create((width, width), "float32"))
            for width in range(first_width, first_width + PACKS_IN_GROUP)
        }

    def report(self, name: str) -> None:
        right = sum(
            pack.offsets.tolist() == list(range(0, width * width, width))
            and pack.shape.words.tolist() == [1, width, 1, FLOAT32, 1, ord("c")]
            for width, pack in self.packs.items()
        )
        shared = sum(pack.is_shared for pack in self.packs.values())
        print(f"{name}: {right} right, {shared} shared", flush=True)


def hold_up_children() -> None:
    """Makes a child wait inside fork() for the end of the input, before the library hears of it.

    A child runs its fork handlers in the order of their registration, so this must be called before
    the library is loaded.
    """
    libc = ctypes.CDLL(None)
    # glibc exports pthread_atfork only under this name.
    if libc["__register_atfork"](None, None, libc.getchar, None) != 0:
        raise MemoryError


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--late-child", action="store_true", help="hold the child up in fork()")
    if parser.parse_args().late_child:
        hold_up_children()
    import shapecache

    client = shapecache.connect(deadline=60)
    inherited = Group(client, 100)
    child = os.fork()
    if child == 0:
        own = Group(client, 200)
        sys.stdin.read()
        inherited.report("inherited")
        own.report("child's")
        return 0

    del inherited
    own = Group(client, 300)
    print("the parent has let go", flush=True)
    sys.stdin.read()
    _, status = os.waitpid(child, 0)
    own.report("parent's")
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(main())
