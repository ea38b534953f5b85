"""Makes clients, and chooses the one that looks unpickled handles up."""

import functools
import os
import weakref
from collections.abc import Sequence

from shapecache import _native
from shapecache._native import Client, ShapeRef, TadRef

_clients: list[weakref.ref[Client]] = []  # Those that are not garbage, the oldest first.


def connect(
    runtime_dir: str | bytes | os.PathLike[str] | os.PathLike[bytes] | None = None,
    strict: bool = False,
    name: str | None = None,
    *,
    deadline: float = 2.0,
    async_misses: bool = False,
) -> Client:
    """Returns a Client.

    With the daemon absent, hung or full, it answers with correct private copies and reattaches by
    itself; a strict one raises instead. `deadline` is the longest that one request waits, in
    seconds. With `async_misses`, a small miss gets a private copy at once, and is shared later.
    """
    client = _native.connect(runtime_dir, strict, name, deadline, async_misses)
    _clients.append(weakref.ref(client, _clients.remove))
    return client


@functools.cache
def _default_client() -> Client:
    return connect()


def _newest_client() -> Client:
    for reference in _clients[::-1]:
        client = reference()
        if client is not None and not client.closed:
            return client
    return _default_client()


# Users may keep pickles, so the names and the arguments of these two never change.


def unpickle_shape(words: Sequence[int]) -> ShapeRef:
    return _newest_client().get_or_create(words=words)


def unpickle_tad(words: Sequence[int], dims: Sequence[int], keep_dims: bool) -> TadRef:
    return _newest_client().get_or_create_tad(words=words, dims=dims, keep_dims=keep_dims)
