"""Tensor shapes and TAD packs, interned once per host in shared memory. Start with connect()."""

from shapecache._errors import (
    Error,
    ExhaustedError,
    IncompatibleError,
    InvalidArgumentError,
    PermissionDeniedError,
    UnavailableError,
)
from shapecache._native import Client, Reshaped, ShapeRef, TadRef, __version__, connect
from shapecache._stats import LocalStats, Stats

__all__ = [
    "Client",
    "Error",
    "ExhaustedError",
    "IncompatibleError",
    "InvalidArgumentError",
    "LocalStats",
    "PermissionDeniedError",
    "Reshaped",
    "ShapeRef",
    "Stats",
    "TadRef",
    "UnavailableError",
    "__version__",
    "connect",
]
