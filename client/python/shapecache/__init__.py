"""Tensor shapes and TAD packs, interned once per host in shared memory. Start with connect()."""

from shapecache._clients import connect
from shapecache._errors import (
    Error,
    ExhaustedError,
    IncompatibleError,
    InvalidArgumentError,
    PermissionDeniedError,
    UnavailableError,
)
from shapecache._flags import Flags
from shapecache._native import (
    Client,
    Padded,
    Reshaped,
    Shape,
    ShapeRef,
    Sliced,
    TadRef,
    __version__,
    check_layout,
)
from shapecache._stats import LocalStats, Stats

__all__ = [
    "Client",
    "Error",
    "ExhaustedError",
    "Flags",
    "IncompatibleError",
    "InvalidArgumentError",
    "LocalStats",
    "Padded",
    "PermissionDeniedError",
    "Reshaped",
    "Shape",
    "ShapeRef",
    "Sliced",
    "Stats",
    "TadRef",
    "UnavailableError",
    "__version__",
    "check_layout",
    "connect",
]
