"""The keys of the dicts that Client.stats and Client.local_stats return."""

from typing import TypedDict


class CacheStats(TypedDict):
    """One of the pool's two caches. Counters start with the daemon."""

    entries: int
    bytes: int
    peak_entries: int
    peak_bytes: int
    hits: int
    misses: int
    evictions: int


class MemoryStats(TypedDict):
    """The pool's memory: entries, tables and index."""

    used_bytes: int
    limit_bytes: int
    held_bytes: int


class Stats(TypedDict):
    """The host's pool, as the daemon sees it."""

    shapes: CacheStats
    tads: CacheStats
    memory: MemoryStats
    clients: int


class FallbackStats(TypedDict):
    """Requests that were answered with a private copy, by reason."""

    unavailable: int
    timeout: int
    exhausted: int
    handles: int


class LocalStats(TypedDict):
    """One client, as it sees itself."""

    attached: bool
    hits: int
    misses: int
    fallbacks: FallbackStats
    attachments: int
    handles: int
    private_cache_bytes: int
    old_arena_bytes: int
    async_copies: int
